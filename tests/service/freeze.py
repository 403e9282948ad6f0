"""Write a database and archives that every later release must open: `python -m tests.service.freeze`.

Run it when a stored format gets a new number. It never overwrites: until a format is released, delete its
folder first.
The sessions stand on both sides of the engine's rules (four failures and five, say), because a change of
those alters what an old log means just as a change of its fields does.
"""

import gzip
import json
import tempfile
import time
from pathlib import Path
from typing import get_args

from benchmarks.chaos import observation
from harvest.engine.events import FORMAT
from harvest.selection.strategies import catalogue
from harvest.wire.requests import Goal
from service.server import running
from tests.servers import plain_client
from tests.service.calls import create, hit, key, lease, ok, report

FROZEN = Path(__file__).parent / "frozen"
LEASE_SECONDS = 0.5
CREATION = {
    "url": "/v1/sessions",
    "content": '{"budget": 50, "name": "rules", "directed": true, "lease_seconds": 0.5}',
    "headers": {"Content-Type": "application/json", **key("frozen")},
}


def reading(http, path):
    """What a log means, apart from the models, which a release is free to improve."""
    return {
        "info": {
            name: value for name, value in ok(http.get(path)).items() if name not in ("id", "encoder_error")
        },
        "nodes": [json.loads(line) for line in http.get(f"{path}/export?format=jsonl").text.splitlines()],
        "parked": ok(http.get(f"{path}/nodes?outcome=parked"))["items"],
        "history": ok(http.get(f"{path}/history"))["items"],
    }


def follow_every_rule(http):
    path = "/v1/sessions/" + ok(http.post(**CREATION))["id"]

    def post(call, **body):
        ok(http.post(f"{path}/{call}", json=body))

    def take(*nodes):
        post("seeds", seeds=nodes)
        assert lease(http, path, len(nodes)) == list(nodes)

    take("a", "alias", "deleted")
    attributes = {"year": 2009, "score": 0.25, "open": True, "tags": ["x", "é"], "missing": None}
    hint = {"node": "узел", "text": "A hint", "attributes": {"year": 2011}, "promising": True}
    report(
        http, path, hit("a", "b", 7, hint, in_neighbors=["c"], degree=9, text="Text\0", attributes=attributes)
    )
    report(
        http, path, hit("alias", "d", same_as="a"), {"node": "deleted", "outcome": "gone"}, hit("known", "a")
    )
    post("labels", labels=[{"node": "a", "target": False}])
    post("exclusions", nodes=["b", "never seen"])
    for node, failures in [("patient", 4), ("parked", 5), ("pardoned", 5)]:
        post("seeds", seeds=[node])
        for _ in range(failures):
            assert lease(http, path) == [node]
            report(http, path, {"node": node, "outcome": "retry", "retry_after": 0})
    take("late", "renewed", "released", "backed off")
    post("leases/renew", nodes=["renewed"])
    post("leases/release", nodes=["released"], retry_after=0.1)
    report(http, path, {"node": "backed off", "outcome": "retry"})
    time.sleep(1.1)
    report(http, path, hit("late"))
    post("candidates", candidates=[{"node": "pooled", "text": "Kept", "neighbors": ["cited"]}, "bare"])
    take("pooled", "paged", "circling", "deleted")
    report(http, path, {"node": "pooled", "outcome": "unlabelled", "cost": 3}, hit("deleted"))
    report(http, path, hit("paged", more="1"), hit("circling", more="1"), hit("a", "e", text="Longer"))
    pages = [("paged", "1", "2"), ("circling", "1", "1")]
    report(
        http,
        path,
        *({"node": node, "cursor": at, "more": more, "neighbors": ["f"]} for node, at, more in pages),
    )
    report(http, path, {"node": "known", "outcome": "gone"}, hit("paged", by="first", reason="Why"))
    post("labels", labels=[{"node": "paged", "target": False, "by": "second"}])
    long = {"text": "An abstract that is stored once. " * 9, "attributes": {"title": "A long title. " * 9}}
    report(
        http, path, hit("cut", {"node": "shared", **long}, complete=False), hit("settled", by="first", **long)
    )
    post("labels", labels=[{"node": "settled", "target": False, "by": "second"}])
    post("labels", labels=[{"node": "settled", "target": True, "by": "third", "settles": True}])
    ok(http.patch(path, json={"metadata": {"added": "later"}}))
    post("seeds", seeds=["pardoned"], random_nodes=["drawn", "drawn"])
    lease(http, path, 2)
    ok(http.patch(path, json={"budget": 60, "paused": True, "follow": "targets", "topic": "Reefs"}))


def crawl(http, name, **settings):
    path = create(http, name=name, lease_seconds=LEASE_SECONDS, **settings)
    for _ in range(8):
        report(http, path, *map(observation, lease(http, path, 2)))


def freeze(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        with running(f"sqlite:///{scratch}/harvest.db") as url, plain_client(url) as http:
            crawl(http, "default", seeds=[0], link_sampling_rate=0.5, metadata={"source": "made up"})
            survey = {"seeds": [], "mode": "survey", "random_nodes": list(range(0, 400, 7))}
            crawl(http, "survey", **survey)
            for goal in get_args(Goal):
                crawl(http, f"survey of {goal}", goal=goal, **survey)
            crawl(
                http,
                "every learner",
                seeds=[0],
                strategy={"bandit": "exp4p", "learners": [*catalogue().learners]},
            )
            for bandit in catalogue().bandits:
                create(http, seeds=[0], name=bandit, strategy={"bandit": bandit, "learners": ["mod", "bfs"]})
            follow_every_rule(http)
            time.sleep(LEASE_SECONDS)
            paths = {
                info["name"]: f"/v1/sessions/{info['id']}" for info in ok(http.get("/v1/sessions"))["items"]
            }
            readings = {name: reading(http, path) for name, path in paths.items()}
            for name in ("rules", "default", "survey"):
                (folder / f"{name}.harvest").write_bytes(
                    http.get(f"{paths[name]}/export?format=archive").content
                )
        (folder / "harvest.db.gz").write_bytes(gzip.compress(Path(scratch, "harvest.db").read_bytes()))
    lines = (f"{json.dumps(name)}: {json.dumps(meaning)}" for name, meaning in readings.items())
    (folder / "readings.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    freeze(FROZEN / f"format-{FORMAT}")
