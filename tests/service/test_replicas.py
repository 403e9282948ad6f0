"""Several servers on one PostgreSQL, and the proxy that is shipped for them."""

import json
import os
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from harvest import Client
from service.server import running
from service.storage import payloads, store
from tests.servers import Server, free_port, plain_client, require, wait_until
from tests.service.calls import create, hit, key, lease, ok, refusal, report

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def replicas(postgres):
    database = postgres.new_database()
    with running(database) as one, running(database) as two, plain_client(one) as a, plain_client(two) as b:
        yield a, b


def test_any_replica_serves_any_session(replicas):
    one, two = replicas
    path = create(one)
    first = two.post(f"{path}/next", headers=key("k"))
    assert one.post(f"{path}/next", headers=key("k")).text == first.text
    assert report(one, path, hit("a", "b")) == ["recorded"]
    assert report(two, path, hit("a", "b")) == ["duplicate"]
    assert (lease(two, path), lease(one, path)) == (["b"], [])
    assert ok(one.get(path)) == ok(two.get(path))


def test_a_replica_that_is_far_behind_catches_up(replicas, monkeypatch):
    one, two = replicas
    monkeypatch.setattr("service.live.session.MAX_LAG", 2)
    monkeypatch.setattr(payloads, "PAGE_ROWS", 2)
    path = create(one, seeds="abcdef")
    assert [lease(http, path) for http in (one, two, two, two, two, one)] == [[seed] for seed in "abcdef"]


def test_replicas_that_get_the_same_creation_make_one_session(replicas):
    def send(http):
        return ok(http.post("/v1/sessions", json={"budget": 1, "name": "once"}, headers=key("once")))

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(send, replicas * 3))
    assert answers == ok(replicas[0].get("/v1/sessions?name=once"))["items"] * 6


def test_a_replica_does_not_mistake_a_new_session_for_a_deleted_one(replicas):
    one, two = replicas
    for seed in "ab":
        created = ok(one.post("/v1/sessions", json={"budget": 1, "seeds": [seed]}, headers=key("reused")))
        path = f"/v1/sessions/{created['id']}"
        ok(one.patch(path, json={"budget": 2}))
        ok(one.patch(path, json={"budget": 3}))
        assert lease(two, path) == [seed]
        one.delete(path)
    refusal(two.get(path), 404)


def test_a_replicas_own_clock_does_not_matter(replicas, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 86400)
    [pick] = ok(replicas[0].post(f"{create(replicas[0])}/next"))["picks"]
    assert datetime.fromisoformat(pick["expires_at"]).timestamp() == pytest.approx(now + 300, abs=100)


def test_replicas_that_start_together_migrate_once(postgres):
    database = postgres.new_database()
    with ThreadPoolExecutor() as pool:
        for opened in list(pool.map(lambda _: store.Store(database, ""), range(4))):
            assert opened.listings(None, 1, None) == []
            opened.close()


def test_the_timeouts_hold_behind_pgbouncer(postgres):
    pgbouncer = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    require(pgbouncer, "PgBouncer")
    database, port = postgres.new_database(), free_port()
    pooled = database.replace(f":{postgres.port}/", f":{port}/")

    def is_listening():
        with suppress(psycopg.OperationalError), psycopg.connect(pooled):
            return True

    with ExitStack() as stack:
        settings = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".ini"))
        os.fchmod(settings.fileno(), 0o644)
        settings.write(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=harvest\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )
        settings.flush()
        pooler = stack.enter_context(subprocess.Popen([pgbouncer, "-q", settings.name], user=postgres.user))
        stack.callback(pooler.kill)
        wait_until(is_listening)
        url = stack.enter_context(running(f"{pooled}?options=-clock_timeout%3D200ms"))
        http = stack.enter_context(plain_client(url))
        path = create(http, seeds=range(9), strategy="bfs")
        assert [lease(http, path) for _ in range(8)] == [[str(seed)] for seed in range(8)]
        with psycopg.connect(database) as other:
            other.execute("SELECT FROM sessions FOR UPDATE")
            refusal(http.post(f"{path}/next", timeout=4), 503)


@contextmanager
def name_server(addresses):
    """Stands in for Docker's DNS, by answering every question with these addresses."""

    def answer():
        while not stop.is_set():
            with suppress(TimeoutError):
                query, asker = listener.recvfrom(512)
                question = query[12 : query.index(0, 12) + 5]
                record = struct.pack(">HHHIH", 0xC00C, 1, 1, 1, 4)
                records = [record + socket.inet_aton(address) for address in addresses]
                header = query[:2] + struct.pack(">5H", 0x8180, 1, len(records), 0, 0)
                listener.sendto(header + question + b"".join(records), asker)

    with socket.socket(type=socket.SOCK_DGRAM) as listener, ThreadPoolExecutor() as pool:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(0.1)
        stop = threading.Event()
        pool.submit(answer)
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            stop.set()


def test_the_proxy_routes_by_session_and_follows_the_replicas(postgres):
    haproxy = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")
    require(haproxy, "HAProxy")
    database, port, front = postgres.new_database(), free_port(), f"127.0.0.1:{free_port()}"

    def calls_served(replica):
        with replica.http() as direct:
            lines = direct.get("/metrics").text.splitlines()
        return sum(
            float(line.split()[1])
            for line in lines
            if line.startswith('harvest_requests_total{operation="lease')
        )

    def replicas_used(path):
        before = list(map(calls_served, replicas))
        for _ in range(4):
            lease(http, path)
        return [calls_served(replica) - count for replica, count in zip(replicas, before, strict=True)]

    def answered(path):
        with suppress(httpx.TransportError):
            return http.get(path)

    with ExitStack() as stack:
        hosts, listed = ["127.0.0.1", "127.0.0.2"], ["127.0.0.1"]
        replicas = [
            stack.enter_context(Server(database, token="secret", host=host, port=port)) for host in hosts
        ]
        variables = {"LISTEN": front, "NAMESERVER": stack.enter_context(name_server(listed))}
        variables["REPLICAS"] = f"replica:{port}"
        proxy = stack.enter_context(
            subprocess.Popen([haproxy, "-f", ROOT / "deploy/haproxy.cfg"], env=variables)
        )
        stack.callback(proxy.terminate)
        http = stack.enter_context(plain_client(f"http://{front}", "secret"))
        wait_until(lambda: (response := answered("/readyz")) and response.is_success)
        assert replicas_used(create(http)) == [4, 0]

        listed.append(hosts[1])
        wait_until(lambda: replicas_used(create(http)) == [0, 4])
        paths = [create(http, seeds="abcdefgh") for _ in range(20)]
        assert {tuple(replicas_used(path)) for path in paths} == {(4, 0), (0, 4)}

        replicas[0].kill()
        with Client(f"http://{front}", "secret") as client:  # It repeats a call that the proxy cuts.
            assert all(client.open(path[-32:]).info().leased == 4 for path in paths)
        replicas[1].kill()
        assert "no replica" in refusal(wait_until(lambda: answered(paths[0])), 503)


def test_the_compose_file_has_no_default_secret_and_opens_only_the_proxy():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert services["database"]["environment"]["POSTGRES_PASSWORD"].startswith("${POSTGRES_PASSWORD:?")
    assert services["replica"]["environment"]["HARVEST_API_TOKEN"].startswith("${HARVEST_API_TOKEN:?")
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    for variable in services["proxy"]["environment"]:
        assert json.dumps(f"${variable}") in (ROOT / "deploy/haproxy.cfg").read_text()
