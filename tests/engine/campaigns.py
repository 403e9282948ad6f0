"""Small moves that the engine's tests share."""

import io
import json

from harvest import Session


class Clock:
    def __init__(self):
        self.now = 1000.0

    def __call__(self):
        return self.now


def picked(session, count=1):
    return [pick.node for pick in session.next(count).picks]


def report(session, node, target=True, neighbors=(), **fields):
    return session.observe({"node": node, "target": target, "neighbors": list(neighbors), **fields}).status


def star(leaves, budget=100, new=Session, **settings):
    """A session whose seed, a target, has been fetched and has these neighbours."""
    session = new(budget, ["hub"], random_seed=0, **{"encoder": None} | settings)
    report(session, *picked(session), neighbors=leaves)
    return session


def advance(session, fetch, steps):
    """Make so many queries, and give the picks."""
    picks = []
    while len(picks) < steps and (batch := session.next().picks):
        picks += batch
        session.observe(fetch(batch[0].node))
    return picks


def offered(session):
    return sorted(each.node for each in session.frontier().items)


def lines(session, **options):
    """The JSON Lines export, by node."""
    session.export(file := io.BytesIO(), "jsonl", **options)
    return {line["node"]: line for line in map(json.loads, file.getvalue().splitlines())}


def counts(session, *names):
    info = session.info()
    return tuple(getattr(info, name) for name in names)
