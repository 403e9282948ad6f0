"""Draw an estimated distribution of sizes on logarithmic axes."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from harvest.estimates.wire import SetSizeEstimate


def figure(estimate: SetSizeEstimate, observed: Mapping[int, int]) -> Figure:
    """A bin's share is spread over its sizes, so that a power law is a straight line."""
    bins = [row for row in estimate.distribution if row.size_from > 0]
    edges = np.array([row.size_from for row in bins] + [bins[-1].size_to + 1]) - 0.5
    share, low, high = np.array([[row.probability, row.low, row.high] for row in bins]).T / np.diff(edges)
    sets = np.array(list(observed.values()), float)
    seen = np.histogram(list(observed), edges, weights=sets)[0] / sets.sum() / np.diff(edges)
    # A logarithmic axis has no zero, so a band that reaches it runs off the bottom.
    floor = min(high.min(), seen[seen > 0].min()) / 30

    drawing = Figure(figsize=(7, 4.5), layout="constrained")
    panel = drawing.subplots()
    panel.stairs(high, edges, baseline=np.maximum(low, floor / 2), fill=True, alpha=0.2, label="95% bounds")
    middles = np.sqrt((edges[:-1] + 0.5) * (edges[1:] - 0.5))
    panel.plot(middles, np.maximum(share, floor / 2), "o-", color="C0", markersize=4, label="Estimate")
    panel.plot(middles[seen > 0], seen[seen > 0], "x", color="0.35", markersize=5, label="As observed")
    panel.set(xscale="log", yscale="log", xlabel="Size", ylabel="Share of sets, per size")
    panel.set(xlim=(0.8, edges[-1]), ylim=(floor, 1.3))
    caveat = "" if estimate.recoverable else " (rely on the band)"
    if estimate.contradicted:
        caveat = " (the data contradict this)"
    panel.set_title(f"{estimate.observed_sets:,} sets seen at p = {estimate.p:g}{caveat}", loc="left")
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
    panel.legend(frameon=False)
    return drawing
