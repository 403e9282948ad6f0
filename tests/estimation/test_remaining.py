import numpy as np
import pytest
from buscarpy import calculate_h0
from scipy.stats import binom

from estimation.remaining import Count
from estimation.stopping import recall_p_value
from harvest import Session
from harvest.estimates import search
from tests.estimation.pools import pool, pooled, screen


def left(session, labels):
    return sum(labels.values()) - session.info().found


def holds(interval, count):
    return interval.low <= count <= interval.high


def ends(interval):
    return interval.low, interval.high


@pytest.fixture
def dry():
    """A pool that is screened well past its last target, with its labels."""
    candidates, labels = pool()
    session = pooled(candidates)
    screen(session, labels, 400)
    assert session.estimate_remaining().advice == "stop"
    return session, labels


@pytest.mark.parametrize("seed", range(12))
def test_the_p_value_is_that_of_buscarpy(seed):
    rng = np.random.default_rng(seed)
    read, recall = int(rng.integers(5, 900)), (0.8, 0.95, 0.99, 1)[seed % 4]
    hits = rng.random(read) < 0.01 + 0.7 * np.exp(-np.arange(read) / rng.choice([20, 100, 5000]))
    unread = int(rng.integers(read // 3 + 2, 2 * read))
    expected = calculate_h0(hits.astype(int), read + unread, recall)
    assert recall_p_value(hits, int(hits.sum()), unread, recall) == pytest.approx(expected, rel=1e-6)


def test_a_count_without_error_is_binomial():
    assert ends(Count(500, np.log(0.1 / 0.9), 0).interval()) == binom.interval(0.95, 500, 0.1)


def test_a_screening_stops_safely_and_before_the_test():
    candidates, labels = pool()
    session, read, truths = pooled(candidates), [], []
    while (answer := session.estimate_remaining()).advice == "continue":
        truths.append(holds(answer.targets_left, left(session, labels)))
        assert left(session, labels) <= answer.targets_left.high
        read += screen(session, labels, 10)
    assert answer.found >= 0.95 * sum(labels.values()) and len(read) < 300 and np.mean(truths) > 0.8
    assert answer.test.p_value == pytest.approx(calculate_h0([labels[node] for node in read], len(labels)))
    assert not answer.test.passed
    screen(session, labels, 600)
    done = session.estimate_remaining()
    assert (done.advice, done.test.passed, done.targets_left.high, done.next_hits.high) == (
        "stop",
        True,
        0,
        0,
    )


@pytest.mark.parametrize("strategy", ["default", "random", "bfs"])
def test_a_ranking_that_knows_nothing_does_not_stop_early(strategy):
    truths = []
    for seed in range(3):
        candidates, labels = pool(400, signal=0, seed=seed)
        session = pooled(candidates, strategy=strategy)
        for _ in range(8):
            screen(session, labels, 40)
            answer = session.estimate_remaining()
            truths.append(holds(answer.targets_left, left(session, labels)))
            assert answer.advice == "continue"
    assert np.mean(truths) > 0.85


@pytest.mark.parametrize("text", [True, False])
def test_forecasts_that_were_too_high_are_not_taken_for_a_falling_rate(text):
    candidates, labels = pool(500, signal=0.2)
    session = pooled(candidates if text else list(labels))
    for _ in range(4):
        screen(session, labels, 25)
        answer = session.estimate_remaining()
        assert holds(answer.targets_left, left(session, labels)) and answer.targets_left.estimate < 100


def test_without_labels_nothing_is_ruled_out():
    answer = pooled(pool(50)[0]).estimate_remaining(horizon=20)
    assert (ends(answer.targets_left), ends(answer.next_hits)) == ((0, 50), (0, 20))
    assert (answer.advice, answer.test.p_value) == ("continue", 1) and "too early" in answer.notes[0]


def test_imports_are_found_but_are_no_run_of_misses():
    candidates, labels = pool()
    session = pooled(candidates)
    imported = sorted(list(labels)[:500], key=labels.get, reverse=True)
    session.report([{"node": node, "target": labels[node]} for node in imported])
    answer = session.estimate_remaining()
    assert answer.found == sum(map(labels.get, imported))
    assert (answer.advice, answer.test.passed, ends(answer.targets_left)) == ("continue", False, (0, 100))


def test_late_labels_count_once_they_come(dry):
    session, _ = dry
    before, nodes = session.estimate_remaining(), [pick.node for pick in session.next(50).picks]
    leased = session.estimate_remaining()
    assert (leased.on_offer, leased.test) == (before.on_offer, before.test)
    session.report([{"node": node, "outcome": "unlabelled"} for node in nodes])
    waiting = session.estimate_remaining()
    assert (waiting.advice, waiting.test, waiting.on_offer) == ("continue", before.test, before.on_offer - 50)
    session.relabel(dict.fromkeys(nodes, False))
    assert session.estimate_remaining().test.p_value < before.test.p_value
    session.relabel(dict.fromkeys(nodes[-15:], True))
    corrected = session.estimate_remaining()
    assert (corrected.advice, corrected.found) == ("continue", before.found + 15)


def test_failures_are_no_misses_and_gone_nodes_are(dry):
    session, _ = dry
    before = session.estimate_remaining()
    session.report([{"node": pick.node, "outcome": "retry", "cost": 1} for pick in session.next(20).picks])
    assert session.estimate_remaining().test == before.test
    session.report([{"node": pick.node, "outcome": "gone"} for pick in session.next(20).picks])
    assert session.estimate_remaining().test.p_value < before.test.p_value


def test_new_candidates_and_seeds_reopen_the_question(dry):
    session, labels = dry
    session.add_seeds(["late"])
    assert session.estimate_remaining().advice == "continue"
    screen(session, labels | {"late": False}, 1)
    assert session.estimate_remaining().advice == "stop"
    session.add_candidates([f"new {number}" for number in range(20)])
    answer = session.estimate_remaining()
    assert (answer.advice, answer.test.p_value) == ("continue", 1)


def test_reading_changes_no_pick_and_a_sample_of_the_offer_will_do(monkeypatch):
    candidates, labels = pool()
    watched, read = pooled(candidates), []
    for _ in range(60):
        whole = watched.estimate_remaining()
        with monkeypatch.context() as patch:
            patch.setattr(search, "FORECASTS", 100)
            sampled = watched.estimate_remaining()
        assert sampled.targets_left.estimate == pytest.approx(whole.targets_left.estimate, rel=0.3, abs=1)
        read += screen(watched, labels, 1)
    assert read == screen(pooled(candidates), labels, 60)


def test_a_chain_of_targets_is_followed_to_its_end():
    session = Session(1000, ["0"], encoder=None)
    for node in range(300):
        assert session.next().picks[0].node == str(node)
        session.observe({"node": node, "target": True, "neighbors": [node + 1]})
    answer = session.estimate_remaining()
    assert (answer.advice, answer.test, answer.targets_left.high) == ("continue", None, 1)
    assert answer.next_hits.estimate > 90 and "within reach" in answer.notes[0]
    session.observe({"node": session.next().picks[0].node, "target": True, "more": "2"})
    paged = session.estimate_remaining()
    assert (paged.advice, paged.targets_left.high) == ("continue", 0) and paged.next_hits.high > 0
    session.observe({"node": 300, "cursor": session.next().picks[0].cursor})
    done = session.estimate_remaining()
    assert (done.advice, done.next_hits.high) == ("stop", 0)


def test_a_survey_and_an_empty_session_have_answers():
    survey = Session(100, mode="survey", random_nodes=range(0, 500, 7), random_seed=0)
    while picks := survey.next().picks:
        node = int(picks[0].node)
        survey.observe(
            {"node": node, "target": node % 3 == 0, "neighbors": [(node + d) % 500 for d in (1, -1)]}
        )
    answer = survey.estimate_remaining()
    assert answer.advice == "continue" and 0 < answer.targets_left.estimate < answer.on_offer
    assert Session(10).estimate_remaining().targets_left.high == 0
