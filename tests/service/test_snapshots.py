"""A snapshot gives back the very same session, and is never more than a cache."""

import json
import sqlite3
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import closing
from fractions import Fraction

import numpy as np
import pytest
from pydantic_core import to_json
from sqlalchemy import select

from harvest import Session
from harvest.engine import events
from harvest.engine.leases import Deadlines
from harvest.engine.records import Vote
from harvest.features import Feature
from harvest.selection.strategies import catalogue
from service.server import running
from service.snapshots import keeper, manifests
from service.snapshots.objects import Image, Unsavable, flatten, rebuild
from service.snapshots.sessions import image_of, session_from
from service.storage import databases, schema
from service.storage.compression import compress
from tests.servers import plain_client, wait_until
from tests.service.calls import create, hit, lease, noise, ok, report


def through_json(image):
    structure = json.loads(to_json(image.structure, inf_nan_mode="constants"))
    return Image(structure, [buffer.copy() for buffer in image.buffers])


def fetch(node, cursor=None):
    """An endless graph with hints, pages, merges and late labels."""
    number = int(node)
    if cursor:
        return {"node": node, "cursor": cursor, "neighbors": [number + 9, number + 10]}
    others = number + 3, 2 * number + 1, number * 7919 % 10_007
    seen = {"node": node, "text": f"class{number % 3} page", "attributes": {"tags": [f"t{number % 4}"]}}
    seen["neighbors"] = [{"node": other, "text": f"class{other % 3}"} for other in others]
    label = {"outcome": "unlabelled"} if number % 11 == 5 else {"target": number % 3 == 0, "by": "judge"}
    return seen | label | {"more": "2" if number % 7 == 0 else None, "same_as": 0 if number == 27 else None}


def crawl(session, rounds):
    picks = []
    for _ in range(rounds):
        picks += (batch := session.next(3).picks)
        session.report([fetch(pick.node, pick.cursor) for pick in batch])
    return picks


def test_objects_come_back_with_their_types_sharing_and_cycles():
    shared, rng, deadlines = [1, "é\0"], np.random.default_rng(0), Deadlines()
    deadlines["a"] = 5.0
    loop = {"plain": [None, True, 2**80, -0.0, 1.0, float("inf"), b"\xff", (), (1, (2,)), frozenset({3})]}
    loop |= {"records": [Vote(True, None, "why", 1.5), None], (1, 2): {Feature.HINT, np.float32(0.1)}}
    loop |= {
        "kinds": [OrderedDict(b=1, a=2), Counter("aab"), defaultdict(list, a=[]), deque([1], 2), deadlines]
    }
    expected = repr(loop)
    loop |= {"twice": (shared, shared), "rng": rng, "outside": (outside := Fraction(1)), "self": loop}
    back = rebuild(through_json(flatten(loop, {"fraction": outside})), {"fraction": "supplied"}.get)
    assert back.pop("self") is back and back.pop("outside") == "supplied"
    assert back.pop("rng").random() == rng.random()
    first, second = back.pop("twice")
    assert first is second and first == shared
    assert back["kinds"][-1].due(6) == ["a"] and type(back["kinds"][-1]) is Deadlines
    assert back.pop((1, 2)) == loop[1, 2]
    assert repr(back) == expected.replace(f", (1, 2): {loop[1, 2]!r}", "")


def test_arrays_come_back_with_their_views():
    large = np.arange(30_000.0).reshape(100, 300).copy(order="F")
    arrays = [
        large,
        large[::-2, 5],
        large.T,
        np.zeros((0, 3), np.int32),
        np.array(True),
        np.arange(3, dtype=np.int8),
    ]
    back = rebuild(through_json(flatten(arrays, {})), None)
    for array, restored in zip(arrays, back, strict=True):
        np.testing.assert_array_equal(restored, array, strict=True)
        assert restored.flags.aligned and restored.flags.writeable
    back[0][99, 5] = -1
    assert back[1][0] == back[2][5, 99] == -1


@pytest.mark.parametrize(
    "name", ["subprocess:Popen", "builtins:eval", "harvest.session:uuid", "harvest.core:Mapping"]
)
def test_an_image_can_name_no_class_from_elsewhere(name):
    with pytest.raises(Unsavable):
        rebuild(Image([[], [[name, 1, {}]], ["references", [0]]], []), None)


@pytest.mark.parametrize(
    "settings",
    [
        {"directed": True, "topic": "class0 page"},
        {"strategy": "paper"},
        {"mode": "survey", "random_nodes": list(range(0, 400, 7))},
        {"strategy": {"bandit": "exp4p", "learners": sorted(catalogue().learners.keys() - {"adaboost"})}},
    ],
    ids=["default", "paper", "survey", "every learner"],
)
def test_a_restored_session_goes_on_exactly_as_the_original(settings):
    clock, journal = lambda: 1e9, lambda event: None
    original = Session(500, [0], random_seed=1, clock=clock, journal=journal, **settings)
    crawl(original, 15)
    original.next(2)
    restored = session_from(through_json(image_of(original, clock, journal)), clock, journal)
    assert crawl(restored, 10) == crawl(original, 10) != []
    assert (restored.info(), restored.nodes(), restored.frontier()) == (
        original.info(),
        original.nodes(),
        original.frontier(),
    )


def test_a_learner_from_elsewhere_is_fitted_again():
    clock, journal = lambda: 1e9, lambda event: None
    original = Session(500, [0], strategy="adaboost", random_seed=1, clock=clock, journal=journal)
    crawl(original, 6)
    restored = session_from(through_json(image_of(original, clock, journal)), clock, journal)
    assert {pick.learner for pick in crawl(restored, 1)} - {"page"} == {"adaboost"}
    assert restored.info().learners[0].failures == 0


@pytest.fixture
def eager(monkeypatch):
    """Any work at all makes a snapshot due once the session is at rest."""
    monkeypatch.setattr(keeper, "IDLE_WORK", 1e-9)
    monkeypatch.setattr(keeper, "WORTH", 0)


@pytest.fixture
def replayed(monkeypatch):
    """The events that servers have decoded."""
    decode, lines = events.decode, []
    monkeypatch.setattr(events, "decode", lambda line: lines.append(line) or decode(line))
    return lines


def stored_parts(url):
    with closing(databases.connect(url, "")) as database, database.read() as connection:
        return dict(connection.execute(select(*schema.snapshot_parts.c["digest", "content"])).all())


def campaign(database):
    with running(database) as url, plain_client(url) as http:
        path = create(http, seeds=[0], strategy="bfs", encoder=None)
        for _ in range(5):
            report(http, path, *map(fetch, lease(http, path)))
        report(http, path, hit("large", text=noise(10**6)))
        return path, ok(http.get(path))


def test_reopening_replays_only_the_events_after_the_snapshot(new_database, eager, replayed, monkeypatch):
    monkeypatch.setattr(keeper, "COPIED_BYTES", 0)
    path, info = campaign(database := new_database())
    first = stored_parts(database)
    with running(database) as url, plain_client(url) as http:
        assert (ok(http.get(path)), replayed) == (info, [])
        report(http, path, hit("second"))
    second = stored_parts(database)
    assert len(first) == len(second) and 3 <= len(first.items() & second.items()) < len(first)

    monkeypatch.setattr(keeper, "IDLE_WORK", 1e9)
    with running(database) as url, plain_client(url) as http:
        report(http, path, hit("third"))
    with running(database) as url, plain_client(url) as http:
        assert (ok(http.get(path))["imported"], len(replayed)) == (3, 1)


def test_a_snapshot_is_written_while_the_server_runs(tmp_path, eager):
    with running(f"sqlite:///{tmp_path}/harvest.db") as url, plain_client(url) as http:
        lease(http, create(http))
        with closing(sqlite3.connect(tmp_path / "harvest.db")) as sql:
            wait_until(
                lambda: sql.execute("SELECT 1 FROM snapshot_parts WHERE digest = ?", [b"manifest"]).fetchall()
            )


OTHER_PART = compress(bytes(manifests.PART_BYTES)).hex()
LARGEST = "rowid = (SELECT rowid FROM snapshot_parts ORDER BY length(content) DESC)"


@pytest.mark.parametrize(
    "damage",
    [
        f"DELETE FROM snapshot_parts WHERE {LARGEST}",
        f"UPDATE snapshot_parts SET content = substr(content, 1, 999) WHERE {LARGEST}",
        f"UPDATE snapshot_parts SET content = x'{OTHER_PART}' WHERE {LARGEST}",
        "UPDATE snapshot_parts SET content = 'text'",
        "another engine",
    ],
    ids=["missing", "cut", "swapped", "overwritten", "another engine"],
)
def test_a_useless_snapshot_is_rebuilt_from_the_log(tmp_path, eager, replayed, monkeypatch, damage):
    path, info = campaign(database := f"sqlite:///{tmp_path}/harvest.db")
    with closing(sqlite3.connect(tmp_path / "harvest.db")) as sql, sql:
        [(logged,)] = sql.execute("SELECT count(*) FROM events")
        if damage == "another engine":
            monkeypatch.setattr(manifests, "ENGINE", damage)
        else:
            sql.execute(damage)
    for count in (logged, 0):
        replayed.clear()
        with running(database) as url, plain_client(url) as http:
            assert (ok(http.get(path)), len(replayed)) == (info, count)
