"""Archives, migrations and deletion."""

import gzip
import json
import sqlite3
import time
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from benchmarks.chaos import observation
from harvest import HarvestError
from service.server import running
from service.storage import databases, logs, payloads, schema, store
from service.storage.databases.sqlite import SQLite
from tests.servers import plain_client
from tests.service.calls import create, key, lease, ok, refusal, report


def campaign(http):
    path = create(http, seeds=[0], name="moved")
    for _ in range(5):
        report(http, path, *map(observation, lease(http, path, 4)))
    lease(http, path)
    return path


def archive_of(http, path):
    return http.get(f"{path}/export?format=archive").content


def edited(archive, edit):
    lines = [json.loads(line) for line in gzip.decompress(archive).splitlines()]
    edit(lines)
    return gzip.compress(b"".join(json.dumps(line).encode() + b"\n" for line in lines), 1)


def test_an_archive_moves_a_session_whole(sqlite_api, api):
    path = campaign(sqlite_api)
    archive = archive_of(sqlite_api, path)
    response = api.post("/v1/sessions/import", content=archive, headers=key("import"))
    moved = f"/v1/sessions/{ok(response)['id']}"
    assert response.status_code == 201
    assert api.post("/v1/sessions/import", content=archive, headers=key("import")).text == response.text
    assert ok(api.get(moved)) | {"id": path[-32:]} == ok(sqlite_api.get(path))
    assert archive_of(api, moved) == archive
    assert lease(api, moved)
    assert ok(sqlite_api.post("/v1/sessions/import", content=archive_of(api, moved)))["leased"] == 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda archive: b"", "not an archive"),
        (lambda archive: b"node,included\n", "not an archive"),
        (lambda archive: archive[:-4], "cut short"),
        (lambda archive: archive[:200] + bytes([archive[200] ^ 1]) + archive[201:], "archive"),
        (lambda archive: edited(archive, list.pop), "11 of its 12 events"),
        (lambda archive: edited(archive, lambda lines: lines[3].update(type="renamed")), "damaged"),
        (lambda archive: edited(archive, lambda lines: lines[3].update(at=1e300)), "damaged"),
        (lambda archive: edited(archive, lambda lines: lines.__setitem__(5, lines[1])), "one creation event"),
        (lambda archive: edited(archive, lambda lines: lines.append(lines[-1])), "more than its 12"),
        (lambda archive: edited(archive, lambda lines: lines[3].update(x=[0] * 3_200_000)), "JSON values"),
        (lambda archive: edited(archive, lambda lines: lines[3].update(x=" " * 90 * 2**20)), "over 80 MiB"),
        (lambda archive: edited(archive, lambda lines: lines[0].update(format=2)), "newer"),
        (lambda archive: edited(archive, lambda lines: lines[1].update(format=99)), "newer"),
    ],
)
def test_a_damaged_or_newer_archive_is_refused_whole(sqlite_api, damage, cause):
    archive = damage(archive_of(sqlite_api, campaign(sqlite_api)))
    before = ok(sqlite_api.get("/v1/sessions?limit=1"))
    assert cause in refusal(sqlite_api.post("/v1/sessions/import", content=archive), 422)
    assert ok(sqlite_api.get("/v1/sessions?limit=1")) == before


def test_padding_in_an_archive_is_not_kept(sqlite_api):
    archive = archive_of(sqlite_api, campaign(sqlite_api))
    padded = gzip.compress(gzip.decompress(archive).replace(b'"type":', b'"type":' + b" " * 100_000))
    imported = ok(sqlite_api.post("/v1/sessions/import", content=padded))
    assert archive_of(sqlite_api, f"/v1/sessions/{imported['id']}") == archive


def test_the_migrations_build_the_schema(new_database):
    with closing(databases.connect(new_database(), "")) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_newer_database_is_refused(new_database):
    url = new_database()
    with closing(databases.connect(url, "")) as database:
        database.write(
            lambda connection: connection.execute(text("UPDATE alembic_version SET version_num = '99'"))
        )
    with pytest.raises(HarvestError, match="newer graph-harvest"):
        store.Store(url, "")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format":', '"format":9', "newer"),
        ('"format":', '"unheard_of":1,"format":', "newer"),
        ('"bfs"', '"plugin"', "plugin"),
    ],
)
def test_a_session_that_cannot_be_opened_says_why_and_can_be_saved(tmp_path, old, new, cause):
    database = f"sqlite:///{tmp_path}/harvest.db"
    with running(database) as url, plain_client(url) as http:
        path = create(http, strategy="bfs")
    with closing(sqlite3.connect(tmp_path / "harvest.db")) as sql, sql:
        [created] = payloads.split(sql.execute("SELECT payload FROM events").fetchone()[0])
        sql.execute("UPDATE events SET payload = ?", [created.replace(old.encode(), new.encode())])
        sql.execute("DELETE FROM snapshot_parts")  # Another release would not take this one's.
    with running(database) as url, plain_client(url) as http:
        assert cause in refusal(http.post(f"{path}/next"), 409)
        assert new.encode() in gzip.decompress(archive_of(http, path))
        assert http.delete(path).status_code == 204


@pytest.mark.parametrize("url", ["harvest.db", "sqlite://", "sqlite:///:memory:", "other://me:s3cret@/x"])
def test_a_bad_database_url_is_refused_without_being_echoed(url):
    with pytest.raises(HarvestError, match="sqlite:///FILE") as refused:
        store.Store(url, "")
    assert "s3cret" not in str(refused.value)


def test_another_programs_file_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE events (what)")
    for name in ("notes.txt", "other.db"):
        with pytest.raises(HarvestError, match=r"not a database|already exists"):
            store.Store(f"sqlite:///{tmp_path / name}", "")
    assert (tmp_path / "notes.txt").read_text() == "not a database " * 100
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        assert other.execute("SELECT name FROM sqlite_master").fetchall() == [("events",)]


def test_a_lease_from_a_clock_that_was_ahead_ends_on_time(tmp_path, monkeypatch):
    def lease_at(offset):
        monkeypatch.setattr(SQLite, "clock", f"{clock} + {offset}")
        with running(f"sqlite:///{tmp_path}/harvest.db") as url, plain_client(url) as http:
            session = ok(http.post("/v1/sessions", json={"budget": 1, "seeds": ["a"]}, headers=key("k")))
            return lease(http, f"/v1/sessions/{session['id']}")

    clock = SQLite.clock
    assert [lease_at(offset) for offset in (10**7, 0, 200, 400)] == [["a"], [], [], ["a"]]


def test_a_clock_that_jumps_ahead_forgets_no_answer(tmp_path, monkeypatch):
    database = f"sqlite:///{tmp_path}/harvest.db"
    with running(database) as url, plain_client(url) as http:
        ok(http.post(f"{(path := create(http))}/next", headers=key("recent")))
    with closing(store.Store(database, "")) as opened:
        list(opened.tidy())
        monkeypatch.setattr(opened, "now", lambda: time.time() + 10**7)
        list(opened.tidy())
        with opened.locked(path[-32:]) as log:
            assert log.answer("recent")


def test_old_answers_are_forgotten_but_a_creations_is_kept(new_database, monkeypatch):
    database = new_database()
    with running(database) as url, plain_client(url) as http:
        path = (
            "/v1/sessions/"
            + ok(http.post("/v1/sessions", json={"budget": 2, "seeds": [1, 2]}, headers=key("created")))["id"]
        )
        ok(http.post(f"{path}/next", headers=key("recent")))
        monkeypatch.setattr(logs, "ANSWER_SECONDS", -1)
        ok(http.post(f"{path}/next", headers=key("old")))
    with closing(store.Store(database, "")) as opened:
        list(opened.tidy())
        with opened.locked(path[-32:]) as log:
            assert [name for name in ("created", "recent", "old") if log.answer(name)] == [
                "created",
                "recent",
            ]
