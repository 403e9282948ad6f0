"""Set sizes under thinning: accuracy against EM, coverage of the intervals, and speed.

    python -m benchmarks.estimation [--runs 100] [--figure FILE] [PART ...]

The parts are accuracy, means, spikes, coverage, speed and samples.
It exits with status 1 if a target is missed. Only Enron has targets, and no other graph was used in tuning.
"""

import argparse
import os
import sys
import time
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from estimation import estimate_set_sizes
from estimation.intervals import size_bins
from estimation.thinning import bounds, em
from estimation.thinning.fitting import fit_default
from estimation.thinning.grid import Grid
from estimation.thinning.model import Sample, visibility

GRAPHS = ("enron", "wiki-vote", "slashdot")
RATES = (0.1, 0.25, 0.5, 0.9)
SETS = 10_000
HEAD_TARGETS = dict(zip(RATES, (0.25, 0.20, 0.135, 0.065), strict=True))
MEAN_TARGETS = dict(zip(RATES, (0.08, 0.05, 0.04, 0.04), strict=True))
TAIL_TARGET = 0.48

missed = []


def expect(holds, target):
    if not holds:
        missed.append(target)


def finish():
    sys.exit("Missed: " + "; ".join(missed) if missed else 0)


def table(*columns):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


@cache
def edges_of(graph):
    path = Path(os.environ.get("HARVEST_DATA", "../shared"), "graphs", graph, "edges.csv.gz")
    return np.loadtxt(path, delimiter=",", skiprows=1, dtype=int)


def in_degrees(graph):
    counts = np.bincount(np.bincount(edges_of(graph)[:, 1]))[1:]
    return counts / counts.sum()


def with_spike(theta, size):
    return 0.8 * theta + 0.2 * (np.arange(1, len(theta) + 1) == size)


def draw(theta, p, run, sets=SETS):
    """Sets are drawn and thinned until `sets` of them show something."""
    rng, size = np.random.default_rng([run, sets, round(p * 100)]), np.arange(1, len(theta) + 1)
    drawn = rng.choice(size, int(1.2 * sets / (theta @ visibility(size, p))), p=theta)
    shown = rng.binomial(drawn, p)
    return Sample.of(shown[shown > 0][:sets], p)


def spline(sample):
    return fit_default(sample).fit


def em_1000(sample):
    return em.fit_em(sample, seed=int(sample.shown @ sample.counts))


def em_100(sample):
    """Stopped early, from a uniform start."""
    grid = Grid.of(sample, em.SINGLY)
    return em.run(grid, grid.last - grid.first + 1.0, 100)


ESTIMATORS = {"Default": spline, "EM, 1,000 steps": em_1000, "EM, 100 steps": em_100}


def padded(theta, length):
    return np.pad(theta, (0, max(length - len(theta), 0)))[:length]


def head_and_tail(estimates, theta):
    """NRMSE, averaged over the occupied sizes to 10, and over those beyond."""
    misses = np.array([padded(estimate, len(theta)) for estimate in estimates]) - theta
    occupied = np.flatnonzero(theta)
    nrmse = np.sqrt((misses**2).mean(axis=0))[occupied] / theta[occupied]
    return nrmse[occupied < 10].mean(), nrmse[occupied >= 10].mean()


def errors(estimator, theta, p, runs, sets=SETS):
    return head_and_tail([estimator(draw(theta, p, run, sets)).theta() for run in range(runs)], theta)


def accuracy(options):
    table("Graph", "p", *(f"{name}: head / tail" for name in ESTIMATORS))
    for graph in GRAPHS:
        for p in RATES:
            found = [errors(each, in_degrees(graph), p, options.runs) for each in ESTIMATORS.values()]
            row(graph, p, *("{:.3f} / {:.2f}".format(*each) for each in found))
            if graph == "enron":
                (head, tail), (em_head, em_tail), _ = found
                expect(head <= HEAD_TARGETS[p], f"head at p = {p}")
                expect(tail <= TAIL_TARGET, f"tail at p = {p}")
                expect(p > 0.5 or 3 * head <= em_head, f"head against EM at p = {p}")
                expect(2 * tail <= em_tail, f"tail against EM at p = {p}")


def means(options):
    """The served mean against the fit's own, and against the same formula on EM's count of unseen sets."""
    table("Distribution", "p", "Served: error / bias", "The fit's own mean", "Served, from 100 steps of EM")
    wide = np.arange(1, 100_001) ** -1.8
    for name, theta in (
        {graph: in_degrees(graph) for graph in GRAPHS} | {"power law": wide / wide.sum()}
    ).items():
        for p in (0.1, 0.5, 0.9) if name != "enron" else RATES:
            found = []
            for run in range(options.runs):
                sample = draw(theta, p, run)
                fits = spline(sample), em_100(sample)
                unseen = [sample.unseen_sets(fit.mass @ visibility(fit.sizes, p)) for fit in fits]
                served, by_em = sample.elements / (sample.sets + np.array(unseen))
                found.append([served, fits[0].mass @ fits[0].sizes, by_em])
            misses = np.array(found) / (theta @ np.arange(1, len(theta) + 1)) - 1
            error = np.sqrt((misses**2).mean(axis=0))
            row(
                name,
                p,
                *(f"{each:.3f} / {bias:+.1%}" for each, bias in zip(error, misses.mean(axis=0), strict=True)),
            )
            expect(name != "enron" or error[0] <= MEAN_TARGETS[p], f"mean at p = {p}")


def spikes(options):
    table("20% of sets at size", "p", *(f"{name}: largest gap in the CDF" for name in ESTIMATORS))
    for size, p in ((5, 0.9), (20, 0.9), (200, 0.9), (5, 0.5), (20, 0.5), (20, 0.25)):
        theta, gaps = with_spike(in_degrees("enron"), size), []
        for estimator in ESTIMATORS.values():
            fits = (estimator(draw(theta, p, run)) for run in range(max(options.runs // 5, 1)))
            gaps.append(np.mean([abs(np.cumsum(padded(f.theta(), len(theta)) - theta)).max() for f in fits]))
        row(size, p, *(f"{gap:.3f}" for gap in gaps))
        expect(p < 0.9 or gaps[0] <= gaps[1], f"spike at size {size}")


def coverage(options):
    table("Distribution", "p", "Runs in which all bounds held", "Model intervals that held", "Mean's bounds")
    truths = {graph: in_degrees(graph) for graph in GRAPHS}
    for name, theta in (truths | {"enron, spike at 20": with_spike(truths["enron"], 20)}).items():
        mean = theta @ np.arange(1, len(theta) + 1)
        for p in (0.1, 0.25, 0.9):
            held, modelled, spans = [], [], []
            for run in range(options.runs):
                sample = draw(theta, p, run)
                found = estimate_set_sizes(sample.shown, p, sample.counts)
                true = [*np.add.reduceat(padded(theta, found.edges[-1] - 1), found.edges[:-1] - 1), mean]
                pairs = list(zip([*found.shares, found.mean], true, strict=True))
                held.append(all(each.low <= value <= each.high for each, value in pairs))
                modelled += [each.model[0] <= value <= each.model[1] for each, value in pairs if each.model]
                spans.append((found.mean.low / mean - 1, found.mean.high / mean - 1))
            span = "{:+.0%} to {:+.0%}".format(*np.mean(spans, axis=0))
            row(name, p, f"{np.mean(held):.0%}", f"{np.mean(modelled):.0%}", span)
            expect(np.mean(held) >= 0.95, f"coverage of {name} at p = {p}")


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def seconds_to_converge(sample):
    """EM's time up to the point from which twice the steps add under 0.1 to the log-likelihood."""
    start = time.process_time()
    grid = Grid.of(sample, em.SINGLY)
    for _, gain in islice(em.doublings(grid, em.dirichlet_start(grid, 0)), 18):
        if gain < 0.1:
            break
        spent = time.process_time() - start
    return spent


def speed(options):
    table("Data", "p", "Fit", "Bounds", "EM to convergence", "EM / fit", "EM / (fit + bounds)")
    wide = np.arange(1, 100_001) ** -1.7
    cases = [("enron", in_degrees("enron"), p) for p in RATES]
    for name, theta, p in [*cases, ("power law to 100,000", wide / wide.sum(), 0.25)]:
        samples = [draw(theta, p, run) for run in range(3)]
        fit = np.mean([seconds(spline, each) for each in samples])
        extent = np.mean([seconds(bounds.extent, each, size_bins(1, each.largest)) for each in samples])
        slow = np.mean([seconds_to_converge(each) for each in samples])
        times = (f"{each:.3f} s" for each in (fit, extent, slow))
        row(name, p, *times, f"{slow / fit:.0f}", f"{slow / (fit + extent):.0f}")
        expect(fit <= (0.2 if name == "enron" else 1) and extent <= 0.5, f"time on {name} at p = {p}")
        expect(10 * fit <= slow, f"speed against EM on {name} at p = {p}")


def samples(options):
    """The paper's finding: more sets help at p = 0.9, and hardly at p = 0.25."""
    counts = (5_000, 10_000, 20_000, 50_000, 100_000)
    table("p", "Head error of", *(f"{sets:,} sets" for sets in counts))
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for panel, p in zip(figure.subplots(1, 2, sharey=True), (0.25, 0.9), strict=True):
        for name in ("EM, 1,000 steps", "Default"):
            runs = max(options.runs // 3, 1)
            heads = [errors(ESTIMATORS[name], in_degrees("enron"), p, runs, sets)[0] for sets in counts]
            row(p, name, *(f"{head:.3f}" for head in heads))
            (line,) = panel.loglog(counts, heads, "o-", label=name)
            panel.loglog(counts, heads[0] * np.sqrt(counts[0] / np.array(counts)), ":", c=line.get_color())
        panel.plot([], [], ":", c="0.3", label="If it fell as $1/\\sqrt{N}$")
        panel.set(title=f"p = {p}", xlabel="Observed sets, N")
        panel.set_xticks(counts, [f"{sets:,}" for sets in counts])
        panel.set_yticks(ticks := [0.02, 0.05, 0.1, 0.2, 0.5, 1], map(str, ticks))
        panel.minorticks_off()
        panel.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Relative error of sizes 1 to 10")
    figure.axes[1].legend(frameon=False)
    if options.figure:
        figure.savefig(options.figure, dpi=110)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, means, spikes, coverage, speed, samples)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--figure", type=Path)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.parts:
            parts[name](arguments)
    finish()
