import asyncio
import inspect
import io
import subprocess
import sys

import pytest

from harvest import AsyncClient, Client, InvalidInput, NotFound, Observation, ServiceError, Session
from harvest.client.clients import AsyncRemoteSession, RemoteSession, every
from tests.crawling.sites import HANG_UP, Site, in_turn
from tests.servers import free_port


def exercise(session):
    """Every call that both kinds of session have, with the answers that do not depend on the time."""
    odd = "a/b?c#d %2F+é"
    first = session.next(2).picks
    links = [odd, 7, {"node": "007", "text": "hint", "attributes": {"year": None}}]
    observation = Observation(node="s", target=True, text="Some words", attributes={"tags": ["x"]})
    observation.neighbors.extend(map(str, links[:2]))
    return [
        [pick.node for pick in first],
        session.renew(["s", "nobody"]).changed,
        session.release(["t"], retry_after=60),
        session.observe(observation),
        session.report([{"node": "old", "target": False, "neighbors": links}], next=1).next.picks[0].node,
        session.add_seeds(["u"]),
        session.exclude([7]),
        session.relabel({"old": True}),
        session.update(budget=9, paused=True, name="x&y=z").model_dump(include={"budget", "paused", "name"}),
        session.nodes(target=True, search="some WORDS").model_dump(),
        list(every(session.nodes)),
        [step.node for step in session.history().items],
        sorted(candidate.node for candidate in session.frontier().items),
        session.progress(),
        session.subgraph(),
    ]


def test_a_remote_session_answers_as_one_in_memory(client):
    settings = {"budget": 5, "seeds": ["s", "t"], "strategy": "bfs", "random_seed": 1}
    remote = client.create(**settings)
    assert exercise(remote) == exercise(Session(**settings))
    assert [info.id for info in client.sessions(name="x&y=z").items] == [remote.id]


@pytest.mark.parametrize("kind", [RemoteSession, AsyncRemoteSession])
def test_remote_sessions_take_the_arguments_of_session(kind):
    def arguments(method):
        return [(p.name, p.kind, p.default) for p in inspect.signature(method).parameters.values()]

    names = {name for name in vars(Session) if not name.startswith("_")} - {"replay", "catch_up"}
    for name in names:
        assert arguments(getattr(kind, name)) == arguments(getattr(Session, name))


def test_export_import_and_delete(client, tmp_path):
    session = client.create(5, ["s"], strategy="bfs")
    session.observe({"node": session.next().picks[0].node, "target": True, "neighbors": ["n"]})
    session.export(tmp_path / "all.archive", "archive")
    session.export(hits := io.BytesIO(), "jsonl", target=True)
    session.delete()
    with pytest.raises(NotFound):
        client.open(session.id)
    assert b'"s"' in hits.getvalue()
    assert client.import_archive(tmp_path / "all.archive").info().found == 1


def test_the_async_client(shared_server, tmp_path):
    async def main():
        async with AsyncClient(shared_server.url) as client:
            session = await client.create(5, ["a", "b"], strategy="bfs")
            batches = await asyncio.gather(session.next(), (await client.open(session.id)).next())
            await session.observe({"node": "a", "target": True})
            await session.export(tmp_path / "all.archive", "archive")
            copy = await client.import_archive(tmp_path / "all.archive")
            return {batch.picks[0].node for batch in batches}, (await copy.info()).found

    assert asyncio.run(main()) == ({"a", "b"}, 1)


def test_the_estimate_calls(client):
    assert client.estimate_set_sizes(p=1, counts={1: 500, 3: 500}).mean.estimate == pytest.approx(2, abs=0.1)
    assert len(client.cramer_rao(distribution=[0.5, 0.5], p=0.5, observed_sets=100).log10_variance) == 2
    assert client.plan_sample(distribution=[0.5, 0.5], error=0.05) != client.plan_sample(
        distribution=[0.5, 0.5], error=0.1
    )
    steps = [{"label": label, "degree": 1} for label in "abab"]
    assert '"b"' in client.estimate_from_walk(steps=steps, jump_weight=0).model_dump_json()
    session = client.create(1, ["s"], strategy="bfs")
    session.observe({"node": session.next().picks[0].node, "target": True, "attributes": {"a b": "c"}})
    answers = (
        session.estimate_degree(direction="out"),
        session.estimate_prevalence(),
        session.estimate_attribute("a b"),
    )
    assert [answer.population for answer in answers] == [None] * 3


def test_refusals_become_the_librarys_errors(client):
    with pytest.raises(InvalidInput, match="strategy"):
        client.create(5, ["s"], strategy="no such thing")
    for id in ("", "..", "a/b", "unknown"):
        with pytest.raises(NotFound):
            client.open(id)


def test_a_repeated_call_keeps_its_key_and_waits_as_told(client):
    info = client.create(1, strategy="bfs").info().model_dump_json()
    answers = in_turn(HANG_UP, (503, {"Retry-After": "0.3"}, ""), (201, {}, info))
    with Site({"/v1/sessions": answers}) as site, Client(site.url, token="secret") as flaky:
        flaky.create(1)
        flaky.create(1)
    keys = [request.headers["Idempotency-Key"] for request in site.seen]
    assert keys[0] == keys[1] == keys[2] != keys[3]
    assert site.seen[2].at - site.seen[1].at >= 0.3
    assert site.seen[0].headers["Authorization"] == "Bearer secret"


def test_a_failed_export_leaves_the_earlier_file(client, tmp_path):
    info = client.create(1, strategy="bfs").info()
    pages = {
        f"/v1/sessions/{info.id}": info.model_dump_json(),
        f"/v1/sessions/{info.id}/export?format=csv": (200, {"Content-Length": "100"}, "node\n"),
    }
    (path := tmp_path / "hits.csv").write_text("earlier")
    with Site(pages) as site, Client(site.url) as cut, pytest.raises(ServiceError, match="incomplete"):
        cut.open(info.id).export(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("hits.csv", "earlier")]


def test_a_wrong_address_is_explained():
    with pytest.raises(ServiceError, match="harvest serve"):
        Client(f"http://127.0.0.1:{free_port()}", retry_seconds=0).strategies()
    with Site({"/v1/strategies": "<p>"}) as site, pytest.raises(ServiceError, match="like a harvest server"):
        Client(site.url).strategies()
    with pytest.raises(InvalidInput, match="http://"):
        Client("localhost:8000")
    with pytest.raises(InvalidInput, match=r"^the API token may hold printable ASCII characters only$"):
        Client(token="two\nlines")


def test_a_client_loads_no_numerical_library():
    program = "import sys; from harvest import Client, crawl; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
