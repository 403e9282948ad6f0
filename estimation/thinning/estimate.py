"""From thinned counts to the distribution of true sizes, with intervals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from estimation.arrays import Floats, Ints
from estimation.errors import InvalidData
from estimation.intervals import FEW_DRAWS, Interval, Trust, average, bin_of, shares, size_bins
from estimation.thinning import bounds
from estimation.thinning.em import fit_em
from estimation.thinning.fitting import ChosenFit, fit_default
from estimation.thinning.grid import SizeFit
from estimation.thinning.model import Sample, visibility
from estimation.thinning.planning import RATES, plan
from estimation.thinning.tails import Tail
from estimation.thinning.verdict import PLANNED_ERROR, Verdict

Method = Literal["spline", "em"]

MAX_BOUNDED_SIZE = 200_000
"""A fit that reaches further than this gets no Cramér-Rao bounds, and so no plan."""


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
    observed_mean: Quantity
    """The mean true size of the sets that showed something."""
    unseen_sets: Quantity
    fit: SizeFit
    """The distribution of the non-empty sets, size by size."""
    spikes: tuple[int, ...] = ()
    poor_fit: bool = False
    """Whether the counts rejected every smooth fit, so that EM finished it."""
    contradicted: bool = False
    """Whether no distribution at all, thinned by p, gives such counts."""

    def trust(self, figure: Quantity) -> Trust:
        """Whether one of this estimate's figures is pinned down, and on what assumption."""
        if self.contradicted or self.sample.visible().sets < FEW_DRAWS:
            return "no"
        # A handful of unseen sets is as good as none.
        scale = self.sample.sets / 20 if figure is self.unseen_sets else 0
        if figure.is_narrow(scale):
            return "yes"
        smooth = figure.model and Interval(figure.estimate, *figure.model).is_narrow(scale)
        return "if_smooth" if smooth else "no"

    @property
    def is_bounded(self) -> bool:
        """Whether Cramér-Rao bounds can be had for the fit."""
        return not self.contradicted and self.sample.largest <= MAX_BOUNDED_SIZE

    @cached_property
    def verdict(self) -> Verdict:
        sample, planned = self.sample, None
        if self.is_bounded and sample.visible().sets >= FEW_DRAWS:
            # A lower rate than the sample's own is no remedy, so the time for those is saved.
            rates = [sample.p, *(rate for rate in RATES if rate > sample.p)]
            planned = plan(self.fit.theta(), PLANNED_ERROR, rates=rates)
        figures = {"the mean size": self.trust(self.mean)}
        if sample.p < 1:
            figures["the mean of the observed sets"] = self.trust(self.observed_mean)
        if sample.p < 1 and not sample.complete:
            figures["the number of unseen sets"] = self.trust(self.unseen_sets)
        ends = self.edges.tolist()
        bins = [(ends[j], ends[j + 1] - 1, self.trust(share)) for j, share in enumerate(self.shares)]
        return Verdict(sample, Tail.of_sample(sample), self.contradicted, figures, bins, planned)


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
    *binned, mean, observed = (Quantity(**vars(each)) for each in [*found, sample.observed_mean()])
    fit = SizeFit(seen.shown, seen.shown, seen.counts / seen.sets, seen.counts.astype(float))
    return SetSizes(
        sample, edges, binned, mean if unseen else observed, observed, Quantity(unseen, unseen, unseen), fit
    )


def _thinned(sample: Sample, method: Method) -> SetSizes:
    edges = size_bins(0 if sample.may_be_empty else 1, sample.largest)
    extent = bounds.extent(sample, edges)
    if extent is None and sample.complete and not sample.may_be_empty:
        # `total_sets` is often a count of all nodes, those without links included. The figures are then
        # right, but they would be as confident were it just too large.
        relaxed = _thinned(replace(sample, may_be_empty=True), method)
        if not relaxed.contradicted:
            return replace(relaxed, contradicted=True)
    contradicted, extent = extent is None, extent or bounds.unconstrained(sample, edges)

    # A count of the sets is the likeliest thing to be wrong, so a contradicted one is left out.
    used = sample.visible() if contradicted else sample
    choice, empty = _fit(used, method)
    fit = replace(choice.fit, spread=None) if contradicted else choice.fit
    bins = bin_of(fit.first, edges)
    binned = [
        _quantity(fit, (1 - empty) * (bins == place), limits, ceiling=1)
        for place, limits in enumerate(extent.shares)
    ]
    if sample.may_be_empty:
        binned[0] = Quantity.around(empty, *extent.shares[0])
    if empty:
        # The fit's covariance knows nothing of the doubt about how many sets are empty.
        binned = [replace(share, model=None) for share in binned]
    mean, observed, unseen = _with_total(used, extent) if used.complete else _without_total(used, fit, extent)
    if contradicted:
        observed, unseen = Quantity.around(observed.estimate, 1, extent.mean[1]), replace(unseen, low=0)
    return SetSizes(
        sample, edges, binned, mean, observed, unseen, fit, choice.spikes, choice.poor_fit, contradicted
    )


def _fit(sample: Sample, method: Method) -> tuple[ChosenFit, float]:
    """The distribution of the non-empty sets, and the share of empty ones."""

    def fit(data: Sample) -> ChosenFit:
        return fit_default(data) if method == "spline" else ChosenFit(fit_em(data))

    if sample.may_be_empty:
        # Sets count as empty only if those that were seen clearly imply too few others to make up the total.
        seen = sample.visible()
        choice = fit(seen)
        visible = _quantity(choice.fit, visibility(choice.fit.sizes, sample.p), (0, 1))
        if (visible.model[0] if visible.model else visible.estimate) > seen.sets / sample.sets:
            return choice, 1 - seen.sets / visible.estimate / sample.sets
    return fit(sample), 0.0


def _with_total(sample: Sample, extent: bounds.Extent) -> tuple[Quantity, Quantity, Quantity]:
    """The mean, the observed sets' mean and the unseen sets, when the last are counted."""
    unseen, smallest = int(sample.counts[0]), 0 if sample.may_be_empty else 1
    mean, observed = max(sample.elements / sample.sets, smallest), sample.observed_mean()
    # An unseen set is no smaller than the smallest size, and on average no larger than a seen one.
    most = (mean * sample.sets - smallest * unseen) / (sample.sets - unseen)
    return (
        Quantity.around(mean, *extent.mean),
        Quantity.around(min(max(observed.estimate, mean), most), observed.low, observed.high),
        Quantity(unseen, unseen, unseen),
    )


def _without_total(
    sample: Sample, fit: SizeFit, extent: bounds.Extent
) -> tuple[Quantity, Quantity, Quantity]:
    """The same three, when the unseen sets must come from the fit.

    The fit's own mean is not used: smoothing trims the few huge sets that decide a heavy tail's mean.
    """
    seen, observed = sample.sets, sample.observed_mean()
    visible = _quantity(fit, visibility(fit.sizes, sample.p), extent.visible, ceiling=1)
    count = sample.unseen_sets(visible.estimate)

    def limits(least_visible: float, most_visible: float) -> Floats:
        # The number seen is itself a binomial draw, whatever the share of visible sets.
        odds = np.maximum(1 / np.array([most_visible, max(least_visible, sample.p)]) - 1, 0)
        noise = 2.58 * np.sqrt(seen * odds * (1 + odds)) + 5 * odds
        return np.asarray(np.maximum(seen * odds + [-1, 1] * noise, 0))

    mean = Quantity.around(sample.elements / (seen + count), *extent.mean)
    unseen = Quantity.around(count, *limits(*extent.visible))
    if visible.model:
        smooth = Interval.around(count, *limits(*visible.model))
        unseen = replace(unseen, model=(smooth.low, smooth.high))
        mean = replace(mean, model=_model_interval(fit, fit.sizes, mean.estimate))
    return mean, Quantity(**vars(observed)), unseen


def _quantity(fit: SizeFit, values: Floats, limits: tuple[float, float], ceiling: float = np.inf) -> Quantity:
    """The mean of `values` under the fit."""
    estimate = min(float(fit.mass @ values), ceiling)
    return replace(Quantity.around(estimate, *limits), model=_model_interval(fit, values, estimate, ceiling))


def _model_interval(
    fit: SizeFit, values: Floats, estimate: float, ceiling: float = np.inf
) -> tuple[float, float] | None:
    """The delta method's interval for the mean of `values`, on the logarithm, about `estimate`."""
    if fit.spread is None or estimate == 0:
        return None
    factor = float(np.exp(min(1.96 * np.linalg.norm(values @ fit.spread / (fit.mass @ values)), 50)))
    return estimate / factor, min(estimate * factor, ceiling)
