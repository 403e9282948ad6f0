"""Running a server: its memory, limits, metrics, log and stop."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import load
from benchmarks.load import metric
from service.live.cache import HEADROOM
from tests.servers import Server, wait_until
from tests.service.calls import create, hit, lease, ok, refusal, report


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    options = "--cache-mib", "1", "--session-mib", "1", "--idle-seconds", "1"
    with Server(tmp_path_factory.mktemp("small") / "harvest.db", *options) as server:
        yield server


def test_many_sessions_share_a_bounded_cache(small):
    figures = load.run(small, sessions=40, clients=16, queries=20)
    assert figures["their size, MiB"] <= HEADROOM
    assert figures["sessions in memory"] < 40
    assert figures["sessions reloaded"] > 0
    assert metric(small, "harvest_busy_evictions_total") > 0 and "raise HARVEST_CACHE_MIB" in small.log


def test_an_idle_session_leaves_memory_and_comes_back(small):
    with small.http() as http:
        path = create(http)
        lease(http, path)
        before = ok(http.get(path))
        wait_until(lambda: metric(small, "harvest_live_sessions") == 0)
        assert ok(http.get(path)) == before


def test_a_full_session_takes_only_the_fetches_that_it_asked_for(small):
    with small.http() as http:
        path = create(http, seeds="ab")
        lease(http, path, 2)
        report(http, path, hit("a", *range(20_000)))
        for call, body in [
            ("next", {}),
            ("seeds", {"seeds": [1]}),
            ("observations", {"observations": [hit(1)]}),
        ]:
            assert "HARVEST_SESSION_MIB" in refusal(http.post(f"{path}/{call}", json=body), 409)
        assert ok(http.get(path))["status"] == ok(http.get("/v1/sessions"))["items"][0]["status"] == "full"
        assert report(http, path, hit("b")) == ["recorded"]
        assert report(http, path, hit("b")) == ["duplicate"]
        assert len(http.get(f"{path}/export").text.splitlines()) == 3
        archive = http.get(f"{path}/export?format=archive").content
        assert "size limit" in refusal(http.post("/v1/sessions/import", content=archive), 409)


def test_metrics_name_operations_and_never_paths(sqlite_api):
    path = create(sqlite_api)
    lease(sqlite_api, path)
    sqlite_api.request("PURGE", "/v1/made-up")
    metrics = sqlite_api.get("/metrics").text
    assert 'harvest_requests_total{operation="lease_next",status="200"}' in metrics
    assert not any(text in metrics for text in (path[-32:], "made-up", "PURGE"))


def test_sigterm_finishes_the_calls_under_way_and_the_log_holds_no_secret(tmp_path):
    with Server(tmp_path / "harvest.db", token="s3cret") as server, server.http() as http:
        path = create(http, strategy="bfs")
        http.get(f"{path}?token=s3cret", headers={"Authorization": "Bearer s3cret-not"})

        def slow_body():
            yield b'{"count":'
            ok(http.get("/healthz"))
            stopping.append(pool.submit(server.stop))
            wait_until(lambda: not server.is_up())
            yield b"1}"

        with ThreadPoolExecutor() as pool:
            stopping = []
            batch = ok(
                http.post(f"{path}/next", content=slow_body(), headers={"Content-Type": "application/json"})
            )
            assert (batch["status"], stopping[0].result()) == ("ready", 0)
        assert "Stopped" in server.log and "s3cret" not in server.log
        assert not (tmp_path / "harvest.db-wal").exists()
