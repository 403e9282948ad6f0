"""Replay strategies on a graph whose labels are all known, and compare what they find."""

from harvest.simulation.files import load_graph
from harvest.simulation.graph import LabelledGraph
from harvest.simulation.runs import Run, replay

__all__ = ["LabelledGraph", "Run", "load_graph", "replay"]
