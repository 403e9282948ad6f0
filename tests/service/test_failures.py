"""Kills, crashes, full disks and failed commits: what was acknowledged stays, and nothing else appears."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from benchmarks import chaos
from harvest import Session
from service.server import running
from tests.servers import plain_client
from tests.service.calls import create, hit, lease, metric, ok, refusal, report


def test_chaos_on_sqlite(tmp_path):
    assert chaos.on_sqlite(tmp_path / "harvest.db", kills=2)["damaged snapshots"] == 1


def test_chaos_on_two_replicas(postgres):
    counts = chaos.on_postgres(
        postgres, kills=2, rounds=1, options="-cidle_in_transaction_session_timeout%3D3s"
    )
    assert counts["freezes"] == counts["database crashes"] == 1


def test_memory_does_not_run_ahead_of_a_failed_commit(postgres):
    database = postgres.new_database()
    with (
        running(database) as url,
        plain_client(url) as http,
        psycopg.connect(database, autocommit=True) as sql,
    ):
        path = create(http)
        lease(http, path)
        before = ok(http.get(path))
        sql.execute("CREATE FUNCTION fail() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql")
        sql.execute(
            "CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON events INITIALLY DEFERRED "
            "FOR EACH ROW EXECUTE FUNCTION fail()"
        )
        refusal(http.post(f"{path}/observations", json={"observations": [hit("a", "b")]}), 503)
        refusal(http.post("/v1/sessions", json={"budget": 1}), 503)
        refusal(http.get("/readyz"), 503)
        ok(http.get("/readyz?writing=false"))
        assert ok(http.get(path)) == before
        loads = metric(http, "harvest_load_seconds_count")
        assert "disk is full" in refusal(http.post(f"{path}/seeds", json={"seeds": ["c"]}), 503)
        assert (ok(http.get(path)), metric(http, "harvest_load_seconds_count")) == (before, loads)
        sql.execute("DROP TRIGGER at_commit ON events")
        ok(http.get("/readyz"))
        assert [ok(http.get(path))] == [before] == ok(http.get("/v1/sessions"))["items"]
        assert report(http, path, hit("a", "c")) == ["recorded"]
        assert lease(http, path, 5) == ["c"]


def test_readiness_follows_the_database(postgres):
    with running(postgres.new_database()) as url, plain_client(url) as http:
        path = create(http)
        postgres.crash()
        try:
            ok(http.get("/healthz"))
            refusal(http.get("/readyz"), 503)
            refusal(http.post(f"{path}/next"), 503)
        finally:
            postgres.start()
        ok(http.get("/readyz"))
        assert lease(http, path) == ["a"]


def test_a_call_that_breaks_the_engine_fails_alone(api, monkeypatch):
    exclude = Session.exclude

    def break_halfway(session, nodes):
        exclude(session, nodes)
        raise RuntimeError("a fault in the engine")

    def call(number):
        name, field = ("exclusions", "nodes") if number % 4 == 0 else ("seeds", "seeds")
        return api.post(f"{path}/{name}", json={field: [number]}, headers={"Connection": "close"}).status_code

    monkeypatch.setattr(Session, "exclude", break_halfway)
    path = create(api, seeds=[])
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(call, range(32))) == [500, 200, 200, 200] * 8
    info = ok(api.get(path))
    assert (info["excluded"], info["known"]) == (0, 24)


def test_rows_are_never_sent_in_a_pipeline(postgres, monkeypatch):
    """PostgreSQL has no timeout for a client that freezes in the middle of one."""
    monkeypatch.delattr(psycopg.Cursor, "executemany")
    with running(postgres.new_database()) as url, plain_client(url) as http:
        receipt = ok(http.post(f"{create(http)}/observations", json={"observations": [hit("b")], "next": 1}))
    assert receipt["next"]["picks"]
