"""What each release stored still opens, means the same, and can be carried on."""

import gzip
import json
import sqlite3
from contextlib import closing
from typing import get_args

import pytest

from harvest.engine import events
from service.server import running
from tests.servers import plain_client
from tests.service.calls import hit, lease, ok, report
from tests.service.freeze import CREATION, FROZEN, reading

releases = pytest.mark.parametrize("folder", sorted(FROZEN.iterdir()), ids=lambda folder: folder.name)


def as_of_then(now, then):
    """Today's answer without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_of_then(now[name], then[name]) for name in now if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_of_then, now, then))
    return now


def check(http, path, then):
    assert as_of_then(reading(http, path), then) == then
    ok(http.patch(path, json={"paused": False}))
    [node] = lease(http, path)
    assert report(http, path, hit(node)) == ["recorded"]


@releases
def test_a_frozen_database_opens(folder, tmp_path):
    readings = json.loads((folder / "readings.json").read_text())
    (tmp_path / "harvest.db").write_bytes(gzip.decompress((folder / "harvest.db.gz").read_bytes()))
    with running(f"sqlite:///{tmp_path}/harvest.db") as url, plain_client(url) as http:
        ids = {info["name"]: info["id"] for info in ok(http.get("/v1/sessions"))["items"]}
        assert list(ids) == list(readings)
        assert ok(http.post(**CREATION))["id"] == ids["rules"]
        for name, then in readings.items():
            check(http, f"/v1/sessions/{ids[name]}", then)


def test_events_that_release_1_imported_with_padding_open(tmp_path):
    folder, file = FROZEN / "format-1", tmp_path / "harvest.db"
    file.write_bytes(gzip.decompress((folder / "harvest.db.gz").read_bytes()))
    with closing(sqlite3.connect(file)) as sql, sql:
        sql.execute("UPDATE events SET payload = CAST(' ' || payload || char(13) AS BLOB)")
    with running(f"sqlite:///{file}") as url, plain_client(url) as http:
        [info] = ok(http.get("/v1/sessions?name=rules"))["items"]
        check(http, f"/v1/sessions/{info['id']}", json.loads((folder / "readings.json").read_text())["rules"])


@releases
def test_a_frozen_archive_opens(folder, api):
    readings = json.loads((folder / "readings.json").read_text())
    for name in ("rules", "default", "survey"):
        imported = ok(api.post("/v1/sessions/import", content=(folder / f"{name}.harvest").read_bytes()))
        check(api, f"/v1/sessions/{imported['id']}", readings[name])


def test_todays_format_is_frozen_with_every_kind_of_event():
    lines = gzip.decompress((FROZEN / f"format-{events.FORMAT}/rules.harvest").read_bytes()).splitlines()
    assert {type(events.decode(line)) for line in lines[1:]} == set(get_args(events.Event))
