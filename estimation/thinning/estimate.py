"""From thinned counts to the distribution of true sizes, with intervals."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from estimation.arrays import Floats, Ints
from estimation.errors import InvalidData
from estimation.intervals import Interval, average, bin_of, shares, size_bins
from estimation.thinning import bounds
from estimation.thinning.em import fit_em
from estimation.thinning.fitting import Choice, fit_default
from estimation.thinning.grid import Fit
from estimation.thinning.model import Sample, visibility
from estimation.thinning.verdict import Verdict, judge_sample

Method = Literal["spline", "em"]


@dataclass(frozen=True)
class Quantity(Interval):
    """`low` and `high` assume nothing of the distribution's shape. `model` assumes that it is smooth."""

    model: tuple[float, float] | None = None


@dataclass(frozen=True)
class SetSizes:
    sample: Sample
    edges: Ints
    """Bin j holds the sizes from `edges[j]` to `edges[j + 1] - 1`."""
    shares: list[Quantity]
    mean: Quantity
    unseen_sets: Interval
    verdict: Verdict
    fit: Fit
    """The distribution of the non-empty sets, size by size."""
    spikes: tuple[int, ...] = ()
    poor_fit: bool = False
    """Whether the counts rejected every smooth fit, so that EM finished it."""
    contradicted: bool = False
    """Whether no distribution at all, thinned by p, gives such counts."""


def estimate_set_sizes(
    sizes: ArrayLike,
    p: float,
    counts: ArrayLike | None = None,
    *,
    total_sets: int | None = None,
    method: Method = "spline",
) -> SetSizes:
    """The true sizes of sets that showed `sizes` elements, each element having been seen with probability p.

    With `counts`, `sizes[j]` stands for `counts[j]` sets. `total_sets` is the number of non-empty sets, seen
    or not. Listing the unseen sets as zeros does the same, and also allows that some of them are empty.
    """
    if method not in ("spline", "em"):
        raise InvalidData(f"method must be spline or em, not {method!r}")
    sample = Sample.of(sizes, p, counts, total_sets)
    return _unthinned(sample) if p == 1 else _thinned(sample, method)


def _unthinned(sample: Sample) -> SetSizes:
    seen = sample.visible()
    unseen = sample.sets - seen.sets
    edges = size_bins(0 if unseen else 1, sample.largest)
    listed = sample if unseen else seen
    found = [*shares(listed.tally(edges[:-1]), sample.sets), average(sample.shown, sample.counts)]
    *binned, mean = (Quantity(each.estimate, each.low, each.high) for each in found)
    if not unseen:
        mean = replace(mean, low=max(mean.low, 1.0))
    fit = Fit(seen.shown, seen.shown, seen.counts / seen.sets, seen.counts.astype(float))
    return SetSizes(sample, edges, binned, mean, Interval(unseen, unseen, unseen), judge_sample(sample), fit)


def _thinned(sample: Sample, method: Method) -> SetSizes:
    edges = size_bins(0 if sample.may_be_empty else 1, sample.largest)
    extent = bounds.extent(sample, edges)
    if extent is None and sample.complete and not sample.may_be_empty:
        # `total_sets` is often a count of all nodes, those without links included.
        relaxed = _thinned(replace(sample, may_be_empty=True), method)
        if not relaxed.contradicted:
            return relaxed
    contradicted, extent = extent is None, extent or bounds.unconstrained(sample, edges)

    choice, empty = _fit(sample, method)
    fit = choice.fit
    bins = bin_of(fit.first, edges)
    binned = [
        _quantity(fit, (1 - empty) * (bins == place), limits, ceiling=1)
        for place, limits in enumerate(extent.shares)
    ]
    mean = _quantity(fit, (1 - empty) * fit.sizes, extent.mean)
    if sample.may_be_empty:
        binned[0] = Quantity.around(empty, *extent.shares[0])
    if sample.complete:
        mean = Quantity.around(
            float(np.average(sample.shown, weights=sample.counts)) / sample.p, *extent.mean
        )
    if empty:
        # The fit's covariance knows nothing of the doubt about how many sets are empty.
        binned = [replace(share, model=None) for share in binned]
    unseen, verdict = _unseen(sample, fit, extent.visible), judge_sample(sample)
    return SetSizes(
        sample, edges, binned, mean, unseen, verdict, fit, choice.spikes, choice.poor_fit, contradicted
    )


def _fit(sample: Sample, method: Method) -> tuple[Choice, float]:
    """The distribution of the non-empty sets, and the share of empty ones."""

    def fit(data: Sample) -> Choice:
        return fit_default(data) if method == "spline" else Choice(fit_em(data))

    if sample.may_be_empty:
        # Sets count as empty only if those that were seen clearly imply too few others to make up the total.
        seen = sample.visible()
        choice = fit(seen)
        visible = _quantity(choice.fit, visibility(choice.fit.sizes, sample.p), (0, 1))
        if (visible.model[0] if visible.model else visible.estimate) > seen.sets / sample.sets:
            return choice, 1 - seen.sets / visible.estimate / sample.sets
    return fit(sample), 0.0


def _quantity(fit: Fit, values: Floats, limits: tuple[float, float], ceiling: float = np.inf) -> Quantity:
    """The mean of `values` under the fit. Its model interval is the delta method's, on the logarithm."""
    estimate = min(float(fit.mass @ values), ceiling)
    quantity = Quantity.around(estimate, *limits)
    if fit.spread is None or estimate == 0:
        return quantity
    factor = float(np.exp(min(1.96 * np.linalg.norm(values @ fit.spread / estimate), 50)))
    return replace(quantity, model=(estimate / factor, min(estimate * factor, ceiling)))


def _unseen(sample: Sample, fit: Fit, visible: tuple[float, float]) -> Interval:
    if sample.complete:
        return Interval.around(*[sample.counts[0]] * 3)
    share = min(float(fit.mass @ visibility(fit.sizes, sample.p)), 1)
    # The number seen is itself a binomial draw, whatever the share of visible sets.
    odds = np.maximum(1 / np.array([share, visible[1], visible[0]]) - 1, 0)
    noise = 2.58 * np.sqrt(sample.sets * odds * (1 + odds)) + 5 * odds
    return Interval.around(*np.maximum(sample.sets * odds + [0, -1, 1] * noise, 0))
