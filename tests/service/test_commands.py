"""`harvest sessions` and `harvest export`."""

import gzip
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from harvest import HarvestError
from harvest.arrays import kernel
from service.cli import app
from service.server import running
from tests.servers import plain_client
from tests.service.calls import create, hit, lease, report


def harvest(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options).stdout


@pytest.fixture
def database(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/harvest.db"
    monkeypatch.setenv("HARVEST_DATABASE", url)
    monkeypatch.delenv("HARVEST_SERVER", raising=False)
    monkeypatch.delenv("HARVEST_API_TOKEN", raising=False)
    with running(url) as server, plain_client(server) as http:
        path = create(http, name="[bold]review\x9b")
        lease(http, path)
        report(http, path, hit("a", "b", "c"), {"node": "b", "target": False})
        http.patch(path, json={"name": "review"})
        create(http, name="[bold]other\x9b")
    return url


def test_sessions_are_listed_shown_and_changed_without_a_server(database):
    header, other, review = harvest("sessions").splitlines()
    assert header.split() == ["ID", "STATUS", "FOUND", "SPENT", "BUDGET", "NAME"]
    assert other.endswith("[bold]other") and review.split()[2:] == ["1", "1", "100", "review"]
    assert review.split()[0] in harvest("sessions", "update", "review", "--budget", 7, "--pause")
    info = json.loads(harvest("sessions", "show", review.split()[0], "--json"))
    assert (info["budget"], info["status"]) == (7, "paused")
    assert "targets" in harvest("sessions", "update", "review", "--follow", "targets")


def test_the_version_is_the_changelogs_latest():
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    assert harvest("--version").split() == ["graph-harvest", re.findall(r"^## (\d\S+)", changelog, re.M)[0]]


def test_deleting_asks_first(database):
    harvest("sessions", "delete", "review", input="n\n")
    assert len(json.loads(harvest("sessions", "--json"))) == 2
    harvest("sessions", "delete", "review", "--yes")
    with pytest.raises(HarvestError, match="no session has the id or name 'review'"):
        harvest("sessions", "show", "review")


def test_export_and_import(database, tmp_path):
    assert [line[:3] for line in harvest("export", "review", "--targets").splitlines()] == ["nod", "a,1"]
    assert json.loads(harvest("export", "review", "--frontier", "--format", "jsonl"))["node"] == "c"
    harvest("export", "review", "-o", tmp_path / "review.RIS")
    assert (tmp_path / "review.RIS").read_text().startswith("TY  - ")
    with pytest.raises(HarvestError, match="--format"):
        harvest("export", "review", "-o", tmp_path / "review.xlsx")
    with pytest.raises(HarvestError, match=r"there is no folder .*missing$"):
        harvest("export", "review", "-o", tmp_path / "missing" / "review.csv")
    harvest("export", "review", "-o", tmp_path / "review.harvest")
    assert json.loads(harvest("sessions", "import", tmp_path / "review.harvest", "--json"))["found"] == 1
    with pytest.raises(HarvestError, match="several sessions are named"):
        harvest("export", "review")


def test_a_session_that_cannot_be_opened_can_be_saved_and_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("HARVEST_DATABASE", database := f"sqlite:///{tmp_path}/harvest.db")
    with running(database) as url, plain_client(url) as http:
        path = create(http, name="broken")
    with closing(sqlite3.connect(tmp_path / "harvest.db")) as sql, sql:
        sql.executescript("UPDATE events SET payload = CAST('{}' AS BLOB); DELETE FROM snapshot_parts")
    with pytest.raises(HarvestError, match="damaged"):
        harvest("sessions", "show", "broken")
    harvest("export", path[-32:], "-o", tmp_path / "saved.harvest")
    assert gzip.decompress((tmp_path / "saved.harvest").read_bytes()).endswith(b"\n{}\n")
    harvest("sessions", "delete", "broken", input="y\n")
    assert harvest("sessions", "--json") == "[]\n"


def test_a_command_keeps_the_size_limit_of_its_environment(database, tmp_path, monkeypatch):
    with running(database) as url, plain_client(url) as http:
        path = create(http, name="large", strategy="bfs")
        report(http, path, hit("a", *range(50_000)))
        report(http, path, hit("b"))
    harvest("export", "large", "-o", tmp_path / "large.harvest")
    monkeypatch.setenv("HARVEST_SESSION_MIB", "1")
    with pytest.raises(HarvestError, match="size limit of 1 MiB"):
        harvest("sessions", "import", tmp_path / "large.harvest")


@pytest.mark.parametrize(("variable", "port"), [("tcp://10.0.0.7:80", 8000), ("9000", 9000), ("", 8000)])
def test_the_port_is_not_taken_from_a_kubernetes_link(monkeypatch, variable, port):
    ports = []
    monkeypatch.setattr("service.server.serve", lambda database, host, port, *_: ports.append(port))
    harvest("serve", env={"HARVEST_PORT": variable})
    assert ports == [port]


def test_kernels_load_where_no_folder_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert kernel(lambda number: number + 1)(1) == 2


def test_a_held_database_names_its_server(database, tmp_path, monkeypatch):
    with running(database) as url:
        with pytest.raises(HarvestError, match=f"add --server {url}"):
            harvest("sessions")
        assert "review" in harvest("sessions", "--server", url)
        with pytest.raises(HarvestError, match="after `delete`"):
            harvest("sessions", "--server", url, "delete", "review")
        monkeypatch.setenv("HARVEST_SERVER", url)
        with pytest.raises(HarvestError, match=r"no database at .*mistyped\.db"):
            harvest("sessions", "--database", f"sqlite:///{tmp_path}/mistyped.db")
    assert not list(tmp_path.glob("mistyped*"))
