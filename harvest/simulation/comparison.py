"""What paired runs say of their strategies: yields with confidence intervals, pull shares and regret."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from harvest.simulation.runs import Run

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class RunMean:
    """A mean over runs, with Student's 95% interval cut to what is possible. One run gives no interval."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: ArrayLike, least: float = -np.inf, most: float = np.inf) -> "RunMean":
        mean, half = map(float, mean_and_margin(values))
        if np.isnan(half):
            return cls(mean, None, None)
        return cls(mean, max(mean - half, least), min(mean + half, most))


@dataclass(frozen=True)
class StrategySummary:
    strategy: str
    found: RunMean
    difference: RunMean | None
    """From the first strategy, start by start."""
    regret: float
    found_by_run: list[int]
    queries: float
    """Below the budget where the frontier ran out."""
    cpu_ms_per_query: float
    pull_shares: dict[str, float]
    failures: dict[str, str]
    encoder_error: str | None


class Regret(NamedTuple):
    worst: float
    mean: float


@dataclass(frozen=True)
class Comparison:
    """Each strategy's runs, in the order of the starts."""

    budget: int
    runs: dict[str, list[Run]]

    def summaries(self) -> list[StrategySummary]:
        found = {name: np.array([run.found for run in runs]) for name, runs in self.runs.items()}
        first, best = next(iter(found)), max(counts.mean() for counts in found.values())
        most = self.budget
        summaries = []
        for name, runs in self.runs.items():
            queries = sum(len(run.hits) for run in runs)
            pulls = Counter(learner for run in runs for learner in run.learners if learner != "seed")
            summaries.append(
                StrategySummary(
                    strategy=name,
                    found=RunMean.of(found[name], 0, most),
                    difference=None if name == first else RunMean.of(found[name] - found[first], -most, most),
                    regret=float(1 - found[name].mean() / best) if best else 0.0,
                    found_by_run=found[name].tolist(),
                    queries=queries / len(runs),
                    cpu_ms_per_query=1000 * sum(run.cpu_seconds for run in runs) / queries,
                    pull_shares={learner: count / pulls.total() for learner, count in pulls.most_common()},
                    failures={learner: error for run in runs for learner, error in run.failures.items()},
                    encoder_error=next(filter(None, (run.encoder_error for run in runs)), None),
                )
            )
        return summaries

    def curves(self, strategy: str) -> NDArray[np.int64]:
        """Each run's targets found after 0, 1, 2, ... queries. A run that ended early stays level."""
        longest = max(len(run.hits) for runs in self.runs.values() for run in runs)
        return np.cumsum(
            [np.pad(run.hits, (1, longest - len(run.hits))) for run in self.runs[strategy]], axis=1
        )


def regret(comparisons: Sequence[Comparison]) -> dict[str, Regret]:
    """Each strategy's regret over several tasks, the least worst first.

    On one task, regret is 1 - found / found by that task's best strategy (Murai et al., on D3TS).
    """
    regrets: dict[str, list[float]] = {}
    for comparison in comparisons:
        for summary in comparison.summaries():
            regrets.setdefault(summary.strategy, []).append(summary.regret)
    overall = {name: Regret(max(each), sum(each) / len(each)) for name, each in regrets.items()}
    return dict(sorted(overall.items(), key=lambda item: item[1]))


def mean_and_margin(values: ArrayLike) -> tuple[Floats, Floats]:
    """Down the first axis: the mean, and half the width of its 95% interval (NaN for one value)."""
    samples = np.asarray(values, float)
    count, mean = len(samples), samples.mean(axis=0)
    if count < 2:
        return mean, mean * np.nan
    return mean, stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count)
