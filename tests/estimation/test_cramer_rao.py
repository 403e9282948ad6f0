import numpy as np
import pytest
from scipy.stats import binom, geom, poisson

from estimation import InvalidData, cramer_rao, plan
from estimation.thinning.model import Sample
from estimation.thinning.tails import Tail
from tests.estimation.samples import power_law, thinned


def fisher_information(theta, p):
    """Of one observed set, about all shares but the last, from the likelihood by complex-step derivatives."""
    size = np.arange(1, len(theta) + 1)
    chances = binom.pmf(size[:, None], size, p)

    def law(shares):
        return chances @ shares / (chances @ shares).sum()

    moves = np.c_[np.eye(len(theta) - 1), -np.ones(len(theta) - 1)]
    slopes = np.array([law(theta + 1e-20j * move).imag / 1e-20 for move in moves])
    return slopes / law(theta) @ slopes.T, moves


@pytest.mark.parametrize("p", [0.3, 0.5, 0.8, 0.99, 1])
@pytest.mark.parametrize("length", [2, 4, 7])
def test_bounds_equal_the_inverted_fisher_matrix(p, length):
    theta = np.random.default_rng(length).dirichlet(np.full(length, 3))
    information, moves = fisher_information(theta, p)
    covariance = moves.T @ np.linalg.inv(500 * information) @ moves
    size, bounds = np.arange(1, length + 1), cramer_rao(theta, p, 500)
    assert 10**bounds.log10_variance == pytest.approx(covariance.diagonal(), rel=1e-6)
    assert 10**bounds.log10_variance_mean == pytest.approx(size @ covariance @ size, rel=1e-6)


def test_a_prior_adds_its_information():
    theta = np.array([0.5, 0.3, 0.2])
    information, _ = fisher_information(theta, 0.4)
    total = 100 * information + np.diag([30, 0])
    bounds = cramer_rao(theta, 0.4, 100, [1], prior_information=30)
    assert 10 ** bounds.log10_variance[0] == pytest.approx(np.linalg.inv(total)[0, 0])
    hopeless = cramer_rao(power_law(), 0.1, 100, [1], prior_information_mean=1000)
    assert hopeless.log10_variance[0] > 200
    assert hopeless.log10_variance_mean == pytest.approx(-3)


def test_a_certain_distribution_has_no_variance():
    bounds = cramer_rao([1, 0], 0.3, 10)
    assert [*bounds.log10_variance, bounds.log10_variance_mean] == [-np.inf] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0.5, 0.2], 0.5, 10), "add up to 1"),
        (([1.5, -0.5], 0.5, 10), "negative"),
        (([1], 0.5, 0), "observed_sets"),
        (([0.5, 0.5], 0.5, 10, [3]), "from 1 to 2"),
        ((power_law(20_000), 0.5, 10), "at most 5,000 bounds"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(InvalidData, match=cause):
        cramer_rao(*arguments)


GEOMETRIC = 0.5 ** np.arange(1, 61)
POISSON = poisson.pmf(np.arange(30), 0.5)


@pytest.mark.parametrize(
    ("theta", "p", "recoverable"),
    [
        (power_law(), 0.25, False),
        (power_law(), 0.5, False),
        (power_law(), 0.6, True),
        (GEOMETRIC, 0.25, False),
        (GEOMETRIC, 0.45, True),
        (geom.pmf(np.arange(1, 200), 1 / 6), 0.5, True),
        (geom.pmf(np.arange(1, 200), 1 / 6), 0.4, False),
        (POISSON, 0.3, True),
    ],
)
def test_the_threshold_follows_the_tail(theta, p, recoverable):
    for tail in Tail.of_distribution(theta), Tail.of_sample(Sample.of(thinned(theta, p, 100_000), p)):
        assert (p > tail.threshold) == recoverable


def test_a_plan_just_meets_its_error():
    theta = power_law()
    planned = plan(theta, 0.05, [1, 2])
    truths = np.r_[theta[:2], theta @ np.arange(1, 301)]

    def worst_error(sets):
        bounds = cramer_rao(theta, planned.best.p, sets, [1, 2])
        return max(10 ** (np.r_[bounds.log10_variance, bounds.log10_variance_mean] / 2) / truths)

    assert worst_error(planned.best.observed_sets) <= 0.05 < worst_error(planned.best.observed_sets - 1)
    assert planned.best.p > 0.5
    assert all(option.observed_sets is None for option in planned.options if option.p < 0.45)
    assert plan(theta, 0.05, [1, 2], total_sets=planned.best.sets - 1).best.p > planned.best.p
    assert plan(theta, 0.05, total_sets=10).best is None
