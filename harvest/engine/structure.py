"""Features from the links around a node, kept up to date one fetch at a time."""

import math

import numpy as np

from harvest.arrays import Floats, Ints, grown, kernel
from harvest.engine.graph import TARGET, Graph
from harvest.engine.lists import LENGTH, members
from harvest.features import TRAITS, Feature

PAPER_WIDTH = Feature.FIRST_TRAIT + TRAITS
WIDTH = PAPER_WIDTH + 24
PRIOR, PULL, TOLERANCE = 0.1, 0.05, 0.005
TT, TO, OO, SUM = range(4)
T, O, VALUE, TIME, TRAIT0 = range(5)
BASE = int(PAPER_WIDTH)


class Structure:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.tallies = np.zeros((16, 4), np.float32)
        self.rows = np.zeros(16, np.int32)
        self.profiles = np.zeros((16, TRAIT0 + TRAITS), np.float32)
        self.count = 0

    def tally(self, vertex, sign):
        g = self.graph
        if len(g) > len(self.rows):
            self.tallies, self.rows = grown(self.tallies, len(g)), grown(self.rows, len(g))
        if not self.rows[vertex]:
            self.count += 1
            self.rows[vertex] = self.count
            self.profiles = grown(self.profiles, self.count + 1)
            self.profiles[self.count, TIME] = self.count
        _tally(
            g.arcs.spans,
            g.arcs.items,
            g.labels,
            g.marks,
            self.tallies,
            self.rows,
            self.profiles,
            vertex,
            sign,
        )

    def features(self, vertices, width):
        g = self.graph
        if len(g) > len(self.rows):
            self.tallies, self.rows = grown(self.tallies, len(g)), grown(self.rows, len(g))
        return _features(
            g.arcs.spans,
            g.arcs.items,
            g.labels,
            self.tallies,
            self.rows,
            self.profiles,
            self.count,
            vertices,
            width,
        )


@kernel
def _tally(spans, items, labels, marks, tallies, rows, profiles, vertex, sign):
    arcs = members(spans, items, vertex)
    own = profiles[rows[vertex]]
    column = T if labels[vertex] == TARGET else O
    own[T] = own[O] = 0
    for arc in arcs:
        v = arc >> 2
        if labels[v]:
            marks[v] = labels[v]
            profiles[rows[v], column] += sign
            own[T if labels[v] == TARGET else O] += 1
    for arc in arcs:
        v = arc >> 2
        if not labels[v]:
            for far in members(spans, items, v):
                if marks[far >> 2]:
                    tallies[v, 4 - marks[far >> 2] - labels[vertex]] += sign
    for arc in arcs:
        marks[arc >> 2] = 0
    if sign < 0:
        _spread(spans, items, tallies, vertex, -own[VALUE])
        own[VALUE] = 0
        return
    for _ in range(3):
        _relax(spans, items, labels, tallies, rows, profiles, vertex)
    for arc in arcs:
        v = arc >> 2
        if labels[v] and spans[v, LENGTH] < 100:
            _relax(spans, items, labels, tallies, rows, profiles, v)


@kernel
def _spread(spans, items, tallies, vertex, change):
    for arc in members(spans, items, vertex):
        tallies[arc >> 2, SUM] += change


@kernel
def _relax(spans, items, labels, tallies, rows, profiles, vertex):
    total = 0.0
    for arc in members(spans, items, vertex):
        v = arc >> 2
        total += (
            profiles[rows[v], VALUE]
            if labels[v]
            else (tallies[v, SUM] + PULL * PRIOR) / (spans[v, LENGTH] + PULL)
        )
    value = 0.5 * (labels[vertex] == TARGET) + 0.5 * total / max(1, spans[vertex, LENGTH])
    change = value - profiles[rows[vertex], VALUE]
    if abs(change) > TOLERANCE:
        profiles[rows[vertex], VALUE] = value
        _spread(spans, items, tallies, vertex, change)


@kernel
def _features(spans, items, labels, tallies, rows, profiles, now, vertices, width):
    out = np.zeros((len(vertices), WIDTH), np.float32)
    for r, v in enumerate(vertices):
        x = out[r]
        d = t = sur = two = val = 0.0
        last = 0.0
        lo, hi = 1.0, 0.0
        for arc in members(spans, items, v):
            u = arc >> 2
            if not labels[u]:
                continue
            p = profiles[rows[u]]
            y = 1 if labels[u] == TARGET else 0
            deg = spans[u, LENGTH]
            d += 1
            t += y
            sur += p[T] > p[O]
            two += p[T] / deg
            val += p[VALUE]
            last = max(last, p[TIME])
            for k in range(TRAITS):
                x[Feature.FIRST_TRAIT.value + k] += p[TRAIT0 + k]
            share = (p[T] + 0.5 + 0.5 * y) / (p[T] + p[O] + 2)
            lo, hi = min(lo, share), max(hi, share)
            x[BASE + y] += 1 / deg
            x[BASE + 2 + y] += 1 / math.sqrt(deg)
            x[BASE + 4] += share
            x[BASE + 5] += math.log(deg)
            x[BASE + 6] += (p[T] + p[O]) / deg
        n = max(d, 1.0)
        tri = tallies[v, TT] + tallies[v, TO] + tallies[v, OO]
        x[0] = -v
        x[1] = t
        x[2] = d
        x[3] = t / n
        x[4] = tri
        x[5] = tallies[v, TT]
        x[6] = tallies[v, TT] / max(tri, 1)
        x[7] = tallies[v, OO]
        x[8] = tallies[v, OO] / max(tri, 1)
        x[9] = sur
        x[10] = sur / n
        x[11] = two / n
        x[12] = (val + PULL * PRIOR) / (d + PULL)
        for k in range(TRAITS):
            x[Feature.FIRST_TRAIT.value + k] /= n
        for k in range(4, 7):
            x[BASE + k] /= n
        x[BASE + 7] = lo
        x[BASE + 8] = hi
        x[BASE + 9] = math.log1p(now - last)
        x[BASE + 10] = math.log1p(t)
        x[BASE + 11] = math.log1p(d - t)
    return out[:, :width].copy()
