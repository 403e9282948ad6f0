"""Draw a comparison: the yield curves, and each learner's share of a bandit's pulls."""

from textwrap import shorten

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from harvest.simulation.comparison import Comparison, mean_and_margin
from harvest.simulation.runs import Run

MOST_CURVES = 10
MOST_SHARE_PANELS = 3
SHARE_BINS = 30


def figure(comparison: Comparison, title: str) -> Figure:
    """The best strategies' curves, above the pull shares of the first few that have several learners."""
    summaries = comparison.summaries()
    best = sorted(summaries, key=lambda summary: summary.regret)[:MOST_CURVES]
    # A lone learner leaves its first picks to MOD, which does not make it a mix.
    mixed = [
        each
        for each in summaries
        if len(each.pull_shares.keys() - {"page"}) > 1 and each.strategy not in each.pull_shares
    ]
    mixed = mixed[:MOST_SHARE_PANELS]
    heights = [4.5] + [1.9] * len(mixed)
    drawing = Figure(figsize=(9, sum(heights)), layout="constrained")
    panels = drawing.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    panels[0].set_title(title, loc="left", parse_math=False)
    _yield_curves(panels[0], comparison, [summary.strategy for summary in best])
    learners = list(dict.fromkeys(learner for summary in mixed for learner in summary.pull_shares))
    for panel, summary in zip(panels[1:], mixed, strict=True):
        _pull_shares(panel, comparison.runs[summary.strategy], learners)
        panel.set_title(f"Share of pulls: {_label(summary.strategy)}", loc="left", fontsize="medium")
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0)
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    panels[-1].set_xlabel("Queries")
    return drawing


def _yield_curves(panel: Axes, comparison: Comparison, strategies: list[str]) -> None:
    for strategy in strategies:
        mean, margin = mean_and_margin(comparison.curves(strategy))
        (line,) = panel.plot(mean, label=_label(strategy))
        queries = np.arange(len(mean))
        low, high = np.clip([mean - margin, mean + margin], 0, queries)
        panel.fill_between(queries, low, high, fc=line.get_color(), alpha=0.18)
    panel.set_ylabel("Targets found (mean and 95% interval)")
    panel.set_ylim(bottom=0)
    panel.grid(alpha=0.25)


def _pull_shares(panel: Axes, runs: list[Run], learners: list[str]) -> None:
    pulls = np.array(
        [
            (learners.index(name), step)
            for run in runs
            for step, name in enumerate(run.learners)
            if name != "seed"
        ]
    )
    first, last = pulls[:, 1].min(), pulls[:, 1].max() + 1
    edges = np.unique(np.linspace(first, last, SHARE_BINS + 1).astype(int))
    counts = np.histogram2d(pulls[:, 0], pulls[:, 1], (np.arange(len(learners) + 1), edges))[0]
    shares = counts / counts.sum(axis=0).clip(1)
    for place, (share, top) in enumerate(zip(shares, shares.cumsum(axis=0), strict=True)):
        if share.any():
            panel.stairs(
                top, edges, baseline=top - share, fill=True, color=f"C{place}", label=learners[place]
            )
    panel.set_ylim(0, 1)
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def _label(strategy: str) -> str:
    return shorten(strategy.replace("+", " + "), 64, placeholder=" ...").replace("$", r"\$")
