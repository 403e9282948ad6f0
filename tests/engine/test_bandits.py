from collections import deque

import numpy as np
import pytest

from harvest.engine.events import Pull
from harvest.selection.bandits import D3ts
from harvest.selection.strategies import BANDITS
from harvest.simulation import replay


def play(bandit, chances, turns, delay=0):
    """The arms pulled, when each pays with its chance and the reward comes `delay` turns late."""
    rng, out, arms = np.random.default_rng(0), deque(), []
    for turn in range(turns):
        out.append(bandit.pull(turn, rng))
        arms.append(out[-1].arm)
        if len(out) > delay:
            pull = out.popleft()
            bandit.reward(pull, rng.random() < chances[pull.arm])
    return np.array(arms)


def started(name, arms):
    bandit = BANDITS[name]()
    bandit.start(arms)
    return bandit


@pytest.mark.parametrize("name", sorted(BANDITS.keys() - {"round_robin"}))
@pytest.mark.parametrize("delay", [0, 16])
def test_it_settles_on_the_arm_that_pays(name, delay):
    assert (play(started(name, 3), (0.1, 0.8, 0.1), 1500, delay)[-500:] == 1).mean() > 0.75


def test_round_robin_takes_turns():
    assert play(started("round_robin", 3), (0, 1, 0), 7).tolist() == [0, 1, 2, 0, 1, 2, 0]


def test_d3ts_keeps_trying_every_arm_through_a_drought():
    assert np.bincount(play(started("d3ts", 4), [0] * 4, 2000)[-1000:], minlength=4).min() > 150


def test_d3ts_follows_the_published_update():
    bandit = D3ts(cap=5)
    bandit.start(2)
    for hit in (True, True, False, True):
        bandit.reward(Pull(arm=0), hit)
    assert (bandit.hits + 1).tolist() == pytest.approx([4 * 5 / 6, 1])
    assert (bandit.misses + 1).tolist() == pytest.approx([2 * 5 / 6, 1])


def test_d3ts_turns_to_another_arm_sooner_than_thompson():
    shares = {}
    for name in ("d3ts", "thompson"):
        bandit = started(name, 2)
        play(bandit, (0.9, 0.1), 2000)
        shares[name] = play(bandit, (0.1, 0.9), 100).mean()
    assert shares["d3ts"] > 0.7 > shares["thompson"]


@pytest.mark.parametrize("name", BANDITS)
def test_it_drives_a_campaign_with_picks_in_flight(name, network):
    strategy = {"bandit": name, "learners": ["mod", "svr", "random_forest"]}
    run = replay(network, strategy, 120, network.draw_starts(1), in_flight=8)
    assert len(set(run.nodes)) == 120 and not run.failures
    assert set(run.learners) == {"seed", *strategy["learners"]}


def test_exp4p_takes_the_least_delta():
    bandit, rng = BANDITS["exp4p"](delta=5e-324), np.random.default_rng(0)
    bandit.start(2)
    bandit.reward(bandit.pull(0, rng), True)
    assert bandit.pull(1, rng).arm in (0, 1)
