"""Long jobs and stalled callers leave room for everyone else."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from harvest.engine import events
from service.api import app, bodies, transfers
from service.live import pacing
from service.server import running
from service.storage.databases.base import CONNECTIONS
from tests.servers import plain_client, wait_until
from tests.service.calls import create, hit, lease, metric, noise, ok, refusal, report


@pytest.fixture
def database(tmp_path):
    return f"sqlite:///{tmp_path}/harvest.db"


def connection_to(url):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect((httpx.URL(url).host, httpx.URL(url).port))
    return connection


def test_two_busy_sessions_just_over_the_cache_both_stay(database, monkeypatch):
    monkeypatch.setenv("HARVEST_CACHE_MIB", "1")
    with running(database) as url, plain_client(url) as http:
        paths, loads = (
            [create(http, strategy="bfs") for _ in range(2)],
            metric(http, "harvest_load_seconds_count"),
        )
        for node in range(100):
            report(http, paths[node % 2], hit(node, text=noise(50_000, node)))
            if metric(http, "harvest_live_bytes") > 1.1 * 2**20:
                break
        else:
            pytest.fail("the sessions never outgrew the cache together")
        for path in paths * 3:
            ok(http.get(path))
        assert metric(http, "harvest_load_seconds_count") == loads


def test_reopenings_hold_up_no_session_in_memory(database, monkeypatch):
    with running(database) as url, plain_client(url) as http:
        loaded, *others = [create(http, strategy="bfs") for _ in range(CONNECTIONS + 1)]
    decode, entered, go = events.decode, [], threading.Event()
    with running(database) as url, plain_client(url) as http, ThreadPoolExecutor(CONNECTIONS) as pool:
        ok(http.get(loaded))
        monkeypatch.setattr(
            events, "decode", lambda line: entered.append(line) or (go.wait() and decode(line))
        )
        try:
            reopenings = [pool.submit(http.get, path) for path in others]
            wait_until(lambda: len(entered) == CONNECTIONS)
            assert lease(http, loaded) == ["a"]
        finally:
            go.set()
        assert all(ok(reopening.result()) for reopening in reopenings)


def test_long_jobs_take_turns(monkeypatch):
    monkeypatch.setattr(pacing, "TURN_SECONDS", 0)
    pacer, working, crowds = pacing.Pacer(), set(), []

    def job(name):
        with pacer.paced(range(10)) as steps:
            next(steps)
            for _ in steps:
                working.add(name)
                time.sleep(0.002)
                crowds.append(len(working))
                working.remove(name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, range(4)))
    assert crowds == [1] * 36


def test_a_stop_does_not_wait_for_a_reopening(database, monkeypatch):
    with running(database) as url, plain_client(url) as http:
        path = create(http, strategy="bfs")
        for node in range(40):
            report(http, path, hit(node))
    decode, decoded = events.decode, []
    monkeypatch.setattr(
        events, "decode", lambda line: decoded.append(line) or time.sleep(0.3) or decode(line)
    )
    with ThreadPoolExecutor() as pool, ExitStack() as closing:
        with running(database) as url:
            reopening = pool.submit(closing.enter_context(plain_client(url)).get, path)
            wait_until(lambda: decoded)
        assert "stopping" in refusal(reopening.result(), 503)
    assert len(decoded) < 40


def test_a_download_that_is_not_read_gives_up_its_place(database, monkeypatch):
    monkeypatch.setattr(app, "MAX_TRANSFERS", 1)
    monkeypatch.setattr(transfers, "STALL_SECONDS", 0.2)
    with running(database) as url, plain_client(url) as http, connection_to(url) as stalled:
        large, small = create(http, strategy="bfs"), create(http, strategy="bfs")
        report(http, large, *(hit(node, attributes={"image": "x" * 10**6}) for node in range(20)))
        stalled.sendall(f"GET {large}/export?format=jsonl HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert b" 200 " in stalled.recv(64)
        wait_until(lambda: http.get(f"{small}/export").is_success, seconds=30)
        assert not stalled.makefile("rb").read().endswith(b"\r\n0\r\n\r\n")


def test_an_upload_that_only_trickles_is_given_up(sqlite_api, monkeypatch):
    monkeypatch.setattr(bodies, "PATIENCE_SECONDS", 0.3)
    with connection_to(sqlite_api.base_url) as slow:
        slow.sendall(b"POST /v1/sessions/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 20\r\n\r\n")
        for _ in range(19):
            slow.sendall(b"x")
            time.sleep(0.05)
        slow.sendall(b"x")
        assert b" 408 " in slow.recv(64)
