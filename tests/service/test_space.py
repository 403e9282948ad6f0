"""Room on the disk: text that is stored once, deletions, and a disk that is full."""

import gzip
import json
import os
import resource
import sqlite3
import subprocess
import tracemalloc
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json
from sqlalchemy import func, select

from harvest import Session
from service.server import running
from service.storage import databases, schema
from service.storage.logs import Listing
from service.storage.store import Store
from tests.servers import plain_client, wait_until
from tests.service.calls import create, hit, key, lease, metric, noise, ok, refusal, report
from tests.service.freeze import FROZEN

MB = 10**6


def stored(store, payloads):
    """The head of a new log with these events."""
    info = Session(1, strategy="bfs").info()
    with store.drafting() as draft:
        for payload in payloads:
            draft.add(payload)
        draft.publish(Listing(info, 0), None)
    return store.head(info.id)


def rows_left(url):
    with closing(databases.connect(url, "")) as database, database.read() as connection:
        count = select(func.count())
        return {
            name: connection.scalar(count.select_from(table))
            for name, table in schema.metadata.tables.items()
        }


def on_disk(folder, text):
    # Closing a file drops this process's locks on it, so another process does the reading.
    return subprocess.run(["grep", "-q", text, os.devnull, *folder.glob("**/harvest.db*")]).returncode == 0


def test_events_come_back_byte_for_byte(new_database):
    awkward = st.lists(st.sampled_from(['"text":"', '"attributes":{', *'"\\{}\0é', "x" * 99])).map("".join)
    names = st.sampled_from(["text", "attributes"]) | awkward
    values = st.recursive(
        awkward, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=6
    )

    @given(st.lists(st.dictionaries(names, values).map(to_json), min_size=1, max_size=3))
    @settings(max_examples=40)
    def come_back(payloads):
        assert list(store.events(stored(store, payloads * 2))) == payloads * 2

    with closing(Store(new_database(), "")) as store:
        come_back()


def test_a_hint_that_repeats_is_stored_once(tmp_path):
    hints = [
        {"node": n, "text": noise(1500, n), "attributes": {"title": noise(150, -n)}} for n in range(1, 301)
    ]
    with running(f"sqlite:///{tmp_path}/harvest.db") as url, plain_client(url) as http:
        path = create(http, strategy="bfs", encoder=None)
        for node in range(30):
            report(http, path, hit(f"paper {node}", *hints))
        last = gzip.decompress(http.get(f"{path}/export?format=archive").content).splitlines()[-1]
    assert [link["text"] for link in json.loads(last)["observations"][0]["neighbors"]] == [
        h["text"] for h in hints
    ]
    with closing(sqlite3.connect(tmp_path / "harvest.db")) as sql:
        [(nbytes,)] = sql.execute(
            "SELECT (SELECT sum(length(payload)) FROM events) + (SELECT sum(length(content)) FROM texts)"
        )
    assert nbytes < 300 * 1650


def test_reading_a_log_takes_a_batch_of_memory_whatever_its_size(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/harvest.db", "")) as store:
        head = stored(store, (b'{"ids":"%b"}' % os.urandom(MB // 2).hex().encode() for _ in range(60)))
        tracemalloc.start()
        try:
            assert sum(map(len, store.events(head))) > 60 * MB
            assert tracemalloc.get_traced_memory()[1] < 10 * MB
        finally:
            tracemalloc.stop()


def test_deleting_a_session_deletes_its_data(new_database, tmp_path_factory):
    database = new_database()
    with running(database) as url, plain_client(url) as http:
        create(http)
        path = create(http, name="confidential")
        body = {"observations": [hit("confidential", text=noise(200))]}
        ok(http.post(f"{path}/observations", json=body, headers=key("k")))
        http.delete(path)
        assert not on_disk(tmp_path_factory.getbasetemp(), "confidential")
    assert {name: count for name, count in rows_left(database).items() if count} == {
        "sessions": 1,
        "events": 1,
    }


def test_deleted_text_leaves_the_file_once_a_reader_lets_go(tmp_path):
    with running(f"sqlite:///{tmp_path}/harvest.db") as url, plain_client(url) as http:
        path = create(http, name="embargoed")
        with closing(sqlite3.connect(tmp_path / "harvest.db")) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM events")
            assert http.delete(path).status_code == 204
            assert on_disk(tmp_path, "embargoed")
        wait_until(lambda: not on_disk(tmp_path, "embargoed"))


@pytest.mark.parametrize("revision", [1, 2])
def test_the_file_shrinks_after_a_deletion(tmp_path, revision):
    file = tmp_path / "harvest.db"
    if revision == 1:
        file.write_bytes(gzip.decompress((FROZEN / "format-1/harvest.db.gz").read_bytes()))
    with running(f"sqlite:///{file}") as url, plain_client(url) as http:
        before, first, second = (
            file.stat().st_size,
            create(http, strategy="bfs"),
            create(http, strategy="bfs"),
        )
        for node in range(8):
            report(http, first, hit(node, attributes={"image": noise(MB, node)}))
            report(http, second, hit(node))
        assert file.stat().st_size > 4 * MB
        http.delete(first)
        assert file.stat().st_size < before + MB / 10
        assert ok(http.get(second))["imported"] == 8


def test_a_deletion_or_import_that_was_cut_short_is_cleared_away(new_database, monkeypatch):
    url = new_database()
    with closing(Store(url, "")) as store:
        stored(store, [b"{}"])
        store.delete(store.listings(None, 1, None)[0][1].info.id)  # None of its steps is taken.
        monkeypatch.setattr("service.storage.logs.BATCH_BYTES", 0)
        with store.drafting() as draft:
            draft.add(b"{}")
            draft.add(b"{}")
            list(store.tidy())
            draft.add(b"{}")  # An import that is under way is left alone.
            assert store.listings(None, 1, None) == []
    with closing(Store(url, "")) as store:
        list(store.tidy())
    assert not any(rows_left(url).values())


def test_an_empty_poll_writes_nothing(tmp_path):
    with running(f"sqlite:///{tmp_path}/harvest.db") as url, plain_client(url) as http:
        path = create(http, seeds=[])
        with closing(sqlite3.connect(tmp_path / "harvest.db")) as sql:
            commits = sql.execute("PRAGMA data_version").fetchall()
            empty = ok(http.post(f"{path}/next", headers=key("poll")))
            assert sql.execute("PRAGMA data_version").fetchall() == commits
        ok(http.post(f"{path}/seeds", json={"seeds": ["a"]}))
        assert ok(http.post(f"{path}/next", headers=key("poll"))) == empty


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limiting another process takes Linux")
def test_a_full_disk_keeps_reads_and_deleting_frees_it(server):
    def send(path, node):
        body = {"observations": [hit(node, attributes={"image": noise(MB, node)})]}
        return http.post(f"{path}/observations", json=body, headers=key(str(node)))

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (12 * MB, resource.RLIM_INFINITY))
    with server.http() as http:
        large, other = create(http, strategy="bfs"), create(http, strategy="bfs")
        taken = next(node for node in range(20) if not send(large, node).is_success)
        assert "disk is full" in refusal(send(other, 0), 503)
        refusal(http.get("/readyz"), 503)
        assert "temporary folder" in refusal(http.post("/v1/sessions/import", content=bytes(13 * MB)), 503)
        assert ok(http.get(large))["imported"] == taken > 5
        assert metric(http, "harvest_load_seconds_count") == 0

        assert http.delete(large).status_code == 204
        ok(http.get("/readyz"))
        assert ok(send(other, 0))["results"][0]["status"] == "imported"
        assert lease(http, other) == ["a"]
