import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, poisson

from estimation import InvalidData, estimate_set_sizes
from estimation.thinning.em import fit_em
from estimation.thinning.fitting import fit_default
from estimation.thinning.grid import kernel
from estimation.thinning.model import Sample
from tests.estimation.samples import holds, power_law, thinned, visible, with_spike

pytestmark = pytest.mark.filterwarnings("error")


def cdf_gap(fit, theta):
    found = fit.theta()
    length = max(len(found), len(theta))
    return abs(
        np.cumsum(np.pad(found, (0, length - len(found))) - np.pad(theta, (0, length - len(theta))))
    ).max()


def all_hold(found, theta, empty=0):
    shares = np.r_[empty, (1 - empty) * theta]
    true = [shares[first:after].sum() for first, after in zip(found.edges, found.edges[1:], strict=False)]
    return all(map(holds, found.shares, true)) and holds(found.mean, shares @ np.arange(len(shares)))


def test_the_grid_sums_binomials_exactly():
    starts, first, last = np.array([0, 1, 2, 50, 60, 300]), np.array([3, 170, 900]), np.array([3, 190, 1100])
    for column, a, b in zip(kernel(starts, first, last, 0.3).T, first, last, strict=True):
        chances = binom.pmf(np.arange(1101)[:, None], np.arange(a, b + 1), 0.3).mean(axis=1)
        assert column == pytest.approx(np.add.reduceat(chances, starts), abs=1e-12)


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_the_default_beats_em_on_a_smooth_distribution(p):
    sample = Sample.of(visible(thinned(power_law(), p, 30_000)), p)
    choice = fit_default(sample)
    assert not choice.spikes and not choice.poor_fit
    assert cdf_gap(choice.fit, power_law()) < min(0.06, cdf_gap(fit_em(sample), power_law()) + 0.002)


@pytest.mark.parametrize("size", [5, 20, 21, 250])
def test_a_spike_comes_out_as_well_as_em_has_it(size):
    theta = with_spike(power_law(), size)
    samples = [Sample.of(visible(thinned(theta, 0.9, seed=seed)), 0.9) for seed in range(3)]
    choices = list(map(fit_default, samples))
    assert {choice.spikes for choice in choices} == {(size,)}
    ours = np.mean([cdf_gap(choice.fit, theta) for choice in choices])
    assert ours <= np.mean([cdf_gap(fit_em(sample), theta) for sample in samples]) + 0.001


def test_a_hump_is_not_taken_for_spikes():
    theta = poisson.pmf(np.arange(200), 75)
    choice = fit_default(Sample.of(thinned(theta, 0.9), 0.9))
    assert not choice.spikes
    assert cdf_gap(choice.fit, theta) < 0.02


def test_em_finishes_what_no_spline_fits():
    comb = np.tile([0, 0, 0, 1.0], 12) / 12
    found = estimate_set_sizes(thinned(comb, 0.95, 50_000), 0.95)
    assert found.poor_fit and not found.contradicted
    assert cdf_gap(found.fit, comb) < 0.02
    assert all(share.model is None for share in found.shares)


@pytest.mark.parametrize("p", [0.05, 0.25, 0.9, 0.999])
@pytest.mark.parametrize("theta", [power_law(), with_spike(power_law(), 20), with_spike(power_law(), 161)])
def test_the_bounds_hold(theta, p):
    sizes = thinned(theta, p, 20_000)
    found = estimate_set_sizes(visible(sizes), p)
    assert all_hold(found, theta)
    assert holds(found.unseen_sets, (sizes == 0).sum())


def test_the_bounds_hold_and_are_tight_with_a_billion_sets():
    theta, size = with_spike(power_law(), 250), np.arange(1, 301)
    counts = np.random.default_rng(0).poisson(1e9 * binom.pmf(size[:, None], size, 0.9) @ theta)
    found = estimate_set_sizes(size, 0.9, counts)
    assert all_hold(found, theta)
    assert found.shares[0].high - found.shares[0].low < 0.001


def test_knowing_the_number_of_sets_pins_the_mean_down():
    sizes = thinned(power_law(), 0.1, 20_000)
    blind = estimate_set_sizes(visible(sizes), 0.1)
    known = estimate_set_sizes(visible(sizes), 0.1, total_sets=len(sizes))
    assert known.mean.estimate == pytest.approx(sizes.mean() / 0.1)
    assert known.mean.high - known.mean.low < (blind.mean.high - blind.mean.low) / 2
    assert known.unseen_sets.estimate == (sizes == 0).sum()
    assert known.edges[0] == 1 and all_hold(known, power_law())


def test_empty_sets_get_a_share_of_their_own():
    sizes = np.r_[thinned(power_law(), 0.8), np.zeros(10_000)]
    for found in estimate_set_sizes(sizes, 0.8), estimate_set_sizes(visible(sizes), 0.8, total_sets=20_000):
        assert found.edges[0] == 0
        assert found.shares[0].estimate == pytest.approx(0.5, abs=0.02)
        assert all_hold(found, power_law(), empty=0.5)


def test_a_total_too_large_for_sets_that_are_not_empty_is_a_contradiction():
    sizes = thinned(power_law(), 0.8)
    assert estimate_set_sizes(visible(sizes), 0.8, total_sets=10 * len(sizes)).contradicted
    assert not estimate_set_sizes(np.r_[sizes, np.zeros(9 * len(sizes))], 0.8).contradicted


def test_without_thinning_it_is_the_histogram():
    found = estimate_set_sizes([1, 2, 15], 1, [6, 3, 1])
    assert [share.estimate for share in found.shares] == [0.6, 0.3, *[0] * 8, 0.1]
    assert (found.mean.estimate, found.unseen_sets.high) == (2.7, 0)


def test_counts_that_thinning_cannot_give_are_flagged():
    found = estimate_set_sizes([5], 0.5, [10_000])
    assert found.contradicted
    assert {(share.low, share.high) for share in found.shares} == {(0, 1)}


@pytest.mark.parametrize("p", [0.3, 0.8])
@pytest.mark.parametrize("mistake", ["own total", "a few zeros"])
def test_a_contradicted_count_of_sets_gives_no_confident_figure(p, mistake):
    sizes = thinned(power_law(), p)
    seen = visible(sizes)
    if mistake == "own total":
        found = estimate_set_sizes(seen, p, total_sets=len(seen))
    else:
        found = estimate_set_sizes(np.r_[seen, 0, 0], p)
    assert not found.verdict.recoverable and found.verdict.plan is None
    assert str(found.verdict).startswith("The data contradict")
    for figure in (*found.shares, found.mean, found.observed_mean, found.unseen_sets):
        assert found.trust(figure) == "no" and figure.model is None
    assert all_hold(found, power_law()) and holds(found.unseen_sets, (sizes == 0).sum())


@pytest.mark.parametrize("method", ["spline", "em"])
def test_with_no_set_unseen_the_mean_is_that_of_the_scaled_sizes(method):
    sizes = np.r_[20000, 9000, 700, 2500, 350, 80, 40, 50, np.linspace(4, 100, 20).round()]
    found = estimate_set_sizes(sizes, 0.5, method=method)
    assert found.mean.estimate == pytest.approx(2411.43, abs=0.01) == found.observed_mean.estimate
    assert found.unseen_sets.estimate == 0


@pytest.mark.parametrize(("p", "error"), [(0.99, 0.002), (0.8, 0.01), (0.5, 0.03)])
def test_the_mean_follows_a_heavy_tail(p, error):
    rng = np.random.default_rng(0)
    true = np.minimum(rng.zipf(1.8, 20_000), 100_000)
    found = estimate_set_sizes(visible(rng.binomial(true, p)), p)
    assert found.mean.estimate == pytest.approx(true.mean(), rel=error)


def test_the_verdict_goes_figure_by_figure_and_holds_as_sets_are_added():
    rng, trusted = np.random.default_rng(0), []
    for sets in (500, 5000, 200_000):
        found = estimate_set_sizes(visible(rng.binomial(rng.geometric(1 / 6, sets), 0.5)), 0.5)
        verdict, best = found.verdict, found.verdict.plan.best
        assert verdict.recoverable and not verdict.tail.heavy
        assert f"{best.sets:,} sets at p = {best.p:g}" in str(verdict)
        shares = np.diff(1 - (5 / 6) ** (found.edges - 1))
        pairs = [*zip(found.shares, shares, strict=True), (found.mean, 6)]
        good = [(figure, truth) for figure, truth in pairs if found.trust(figure) != "no"]
        assert all(truth == pytest.approx(figure.estimate, rel=0.25) for figure, truth in good)
        trusted.append(len(good))
    assert 0 < trusted[0] < trusted[1] < trusted[2]
    assert found.trust(found.mean) == "yes" and found.trust(found.shares[0]) == "if_smooth"


def test_a_few_sets_approve_nothing():
    found = estimate_set_sizes([3], 0.9)
    assert not found.verdict.recoverable and "too few" in str(found.verdict)


@pytest.mark.parametrize(
    ("sizes", "p", "options", "cause"),
    [
        ([1], 0, {}, r"in \(0, 1\]"),
        ([1], 1.5, {}, r"in \(0, 1\]"),
        ([1], float("nan"), {}, r"in \(0, 1\]"),
        ([-1], 0.5, {}, "negative"),
        ([1.5], 0.5, {}, "whole"),
        ([1], 0.5, {"counts": [0.5]}, "whole"),
        ([1, 2], 0.5, {"counts": [1]}, "2 sizes but 1 counts"),
        ([float("inf")], 0.5, {}, "finite"),
        ([], 0.5, {}, "no data"),
        ([0, 0], 0.5, {}, "no data"),
        ([10**8], 0.5, {}, "past the limit"),
        ([1, 1], 0.5, {"total_sets": 1}, "total_sets"),
        ([1], 0.5, {"method": "magic"}, "spline or em"),
    ],
)
def test_bad_input_is_refused(sizes, p, options, cause):
    with pytest.raises(InvalidData, match=cause):
        estimate_set_sizes(sizes, p, **options)


@settings(max_examples=15)
@given(
    st.dictionaries(st.integers(0, 40), st.integers(1, 10**9), min_size=1, max_size=5).filter(any),
    st.sampled_from([0.01, 0.5, 0.99, 1 - 1e-12]),
)
def test_any_counts_give_finite_figures_that_agree(counts, p):
    found = estimate_set_sizes(list(counts), p, list(counts.values()))
    assert sum(share.estimate for share in found.shares) == pytest.approx(1)
    for each in (*found.shares, found.mean, found.unseen_sets):
        assert 0 <= each.low <= each.estimate <= each.high < np.inf
    mean, seen = found.mean.estimate, found.sample.visible().sets
    assert mean * (seen + found.unseen_sets.estimate) == pytest.approx(found.sample.elements)
    assert mean <= found.observed_mean.estimate * (1 + 1e-9) <= found.sample.elements / seen * (1 + 1e-6)
    assert str(found.verdict)
