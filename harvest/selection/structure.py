"""Features from the links around a node, kept up to date one change at a time.

Each fetched node has a profile: a row, in the features' own columns, of what it says about its neighbours.
A frontier node's features are the sum of its neighbours' profiles, rescaled. So a fetch changes only the
profiles next to it, and a hub's thousands of neighbours need no visit when its profile changes.

The kernels share these arrays, and `tests/selection/test_features.py` recounts what they give from scratch.

| Array | By | Holds |
|---|---|---|
| `spans`, `items` | vertex | The graph's lists of arcs |
| `lengths` | vertex | How much of its list is taken in. The graph runs ahead by the changes not yet read |
| `rows` | vertex | Its row in the next two, from 1 in the order of fetching; 0 if it is not fetched |
| `counts` | row | Its value, and the tallies of its fetched neighbours, from which its profile follows |
| `profiles` | row | Its profile. Row 0 stays zero |
| `sums` | vertex | What no sum of profiles gives an unfetched node: its triangles and its soft label |

A fetched node's value is 1 for a target and 0 for another. Until its label comes, it is a guess between.
"""

import math
from collections import namedtuple
from collections.abc import Iterable
from typing import Any

import numpy as np

from harvest.arrays import Floats, Int, Ints, grown, kernel
from harvest.engine.graph import IN, OUT, SHIFT, Graph
from harvest.engine.lists import START
from harvest.features import TRAITS, WIDTH, Feature

# numba before 0.68, which is all that Intel Macs have, takes no IntEnum as an index.
F: Any = namedtuple("F", list(Feature.__members__))(*map(int, Feature))  # type: ignore[arg-type]

# The columns of `sums`: pairs of fetched neighbours that are linked, in all and by their labels; and the
# number of fetched neighbours, with the sum of their soft labels.
PAIRS, TARGET_PAIRS, OTHER_PAIRS, FETCHED, SOFT_SUM = range(5)
# The columns of `counts`. UNREAD is the number of links that the source has and has not listed yet.
HITS, MISSES, RESIDUAL, VARIANCE, FORECAST, VALUE, UNREAD = range(7)

PRIOR, PULL = 0.1, 0.05  # A frontier node's soft label is pulled this hard toward this value.
TOLERANCE = 0.005  # A smaller change of a soft label is not passed on.
SMALL_DEGREE = 100  # A larger node's soft label is recomputed only now and then, which bounds a fetch's cost.
SHRINKAGE = 1.5  # The precision of the prior on a node's surprise.

Arrays = tuple[Ints, Ints, Ints, Ints, Floats, Floats, Floats]


class Structure:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.fetched = 0
        self.lengths: Ints = np.zeros(16, np.int32)
        self.rows: Ints = np.zeros(16, np.int32)
        self.counts: Floats = np.zeros((16, 7), np.float32)
        self.profiles: Floats = np.zeros((16, WIDTH), np.float32)
        self._sums: Floats = np.zeros((16, 5), np.float32)

    def make_room(self) -> None:
        if (size := self.graph.capacity) > len(self.rows):
            self.lengths, self.rows = grown(self.lengths, size), grown(self.rows, size)
            self._sums = grown(self._sums, size)

    def link(self, vertex: int, length: int) -> None:
        """Take in the vertex's new arcs, up to this length of its list."""
        _link(*self._arrays(), self.graph.marks, vertex, length, bool(self.graph.fetched[vertex]))

    def enter(self, vertex: int, value: float, forecast: float | None, traits: Iterable[int]) -> None:
        """Count in a vertex that has been fetched."""
        self.rows[vertex] = self.fetched = row = self.fetched + 1
        self.counts, self.profiles = grown(self.counts, row + 1), grown(self.profiles, row + 1)
        self.counts[row, FORECAST], self.counts[row, VALUE] = forecast or 0, value
        for trait in traits:
            self.profiles[row, F.FIRST_TRAIT + trait] = 1
        self._tally(vertex, 1)

    def revalue(self, vertex: int, value: float) -> None:
        self._tally(vertex, -1)
        self.counts[self.rows[vertex], VALUE] = value
        self._tally(vertex, 1)

    def expect(self, vertex: int, unread: int) -> None:
        """Count so many links that are not read yet in a fetched vertex's degree."""
        row = self.rows[vertex]
        self.counts[row, UNREAD] = unread
        _profile(self.profiles[row], self.counts[row], self.lengths[vertex])

    def drop(self, vertex: int) -> None:
        """Forget a vertex that was merged into another."""
        if self.rows[vertex]:
            self._tally(vertex, -1)
            self.rows[vertex] = 0

    def fetched_neighbors(self, vertex: int) -> Ints:
        neighbors = self.graph.arcs[vertex][: self.lengths[vertex]] >> SHIFT
        fetched: Ints = neighbors[self.rows[neighbors] > 0]
        return fetched

    def features(self, vertices: Ints, budget_left: float) -> Floats:
        return _features(*self._arrays(), self.fetched, self.graph.directed, budget_left, vertices)

    @property
    def nbytes(self) -> int:
        return 2 * self.rows.nbytes + self._sums.nbytes + self.profiles.nbytes + self.counts.nbytes

    def _tally(self, vertex: int, sign: int) -> None:
        _tally(*self._arrays(), self.graph.marks, vertex, sign)

    def _arrays(self) -> Arrays:
        arcs = self.graph.arcs
        return arcs.spans, arcs.items, self.lengths, self.rows, self.counts, self.profiles, self._sums


@kernel
def _arcs(spans: Ints, items: Ints, lengths: Ints, vertex: Int) -> Ints:
    return items[spans[vertex, START] : spans[vertex, START] + lengths[vertex]]


@kernel
def _link(
    spans: Ints, items: Ints, lengths: Ints, rows: Ints, counts: Floats, profiles: Floats, sums: Floats,
    marks: Ints, vertex: int, length: int, is_fetched: bool,
) -> None:  # fmt: skip
    """Take in new links one by one. Each changes the counts of its two ends, and may close triangles."""
    row = np.int64(rows[vertex])
    for arc in _arcs(spans, items, lengths, vertex):
        marks[arc >> SHIFT] = 1
    while lengths[vertex] < length:
        neighbor = np.int64(items[spans[vertex, START] + lengths[vertex]] >> SHIFT)
        other = np.int64(rows[neighbor])
        # A vertex whose own fetch brought the link has no more use for its triangles.
        if row or (other and not is_fetched):
            for arc in _arcs(spans, items, lengths, neighbor):
                third = arc >> SHIFT
                if marks[third] and (row > 0) + (other > 0) + (rows[third] > 0) == 2:
                    corner = vertex if not row else neighbor if not other else third
                    _pair(sums[corner], counts, row or rows[third], other or rows[third], np.int64(1))
        marks[neighbor] = 1
        lengths[vertex] += 1
        lengths[neighbor] += 1
        for end, far in ((np.int64(vertex), other), (neighbor, row)):
            sums[end, FETCHED] += far > 0
            sums[end, SOFT_SUM] += profiles[far, F.SOFT_LABEL]
        if row and other:
            _count(counts, row, other, np.int64(1))
            _count(counts, other, row, np.int64(1))
        if other:
            _profile(profiles[other], counts[other], lengths[neighbor])
    for arc in _arcs(spans, items, lengths, vertex):
        marks[arc >> SHIFT] = 0
    if row:
        _relax(spans, items, lengths, rows, counts, profiles, sums, np.int64(vertex))
        _profile(profiles[row], counts[row], lengths[vertex])


@kernel
def _tally(
    spans: Ints, items: Ints, lengths: Ints, rows: Ints, counts: Floats, profiles: Floats, sums: Floats,
    marks: Ints, vertex: int, sign: int,
) -> None:  # fmt: skip
    """Add a fetched vertex to the counts around it, or with `sign` -1 take it out again."""
    arcs, row = _arcs(spans, items, lengths, vertex), np.int64(rows[vertex])
    # It and its fetched neighbours count each other. It joins the region of the earliest.
    region = row
    for arc in arcs[::-1]:
        sums[arc >> SHIFT, FETCHED] += sign
        other = np.int64(rows[arc >> SHIFT])
        if other:
            marks[arc >> SHIFT] = other
            _count(counts, other, row, sign)
            _count(counts, row, other, sign)
            region = np.int64(profiles[other, F.REGION])
    profiles[row, F.REGION] = profiles[row, F.REGION] or region
    # With each of those it makes a linked pair, for every unfetched node that is next to both.
    for arc in arcs:
        if not rows[arc >> SHIFT]:
            for far in _arcs(spans, items, lengths, arc >> SHIFT):
                other = np.int64(marks[far >> SHIFT])
                if other:
                    _pair(sums[arc >> SHIFT], counts, row, other, sign)
    # Its own soft label settles, and then its fetched neighbours' follow.
    if sign < 0:
        _spread(arcs, profiles[row], sums, 0.0)
    else:
        for _ in range(3):
            _relax(spans, items, lengths, rows, counts, profiles, sums, np.int64(vertex))
        _profile(profiles[row], counts[row], lengths[vertex])
    for arc in arcs:
        neighbor = arc >> SHIFT
        other = np.int64(marks[neighbor])
        if other:
            turn = round(counts[other, HITS] + counts[other, MISSES]) % (
                1 + lengths[neighbor] // SMALL_DEGREE
            )
            if sign > 0 and turn == 0:
                _relax(spans, items, lengths, rows, counts, profiles, sums, neighbor)
            _profile(profiles[other], counts[other], lengths[neighbor])
        marks[neighbor] = 0


@kernel
def _pair(sums: Floats, counts: Floats, one: Int, other: Int, sign: Int) -> None:
    """Count two linked rows for the unfetched vertex that closes their triangle."""
    sums[PAIRS] += sign
    sums[TARGET_PAIRS] += sign * counts[one, VALUE] * counts[other, VALUE]
    sums[OTHER_PAIRS] += sign * (1 - counts[one, VALUE]) * (1 - counts[other, VALUE])


@kernel
def _count(counts: Floats, row: Int, neighbor: Int, sign: Int) -> None:
    """Count a neighbour's value for a row, and how far it was from its forecast."""
    value, forecast = counts[neighbor, VALUE], counts[neighbor, FORECAST]
    counts[row, HITS] += sign * value
    counts[row, MISSES] += sign * (1 - value)
    # Only a later fetch was forecast with this row's help, and only a label can surprise.
    if forecast and neighbor > row and value in (0, 1):
        counts[row, RESIDUAL] += sign * (value - forecast)
        counts[row, VARIANCE] += sign * forecast * (1 - forecast)


@kernel
def _relax(
    spans: Ints, items: Ints, lengths: Ints, rows: Ints, counts: Floats, profiles: Floats, sums: Floats,
    vertex: Int,
) -> None:  # fmt: skip
    """One step of active search's propagation: a fetched node's soft label is half its value and half its
    neighbours' mean. An unfetched neighbour's is the mean of the fetched nodes around that one."""
    arcs, row, total = _arcs(spans, items, lengths, vertex), rows[vertex], 0.0
    for arc in arcs:
        other = np.int64(rows[arc >> SHIFT])
        if other:
            total += profiles[other, F.SOFT_LABEL]
        else:
            total += (sums[arc >> SHIFT, SOFT_SUM] + PULL * PRIOR) / (sums[arc >> SHIFT, FETCHED] + PULL)
    soft_label = (counts[row, VALUE] + total / max(1, len(arcs))) / 2
    if abs(soft_label - profiles[row, F.SOFT_LABEL]) > TOLERANCE:
        _spread(arcs, profiles[row], sums, soft_label)


@kernel
def _spread(arcs: Ints, profile: Floats, sums: Floats, soft_label: float) -> None:
    """Give a node a new soft label, and pass the change on to its neighbours' sums."""
    change = soft_label - profile[F.SOFT_LABEL]
    profile[F.SOFT_LABEL] = soft_label
    for arc in arcs:
        sums[arc >> SHIFT, SOFT_SUM] += change


@kernel
def _profile(profile: Floats, counts: Floats, links: int) -> None:
    """What one fetched node adds to each feature of a neighbour, before `_features` rescales the sum."""
    hit, degree, seen = counts[VALUE], max(1, links + counts[UNREAD]), counts[HITS] + counts[MISSES]
    profile[F.TARGETS], profile[F.OTHERS] = hit, 1 - hit
    profile[F.SURROUNDED] = (
        counts[HITS] > counts[MISSES] + 5e-4
    )  # A forecast that is taken out leaves rounding.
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
    spans: Ints, items: Ints, lengths: Ints, rows: Ints, counts: Floats, profiles: Floats, sums: Floats,
    fetched: int, directed: bool, budget_left: float, vertices: Ints,
) -> Floats:  # fmt: skip
    """Sum the profiles of each vertex's fetched neighbours, and fill in the columns that are no sums."""
    x = np.zeros((len(vertices), WIDTH), np.float32)
    for i, vertex in enumerate(vertices):
        least, most, earliest, latest = 1.0, 0.0, fetched, 0
        for arc in _arcs(spans, items, lengths, np.int64(vertex)):
            row = rows[arc >> SHIFT]
            if not row:
                continue
            for column in range(WIDTH):
                x[i, column] += profiles[row, column]
            least, most = min(least, profiles[row, F.MEAN_PURITY]), max(most, profiles[row, F.MEAN_PURITY])
            earliest, latest = min(earliest, row), max(latest, row)
            if directed:
                hit, inward, outward = counts[row, VALUE], arc & IN > 0, arc & OUT > 0
                x[i, F.TARGETS_IN] += hit * inward
                x[i, F.OTHERS_IN] += (1 - hit) * inward
                x[i, F.TARGETS_OUT] += hit * outward
                x[i, F.OTHERS_OUT] += (1 - hit) * outward
        degree, triangles = max(1, sums[vertex, FETCHED]), sums[vertex, PAIRS]
        x[i, F.ORDER], x[i, F.REGION] = vertex, profiles[earliest, F.REGION]
        x[i, F.TARGET_SHARE] = x[i, F.TARGETS] / degree
        x[i, F.TRIANGLES] = triangles
        x[i, F.TARGET_TRIANGLES] = sums[vertex, TARGET_PAIRS]
        x[i, F.OTHER_TRIANGLES] = sums[vertex, OTHER_PAIRS]
        x[i, F.TARGET_TRIANGLE_SHARE] = sums[vertex, TARGET_PAIRS] / max(1, triangles)
        x[i, F.OTHER_TRIANGLE_SHARE] = sums[vertex, OTHER_PAIRS] / max(1, triangles)
        x[i, F.SURROUNDED_SHARE] = x[i, F.SURROUNDED] / degree
        x[i, F.SOFT_LABEL] = (x[i, F.SOFT_LABEL] + PULL * PRIOR) / (sums[vertex, FETCHED] + PULL)
        x[i, F.LEAST_PURITY], x[i, F.MOST_PURITY] = min(least, most), most
        x[i, F.TOTAL_SURPRISE] = x[i, F.MEAN_SURPRISE] / math.sqrt(degree)
        x[i, F.STALENESS] = fetched - latest if latest else 0
        for column in _AVERAGED:
            x[i, column] /= np.float32(degree)
        for column in _LOGGED:
            if x[i, column]:
                x[i, column] = math.log(np.float32(1) + x[i, column])
        x[i, F.OUTLOOK] = budget_left * (x[i, F.TARGETS] + x[i, F.OTHERS])
    return x
