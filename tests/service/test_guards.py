"""Who may call, and what is refused."""

import json
import re
import resource
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harvest import InvalidInput, Session
from harvest.text import encoders
from service.api import gate
from service.limits import MAX_BODY, Limits
from service.live import cache
from service.server import running, serve
from tests.servers import HARVEST, clean_environment, plain_client, wait_until
from tests.service.calls import create, hit, lease, ok, refusal, report

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example:8000"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_token_other_pages_are_refused(sqlite_api, headers):
    refusal(sqlite_api.get("/v1/sessions", headers=headers), 403)
    refusal(sqlite_api.post("/v1/sessions", json={"budget": 1}, headers=headers), 403)


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1"])
def test_the_servers_own_pages_may_call(sqlite_api, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    ok(sqlite_api.get("/v1/sessions", headers=headers))


def test_a_token_guards_every_call_but_the_health_checks(tmp_path):
    with running(f"sqlite:///{tmp_path}/harvest.db", token="secret") as url, plain_client(url) as http:
        paths = ok(http.get("/openapi.json"))["paths"]
        for path in paths.keys() - {"/healthz", "/readyz"}:
            for method in paths[path]:
                refusal(http.request(method, path), 401)
        refusal(http.get("/v1/sessions", headers={"Authorization": "Bearer secre"}), 401)
        ok(http.get("/readyz"))
        ok(http.get("/v1/sessions", headers={"Authorization": "Bearer secret", "Host": "harvest.example"}))


def test_a_caller_cannot_choose_what_the_server_downloads(tmp_path, sqlite_api, monkeypatch):
    loaded, folder = [], str(tmp_path)
    monkeypatch.setattr(encoders, "load", lambda name, *_: loaded.append(name) or 1 / 0)
    settings = {"budget": 5, "seeds": ["a"], "topic": "reefs", "encoder": folder}
    assert "--encoder" in refusal(sqlite_api.post("/v1/sessions", json=settings), 422)
    with running(f"sqlite:///{tmp_path}/harvest.db", encoders=[folder]) as url, plain_client(url) as http:
        path = create(http, **settings)
        report(http, path, hit(*lease(http, path), {"node": "b", "text": "coral"}))
        lease(http, path)
        archive = http.get(f"{path}/export?format=archive").content
    assert loaded == [folder]
    imported = "/v1/sessions/" + ok(sqlite_api.post("/v1/sessions/import", content=archive))["id"]
    lease(sqlite_api, imported)
    assert "not allowed" in ok(sqlite_api.get(imported))["encoder_error"]


def test_listening_beyond_loopback_needs_a_token(tmp_path):
    with pytest.raises(InvalidInput, match="HARVEST_API_TOKEN"):
        serve(f"sqlite:///{tmp_path}/harvest.db", "0.0.0.0", 0, "", Limits())


def test_the_docs_page_loads_nothing_from_outside(sqlite_api):
    page = sqlite_api.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert assets and "//" not in page
    assert all(sqlite_api.get(asset).is_success for asset in assets)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "body"),
        (b"{", "not valid JSON"),
        (b'{"budget": 1, "name": "\xf0\x9f"}', "byte 23 is not UTF-8"),
        (b'{"budget": ' + b"1" * 5000 + b"}", "not valid JSON"),
        (b'{"budget": 1, "\\ud800": 1}', "surrogate"),
        (b"[]", "dictionary"),
        (b"null", "dictionary"),
        (b'{"budget": 1, "strategy": "os.system"}', "strategy"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_explained(sqlite_api, body, cause):
    assert cause in refusal(sqlite_api.post("/v1/sessions", content=body, headers=JSON), 422)


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"text": "cut \ud83d"}, "observations[0].text"),
        ({"neighbors": [{"node": "b", "text": "cut \ud83d"}]}, "observations[0].neighbors[0].text"),
        ({"attributes": {"title": "cut \ud83d"}}, "observations[0].attributes.title"),
        ({"attributes": {"cut \ud83d": 1}}, "observations[0].attributes"),
        ({"neighbors": ["cut \ud83d"]}, "observations[0].neighbors[0]"),
    ],
    ids=["text", "hint", "attribute", "name", "id"],
)
def test_half_an_emoji_is_named_with_its_place(sqlite_api, fields, place):
    body = json.dumps({"observations": [hit("a") | fields]})
    detail = refusal(sqlite_api.post(f"{create(sqlite_api)}/observations", content=body, headers=JSON), 422)
    assert detail.startswith(place) and "surrogate" in detail


def test_other_mistakes_are_explained(sqlite_api):
    assert "Content-Type" in refusal(sqlite_api.post("/v1/sessions", data={"budget": 1}), 415)
    assert refusal(sqlite_api.get("/v1/sessions?limit=0"), 422).startswith("limit")
    assert refusal(sqlite_api.get("/v1/sessions?cursor=x"), 422).startswith("cursor")
    assert refusal(sqlite_api.get("/v1/sessions?nme=x"), 422).startswith("nme")
    assert "JSON body" in refusal(sqlite_api.post(f"{create(sqlite_api)}/next?count=5"), 422)
    refusal(sqlite_api.get("/v1/nothing"), 404)
    refusal(sqlite_api.put("/v1/sessions"), 405)


def test_every_body_is_bounded(sqlite_api):
    path = create(sqlite_api)
    for route, operations in ok(sqlite_api.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            if "application/json" in operation.get("requestBody", {}).get("content", ()):
                url = route.replace("/v1/sessions/{id}", path)
                refusal(sqlite_api.request(method, url, content=bytes(MAX_BODY + 1), headers=JSON), 413)


def test_punctuation_in_text_does_not_count_as_values(sqlite_api):
    observations = [hit(node, text='[{,"\\' * 200_000) for node in range(6)]
    assert report(sqlite_api, create(sqlite_api), *observations) == ["imported"] * 6


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limiting another process takes Linux")
def test_hostile_bodies_are_refused_under_a_memory_cap(server):
    room = MAX_BODY - 100
    bodies = [
        (413, (b" " * 2**20 for _ in range(100))),
        (413, b"[" * room),
        (413, b"[" + b'"",' * (room // 3) + b"0]"),
        (413, b'{"observations": [' + b"{}," * (room // 3) + b"{}]}"),
        (422, b'{"observations": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"),
        (422, b'{"observations": [' + b"{}," * 1_000_000 + b"{}]}"),
        (413, b"{" + b",".join(b'"%d":0' % number for number in range(500_000)) + b"}"),
    ]
    with server.http() as http:
        path, process = create(http), psutil.Process(server.process.pid)
        cap = process.memory_info().data + 768 * 2**20
        process.rlimit(resource.RLIMIT_DATA, (cap, cap))
        for status, body in bodies:
            refusal(http.post(f"{path}/observations", content=body, headers=JSON), status)
        assert lease(http, path) == ["a"]


def test_overload_is_refused_and_not_queued(sqlite_api, monkeypatch):
    stuck, free, go = create(sqlite_api), create(sqlite_api), threading.Event()
    progress, entered = Session.progress, threading.Event()
    monkeypatch.setattr(
        Session, "progress", lambda session: entered.set() or (go.wait() and progress(session))
    )
    monkeypatch.setattr(cache, "MAX_QUEUE", 2)
    with ThreadPoolExecutor(8) as pool:
        try:
            pool.submit(sqlite_api.get, f"{stuck}/progress")
            entered.wait()
            calls = [pool.submit(sqlite_api.post, f"{stuck}/next") for _ in range(3)]
            [refused] = wait_until(lambda: [call for call in calls if call.done()])
            refusal(refused.result(), 429)
            assert lease(sqlite_api, free) == ["a"]
            monkeypatch.setattr(gate, "MAX_REQUESTS", 3)
            refusal(sqlite_api.get(free), 503)
            ok(sqlite_api.get("/healthz"))
        finally:
            go.set()
    assert sorted(call.result().status_code for call in calls) == [200, 200, 429]


def test_a_second_server_on_one_file_is_refused(tmp_path):
    with running(f"sqlite:///{tmp_path}/harvest.db") as url:
        command = [*HARVEST, "serve", "--port", "0", "--database", "sqlite:///harvest.db"]
        second = subprocess.run(
            command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True, timeout=90
        )
    assert second.returncode == 1
    assert f"in use by the server at {url}" in second.stderr
