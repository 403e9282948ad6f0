"""`harvest backup`, while the server is being written to, and the restore."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from harvest import HarvestError
from service.server import running
from tests.servers import plain_client, wait_until
from tests.service.calls import create, hit, noise, ok, report
from tests.service.test_commands import harvest


def test_a_backup_under_load_restores_all_that_was_acknowledged_before_it(new_database, tmp_path, request):
    database, file, acknowledged, stop = new_database(), tmp_path / "backup", [], threading.Event()

    def keep_reporting():
        for node in count():
            report(http, path, hit(node, text=noise(20_000, node)))
            acknowledged.append(str(node))
            if stop.is_set():
                return

    with running(database) as url, plain_client(url) as http, ThreadPoolExecutor() as pool:
        path = create(http, strategy="bfs")
        reporting = pool.submit(keep_reporting)
        try:
            wait_until(lambda: len(acknowledged) > 20 or reporting.done())
            before = len(acknowledged)
            harvest("backup", file, "--database", database)
        finally:
            stop.set()
        reporting.result()

    assert file.stat().st_mode & 0o077 == 0 and list(tmp_path.iterdir()) == [file]
    restored = f"sqlite:///{file}"
    if database.startswith("postgresql"):
        restored = new_database()
        program = request.getfixturevalue("postgres").binaries() / "pg_restore"
        subprocess.run([program, "--exit-on-error", "--dbname", restored, file], check=True)
    with running(restored) as url, plain_client(url) as http:
        nodes = ok(http.get(f"{path}/nodes?limit=1000"))["items"]
        assert len(nodes) >= before and [node["node"] for node in nodes] == acknowledged[: len(nodes)]
        assert nodes[before - 1]["text"] == noise(20_000, before - 1)
        assert report(http, path, hit("later")) == ["imported"]


def test_a_backup_overwrites_nothing_and_leaves_nothing_when_it_fails(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database " * 100)
    for file, database, cause in [
        ("notes.txt", "harvest.db", "never overwrites"),
        ("backup", "mistyped.db", "no database at"),
        ("backup", "notes.txt", "not a database"),
    ]:
        with pytest.raises(HarvestError, match=cause):
            harvest("backup", tmp_path / file, "--database", f"sqlite:///{tmp_path / database}")
    assert list(tmp_path.iterdir()) == [notes]
