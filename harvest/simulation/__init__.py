"""Replay strategies on a graph whose labels are all known, and compare what they find."""

from harvest.simulation.comparison import Comparison, regret
from harvest.simulation.contenders import combinations
from harvest.simulation.graph import LabelledGraph
from harvest.simulation.loading import load_graph
from harvest.simulation.runs import Run, replay
from harvest.simulation.starts import seed_sets
from harvest.simulation.sweep import compare

__all__ = [
    "Comparison",
    "LabelledGraph",
    "Run",
    "combinations",
    "compare",
    "load_graph",
    "regret",
    "replay",
    "seed_sets",
]
