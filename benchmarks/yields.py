"""Targets found by the default strategy on real graphs, beside the baselines. It prints Markdown tables."""

import argparse

import numpy as np
from matplotlib.figure import Figure

from benchmarks.poor_hints import real_on_some, useless, useless_on_some
from benchmarks.tasks import graph, runs, table, tasks
from harvest.simulation.comparison import mean_and_margin

STARTS = 10
PARTS = ["hinted", "held_out", "workers", "poor_hints"]

# Classes that played no part in choosing the default's parameters: graph, class, budget.
HELD_OUT = [
    ("citeseer-nips", "vldb", 1000),
    ("citeseer-nips", "ijcai", 1000),
    ("dbpedia-places", "City", 700),
    ("cora-full", "0", 900),
    ("cora-full", "27", 700),
    ("facebook-pages", "company", 1000),
    ("as-internet", "26", 500),
    ("flickr-attr", "3", 500),
    ("ppi", "47", 200),
    ("actor", "2", 500),
]


def found(results):
    return np.mean([run.found for run in results])


def curve(results):
    """The mean yield curve and its margin. Runs from one start are not independent, so they count as one."""
    yields = np.array([np.cumsum(run.hits) for run in results])
    return mean_and_margin(yields.reshape(-1, STARTS, yields.shape[1]).mean(axis=0))


def with_margin(results):
    mean, margin = curve(results)
    return f"{mean[-1]:.1f} ± {margin[-1]:.1f}"


def plot(curves, file):
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    for panel, (name, strategies) in zip(figure.subplots(2, 4).flat, curves.items(), strict=True):
        for strategy, results in strategies.items():
            mean, margin = curve(results)
            panel.plot(mean, label=strategy)
            panel.fill_between(range(len(mean)), mean - margin, mean + margin, alpha=0.18)
        panel.set_title(name, loc="left")
        panel.spines[["top", "right"]].set_visible(False)
    fullest = max(figure.axes, key=lambda panel: len(panel.lines))
    figure.legend(handles=fullest.lines, loc="outside upper center", ncols=5, frameon=False)
    figure.supxlabel("Queries")
    figure.supylabel("Targets found")
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--repeats", type=int, default=3, help="runs of the default from each start")
    parser.add_argument("--plot", help="a file for the yield curves")
    options = parser.parse_args()
    repeats, blind, hinted = options.repeats, tasks("blind"), tasks("hinted")
    curves = {task["graph"]: {"default": runs(task, repeats=repeats)} for task in blind}

    def blind_row(task):
        results, frozen = curves[task["graph"]], task["found"]
        if options.plot:
            results |= {strategy: runs(task, strategy) for strategy in ("paper", "mod", "bfs")}
        baselines = frozen["mod"], task["peer"]["found"], frozen["d3ts"]
        default = results["default"]
        return (
            task["graph"],
            task["budget"],
            *baselines,
            with_margin(default),
            found(default) / frozen["d3ts"],
        )

    def hinted_row(task):
        results, baseline = runs(task, repeats=repeats, hints=True), task["found"]["hints_only"]
        curves.get(task["graph"], {})["default, with hints"] = results
        return task["graph"], task["budget"], baseline, with_margin(results), found(results) / baseline

    def held_out_row(name, target, budget):
        task = {
            "graph": name,
            "target": target,
            "budget": budget,
            "starts": graph(name, target).draw_starts(STARTS),
        }
        paper, default = runs(task, "paper"), runs(task, repeats=repeats)
        return name, target, budget, with_margin(paper), with_margin(default), found(default) / found(paper)

    def against_plain(title, some, **changes):
        rows = (
            (name, found(runs(task, repeats=repeats, **changes)) / found(curves[name]["default"]))
            for task in some
            if (name := task["graph"]) in curves
        )
        table(title, ["Graph", "Ratio"], rows)

    header = ["Graph", "Budget", "MOD", "Boosting", "D3TS", "`default`", "Over D3TS"]
    table("Without hints", header, map(blind_row, blind))
    yields = [[run.found for run in each["default"]] for each in curves.values()]
    lost = sum(count < np.median(each) / 2 for each in yields for count in each)
    print(f"\n{lost} of {np.size(yields)} runs found under half of their task's median.")
    if "hinted" in options.parts:
        table("With hints", ["Graph", "Budget", "Hints only", "`default`", "Ratio"], map(hinted_row, hinted))
    if options.plot:
        plot(curves, options.plot)
    if "held_out" in options.parts:
        header = ["Graph", "Class", "Budget", "`paper`", "`default`", "Ratio"]
        table("Held-out classes", header, (held_out_row(*each) for each in HELD_OUT))
    if "workers" in options.parts:
        against_plain("16 picks in flight", [task for task in blind if task["budget"] >= 500], in_flight=16)
    if "poor_hints" in options.parts:
        poor = {"hints": True, "encoder": None}
        against_plain("Useless hints on every node", blind, view=useless, **poor)
        against_plain("Useless hints on 30% of the nodes", blind, view=useless_on_some, **poor)
        against_plain("Real hints on 30% of the nodes", hinted, view=real_on_some, **poor)


if __name__ == "__main__":
    main()
