"""Which figures of an estimate can be trusted, and what sample the others would take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from estimation.intervals import FEW_DRAWS, TOLERANCE, Trust
from estimation.thinning.model import Sample
from estimation.thinning.planning import RatePlan
from estimation.thinning.tails import Tail

PLANNED_ERROR = 0.1
"""The relative standard error at which an interval comes within the tolerance."""

_HEADINGS: dict[Trust, str] = {
    "yes": f"Good to within {TOLERANCE:.0%}",
    "if_smooth": f"Good to within {TOLERANCE:.0%} if the distribution is smooth",
    "no": "Not pinned down, so rely on the intervals",
}


@dataclass(frozen=True)
class Verdict:
    """`str` gives it in words."""

    sample: Sample
    tail: Tail
    contradicted: bool
    figures: dict[str, Trust]
    """The summary figures, by name."""
    bins: list[tuple[int, int, Trust]]
    """The first size, the last size and the trust of each share."""
    plan: RatePlan | None
    """For `PLANNED_ERROR`, were the estimate the truth. None if the sample supports no plan."""

    @property
    def threshold(self) -> float:
        return self.tail.threshold

    @property
    def recoverable(self) -> bool:
        """Whether the counts fit the sampling, pin some figure down, and put p above the threshold."""
        trusts = {*self.figures.values(), *(trust for *_, trust in self.bins)}
        return self.sample.p == 1 or (trusts != {"no"} and self.sample.p > self.threshold)

    def __str__(self) -> str:
        return " ".join(self._contradiction() if self.contradicted else self._sentences())

    def _contradiction(self) -> Iterator[str]:
        sample = self.sample
        yield (
            f"The data contradict the declared sampling: no distribution gives these counts when thinned by "
            f"p = {sample.p:g}, so no figure here can be trusted."
        )
        if sample.complete:
            yield (
                f"Of {sample.sets:,} sets, {sample.counts[0]:,} are said to have shown nothing: that must be "
                "all such sets. If their number is unknown, give neither a total nor sizes of 0."
            )
        yield "Check p, and that elements were sampled independently."

    def _sentences(self) -> Iterator[str]:
        if self.sample.visible().sets < FEW_DRAWS:
            yield f"Fewer than {FEW_DRAWS} sets showed anything: too few to speak for any other sets."
            return
        for trust, heading in _HEADINGS.items():
            named = [name for name, own in self.figures.items() if own == trust]
            named += _shares([(first, last, own == trust) for first, last, own in self.bins])
            if named:
                yield f"{heading}: {'; '.join(named)}."
        yield self.tail.describe(self.sample.p)
        if self.plan and (best := self.plan.best):
            wanted = ["the mean", *_shares([(size, size, size in self.plan.sizes) for size in range(1, 11)])]
            yield (
                f"Without assuming smoothness, a standard error of {PLANNED_ERROR:.0%} on "
                f"{' and '.join(wanted)} takes {best.sets:,} sets at p = {best.p:g}."
            )
            (own,) = (option for option in self.plan.options if option.p == self.sample.p)
            if own is not best:
                needed = f"{own.sets:,}" if own.sets else "more than 10^12"
                yield f"At p = {own.p:g} it takes {needed}."


def _shares(bins: Sequence[tuple[int, int, bool]]) -> list[str]:
    """A name for the chosen bins, if there are any, with neighbours joined: `sizes 1, 3 to 20`."""
    runs = [list(run) for chosen, run in groupby(bins, key=lambda each: each[2]) if chosen]
    ends = [(run[0][0], run[-1][1]) for run in runs]
    sizes = ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in ends)
    return (
        [f"the share of size {sizes}" if sizes.isdigit() else f"the shares of sizes {sizes}"] if ends else []
    )
