import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from estimation import Interval, InvalidData, Jackknife, Walk, population_size
from estimation.designs import Census, UniformDraws
from tests.estimation.samples import holds

pytestmark = pytest.mark.filterwarnings("error")


def test_the_size_maximises_the_binomial_likelihood():
    collided = np.arange(400) < 23
    found = population_size(np.full(400, 500), collided)
    sizes = np.arange(501, 30_000)
    likelihood = binom.logpmf(23, 400, 500 / sizes)
    plausible = sizes[likelihood >= likelihood.max() - 4.218 / 2]
    assert found.estimate == sizes[likelihood.argmax()]
    assert (found.low, found.high) == pytest.approx((plausible[0], plausible[-1]), abs=1)
    assert population_size([0, 1, 2], [False] * 3) is None
    with pytest.raises(InvalidData, match="no member is known"):
        population_size([0], [True])


@pytest.mark.parametrize("draws", [100, 400, 5000])
def test_the_size_from_repeats_holds(draws):
    rng, held = np.random.default_rng(draws), []
    for _ in range(200):
        repeat = np.ones(draws, bool)
        repeat[np.unique(rng.integers(1000, size=draws), return_index=True)[1]] = False
        found = population_size(np.cumsum(~repeat) - ~repeat, repeat)
        held.append(found is None or holds(found, 1000))
    assert np.mean(held) >= 0.93


@pytest.mark.parametrize("drawn", [100, 250, 450, 490, 499])
@pytest.mark.parametrize("targets", [3, 50, 250])
def test_a_share_of_a_finite_graph_holds_by_the_hypergeometric_law(drawn, targets):
    design, hits = (
        Census(UniformDraws(np.ones(drawn, int), 500), drawn, 500),
        np.arange(min(targets, drawn) + 1),
    )
    found = [design.shares(1 * (np.arange(drawn) < each), 2)[1] for each in hits]
    held = [each.low - 1e-12 <= targets / 500 <= each.high + 1e-12 for each in found]
    assert hypergeom.pmf(hits, 500, targets, drawn) @ held >= 0.95
    assert max(each.high - each.low for each in found) < 2.2 * np.sqrt(1 / drawn - 1 / 500) + 0.006


VALUES = {
    "years": lambda rng, size: 2025 - rng.geometric(0.1, size),
    "signed": lambda rng, size: rng.normal(-3, 1e-3, size),
    "heavy": lambda rng, size: rng.lognormal(0, 1.5, size),
    "debts": lambda rng, size: -rng.lognormal(0, 1.5, size),
}


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("drawn", [100, 1900])
def test_a_mean_holds_and_is_tight_wherever_its_values_lie(kind, drawn):
    rng = np.random.default_rng(0)
    values, design = VALUES[kind](rng, 2000), UniformDraws(np.ones(drawn, int), 2000)
    found = [design.mean(rng.permutation(values)[:drawn]) for _ in range(300)]
    assert np.mean([holds(each, values.mean()) for each in found]) >= 0.92
    error = values.std() * np.sqrt(1 / drawn - 1 / 2000)
    assert np.median([each.high - each.low for each in found]) < 2 * 3.92 * error


def test_a_product_adds_relative_errors_in_quadrature():
    product = Interval(10, 10 / np.e**3, 10 * np.e**3).times(Interval(2, 0, 2 * np.e**4))
    assert (product.estimate, product.low, product.high) == pytest.approx((20, 0, 20 * np.e**5))


def test_a_known_mean_degree_is_unbiased_and_a_wrong_one_is_noticed():
    rng, degrees, theta = np.random.default_rng(0), np.array([1, 4, 30]), np.array([0.6, 0.3, 0.1])
    mean, stepped = theta @ degrees, theta * (1 + degrees) / (theta @ (1 + degrees))

    def design(steps, mean_degree):
        labels = np.r_[rng.choice(3, 2, p=theta), rng.choice(3, steps, p=stepped)]
        walk = Walk.of(degrees[labels], np.arange(len(labels)) < 2, 1)
        return Jackknife(walk, "known_mean", mean_degree=mean_degree), labels

    short = [np.bincount(labels, each.weights, 3) for each, labels in (design(4, mean) for _ in range(1500))]
    assert np.mean(short, axis=0) == pytest.approx(theta, abs=0.03)
    assert [design(3000, each)[0].contradicted for each in (mean / 2, mean, 2 * mean)] == [True, False, True]
