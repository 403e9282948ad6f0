"""Every kind of call, in any order, on every kind of hint."""

import random

import pytest

from harvest import Session
from harvest.selection import harvester
from tests.engine.campaigns import Clock

TEXTS = [None, "", "?!", "reef", "coral reef\nand soil", "soil and rain", "किताब", "long " * 100]


def picks(seed, strategy, is_watched):
    rng, clock, made = random.Random(seed), Clock(), []
    encoder = {} if seed % 2 else {"encoder": None}
    session = Session(999, ["0"], strategy=strategy, random_seed=0, lease_seconds=9, clock=clock, **encoder)

    def node():
        return str(rng.randrange(150))

    def hint():
        attributes = rng.choice([None, {"year": rng.randrange(4)}])
        return {"node": node(), "text": rng.choice(TEXTS), "attributes": attributes}

    def answer(pick):
        seen = {"node": pick.node, "cursor": pick.cursor, "cost": rng.choice([0, 1, 1, 3])}
        if rng.random() < 0.1:
            return seen | {"outcome": "gone"}
        seen["neighbors"] = [rng.choice([node, hint])() for _ in range(rng.randrange(6))]
        seen["more"] = rng.choice([None, None, node()])
        if pick.cursor:
            return seen
        label = rng.choice([{"outcome": "unlabelled"}, {"target": False}, {"target": rng.random() < 0.5}])
        return seen | label | {"text": rng.choice(TEXTS), "same_as": node() if rng.random() < 0.2 else None}

    for _ in range(60):
        clock.now += 2
        match rng.randrange(9):
            case 0:
                session.update(topic=rng.choice(["", "?", "reef", "rain"]))
            case 1:
                session.update(follow=rng.choice(["all", "all", "targets", "none"]))
            case 2:
                session.add_candidates([hint() | {"neighbors": [node(), node()]} for _ in range(4)])
            case 3:
                waiting = session.nodes(outcome="unlabelled").items
                session.relabel({each.node: rng.random() < 0.5 for each in waiting})
        if is_watched:
            assert all(each.why for each in session.frontier().items)
        made += (batch := session.next(rng.randint(1, 3)).picks)
        for pick in batch:
            if rng.random() < 0.9:
                session.observe(answer(pick))
    return [(pick.node, pick.cursor, pick.score) for pick in made]


@pytest.mark.parametrize("strategy", ["default", "paper"])
@pytest.mark.parametrize("seed", range(4))
def test_no_call_fails_and_no_read_changes_a_pick(monkeypatch, seed, strategy):
    monkeypatch.setattr(harvester, "RESCORED", 16)
    assert picks(seed, strategy, is_watched=True) == picks(seed, strategy, is_watched=False) != []
