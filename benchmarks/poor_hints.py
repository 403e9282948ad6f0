"""The task graphs with hints that are useless, or missing from most nodes."""

from copy import copy
from functools import cache

import numpy as np

from benchmarks.tasks import graph


def rehinted(name, target, hint):
    view, rng = copy(graph(name, target)), np.random.default_rng(0)
    view.hints = [hint(place, node, rng) for place, node in enumerate(view.ids)]
    return view


def noise(node, rng):
    return {"node": node, "text": " ".join(f"w{word}" for word in rng.zipf(1.3, 8))}


@cache
def useless(name, target):
    return rehinted(name, target, lambda place, node, rng: noise(node, rng))


@cache
def useless_on_some(name, target):
    return rehinted(name, target, lambda place, node, rng: noise(node, rng) if rng.random() < 0.3 else node)


@cache
def real_on_some(name, target):
    real = graph(name, target).hints
    return rehinted(name, target, lambda place, node, rng: real[place] if rng.random() < 0.3 else node)
