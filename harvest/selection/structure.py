"""Features from the links around a node, kept up to date one fetch at a time.

Each fetched node has a profile: a row, in the features' own columns, of what it says about its neighbours.
A frontier node's features are the sum of its neighbours' profiles, rescaled. So a fetch changes only the
profiles next to it, and a hub's thousands of neighbours need no visit when its profile changes.
"""

import math
from collections.abc import Iterable

import numpy as np

from harvest.arrays import Floats, Int, Ints, grown, kernel
from harvest.engine.graph import IN, OTHER, OUT, TARGET, Graph
from harvest.engine.lists import LENGTH, members
from harvest.features import TRAITS, WIDTH
from harvest.features import Feature as F

# The columns of `sums`, for every vertex: triangles by their number of targets, and the soft labels nearby.
SOFT_SUM = 3
# The columns of `counts`, for each fetched vertex.
HITS, MISSES, RESIDUAL, VARIANCE, FORECAST = range(5)

PRIOR, PULL = 0.1, 0.05  # A frontier node's soft label is pulled this hard toward this value.
TOLERANCE = 0.005  # A smaller change of a soft label is not passed on.
SMALL_DEGREE = 100  # A larger node's soft label is recomputed only now and then, which bounds a fetch's cost.
SHRINKAGE = 1.5  # The precision of the prior on a node's surprise.


class Structure:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.fetched = 0
        self._rows: Ints = np.zeros(16, np.int32)
        """Each fetched vertex's row in `_profiles` and `_counts`, from 1, in the order of fetching."""
        self._sums: Floats = np.zeros((16, 4), np.float32)
        self._profiles: Floats = np.zeros((16, WIDTH), np.float32)
        self._counts: Floats = np.zeros((16, 5), np.float32)

    def enter(self, vertex: int, forecast: float | None, traits: Iterable[int]) -> None:
        """Count in a vertex that has its label and links. It may have been counted, and retracted, before."""
        arrays = self._arrays()
        if not self._rows[vertex]:
            self._rows[vertex] = self.fetched = self.fetched + 1
            if self.fetched == len(self._counts):
                self._profiles = grown(self._profiles, self.fetched + 1)
                self._counts = grown(self._counts, self.fetched + 1)
                arrays = self._arrays()
            self._counts[self.fetched, FORECAST] = forecast or 0
            for trait in traits:
                self._profiles[self.fetched, F.FIRST_TRAIT + trait] = 1
        _tally(*arrays, self._counts, self.graph.marks, vertex, 1)

    def retract(self, vertex: int) -> None:
        _tally(*self._arrays(), self._counts, self.graph.marks, vertex, -1)

    def features(self, vertices: Ints, budget_left: float) -> Floats:
        return _features(*self._arrays(), self.fetched, self.graph.directed, budget_left, vertices)

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + self._sums.nbytes + self._profiles.nbytes + self._counts.nbytes

    def _arrays(self) -> tuple[Ints, Ints, Ints, Ints, Floats, Floats]:
        graph = self.graph
        if len(graph.labels) > len(self._rows):
            self._rows, self._sums = (
                grown(self._rows, len(graph.labels)),
                grown(self._sums, len(graph.labels)),
            )
        return graph.arcs.spans, graph.arcs.items, graph.labels, self._rows, self._sums, self._profiles


@kernel
def _tally(
    spans: Ints, items: Ints, labels: Ints, rows: Ints, sums: Floats, profiles: Floats, counts: Floats,
    marks: Ints, vertex: int, sign: int,
) -> None:  # fmt: skip
    """Add a fetched vertex to the counts around it, or with `sign` -1 take it out again."""
    arcs, row, hit = members(spans, items, vertex), rows[vertex], labels[vertex] == TARGET
    counts[row, :FORECAST] = 0
    region = row
    for arc in arcs[::-1]:
        if labels[arc >> 2]:
            other = rows[arc >> 2]
            marks[arc >> 2] = labels[arc >> 2]
            _count(counts, other, row, hit, sign)
            _count(counts, row, other, labels[arc >> 2] == TARGET, np.int64(1))
            region = int(profiles[other, F.REGION])
    profiles[row, F.REGION] = profiles[row, F.REGION] or region
    for arc in arcs:
        if not labels[arc >> 2]:
            for far in members(spans, items, arc >> 2):
                if marks[far >> 2]:
                    sums[arc >> 2, hit + marks[far >> 2] - OTHER] += sign
    if sign < 0:
        _spread(spans, items, rows, sums, profiles, vertex, 0.0)
    else:
        for _ in range(3):
            _relax(spans, items, labels, rows, sums, profiles, vertex)
        _profile(profiles[row], counts[row], hit, spans[vertex, LENGTH])
    for arc in arcs:
        neighbor = arc >> 2
        if sign > 0 and marks[neighbor]:
            other, degree = rows[neighbor], spans[neighbor, LENGTH]
            if int(counts[other, HITS] + counts[other, MISSES]) % (1 + degree // SMALL_DEGREE) == 0:
                _relax(spans, items, labels, rows, sums, profiles, neighbor)
            _profile(profiles[other], counts[other], labels[neighbor] == TARGET, degree)
        marks[neighbor] = 0


@kernel
def _count(counts: Floats, row: int, neighbor: int, hit: bool, sign: Int) -> None:
    counts[row, HITS if hit else MISSES] += sign
    forecast = counts[neighbor, FORECAST]
    if forecast and neighbor > row:  # Only a later fetch was forecast with this node's help.
        counts[row, RESIDUAL] += sign * (hit - forecast)
        counts[row, VARIANCE] += sign * forecast * (1 - forecast)


@kernel
def _relax(
    spans: Ints, items: Ints, labels: Ints, rows: Ints, sums: Floats, profiles: Floats, vertex: int
) -> None:
    """One step of active search's propagation: half the node's label, and half its neighbours' mean."""
    total = 0.0
    for arc in members(spans, items, vertex):
        if labels[arc >> 2]:
            total += profiles[rows[arc >> 2], F.SOFT_LABEL]
        else:
            total += (sums[arc >> 2, SOFT_SUM] + PULL * PRIOR) / (spans[arc >> 2, LENGTH] + PULL)
    value = ((labels[vertex] == TARGET) + total / max(1, spans[vertex, LENGTH])) / 2
    if abs(value - profiles[rows[vertex], F.SOFT_LABEL]) > TOLERANCE:
        _spread(spans, items, rows, sums, profiles, vertex, value)


@kernel
def _spread(
    spans: Ints, items: Ints, rows: Ints, sums: Floats, profiles: Floats, vertex: int, value: float
) -> None:
    change = value - profiles[rows[vertex], F.SOFT_LABEL]
    profiles[rows[vertex], F.SOFT_LABEL] = value
    for arc in members(spans, items, vertex):
        sums[arc >> 2, SOFT_SUM] += change


@kernel
def _profile(profile: Floats, counts: Floats, hit: bool, degree: int) -> None:
    degree, seen = max(1, degree), counts[HITS] + counts[MISSES]
    profile[F.TARGETS], profile[F.OTHERS] = hit, 1 - hit
    profile[F.SURROUNDED] = counts[HITS] > counts[MISSES]
    profile[F.TWO_STEPS] = counts[HITS] / degree
    profile[F.TARGETS_BY_DEGREE] = 4 * hit / degree
    profile[F.OTHERS_BY_DEGREE] = 4 * (1 - hit) / degree
    profile[F.TARGETS_BY_ROOT_DEGREE] = hit / math.sqrt(degree)
    profile[F.OTHERS_BY_ROOT_DEGREE] = (1 - hit) / math.sqrt(degree)
    profile[F.NEIGHBOR_DEGREE] = math.log(degree)
    profile[F.EXPLORED] = seen / degree
    profile[F.MEAN_PURITY] = (counts[HITS] + 0.5 + 0.5 * hit) / (seen + 2)
    profile[F.MEAN_SURPRISE] = counts[RESIDUAL] / (counts[VARIANCE] + SHRINKAGE)


_AVERAGED = np.array(
    [F.TWO_STEPS, F.NEIGHBOR_DEGREE, F.EXPLORED, F.MEAN_PURITY, F.MEAN_SURPRISE]
    + [F.FIRST_TRAIT + trait for trait in range(TRAITS)]
)
_LOGGED = np.array(
    [
        *(F.TARGETS, F.OTHERS, F.TRIANGLES, F.TARGET_TRIANGLES, F.OTHER_TRIANGLES, F.SURROUNDED, F.STALENESS),
        *range(F.TARGETS_BY_DEGREE, F.OTHERS_BY_ROOT_DEGREE + 1),
        *range(F.TARGETS_IN, F.OTHERS_OUT + 1),
    ]
)


@kernel
def _features(
    spans: Ints, items: Ints, labels: Ints, rows: Ints, sums: Floats, profiles: Floats,
    fetched: int, directed: bool, budget_left: float, vertices: Ints,
) -> Floats:  # fmt: skip
    x = np.zeros((len(vertices), WIDTH), np.float32)
    for i, vertex in enumerate(vertices):
        least, most, earliest, latest = 1.0, 0.0, fetched, 0
        for arc in members(spans, items, np.int64(vertex)):
            row = rows[arc >> 2]
            for column in range(WIDTH):
                x[i, column] += profiles[row, column]
            least, most = min(least, profiles[row, F.MEAN_PURITY]), max(most, profiles[row, F.MEAN_PURITY])
            earliest, latest = min(earliest, row), max(latest, row)
            if directed:
                hit = labels[arc >> 2] == TARGET
                x[i, F.TARGETS_IN if hit else F.OTHERS_IN] += arc & IN > 0
                x[i, F.TARGETS_OUT if hit else F.OTHERS_OUT] += arc & OUT > 0
        degree = max(1, spans[vertex, LENGTH])
        triangles = sums[vertex, 0] + sums[vertex, 1] + sums[vertex, 2]
        x[i, F.ORDER], x[i, F.REGION] = vertex, profiles[earliest, F.REGION]
        x[i, F.TARGET_SHARE] = x[i, F.TARGETS] / degree
        x[i, F.TRIANGLES] = triangles
        x[i, F.TARGET_TRIANGLES], x[i, F.OTHER_TRIANGLES] = sums[vertex, 2], sums[vertex, 0]
        x[i, F.TARGET_TRIANGLE_SHARE] = sums[vertex, 2] / max(1, triangles)
        x[i, F.OTHER_TRIANGLE_SHARE] = sums[vertex, 0] / max(1, triangles)
        x[i, F.SURROUNDED_SHARE] = x[i, F.SURROUNDED] / degree
        x[i, F.SOFT_LABEL] = (x[i, F.SOFT_LABEL] + PULL * PRIOR) / (degree + PULL)
        x[i, F.LEAST_PURITY], x[i, F.MOST_PURITY] = min(least, most), most
        x[i, F.TOTAL_SURPRISE] = x[i, F.MEAN_SURPRISE] / math.sqrt(degree)
        x[i, F.STALENESS] = fetched - latest
        for column in _AVERAGED:
            x[i, column] /= np.float32(degree)
        for column in _LOGGED:
            if x[i, column]:
                x[i, column] = math.log(np.float32(1) + x[i, column])
        x[i, F.OUTLOOK] = budget_left * (x[i, F.TARGETS] + x[i, F.OTHERS])
    return x
