"""Directed Unbiased Frontier Sampling (DUFS), as a function of the reports and the uniform draws alone.

The walkers run in virtual time. One at a node of degree g waits for an exponential time at rate w + g, which
is the same as choosing walkers in proportion to w + g. Its next move is drawn when it arrives, so many moves
can be fetched at once; but they are taken strictly in virtual order, however their reports come in.

A replayed log must give the same walk, so the constants and the order of random draws are a stored format.
"""

import math
import random
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

JUMP_WEIGHT = 1.0
BLIND_JUMP_WEIGHT = 10.0
"""Where links show from one end only, estimates rest on the uniform draws, so the walk makes more of them."""
ONE_SIDED_SHARE = 0.05
"""A live graph changes under the walk, so a few links that show from one end only are to be expected."""


class Links(NamedTuple):
    """What a fetch showed."""

    node: str
    """The id that the fetch led to."""
    neighbors: list[str]
    one_sided: bool
    """Whether the source may hide links that their other ends show."""
    is_cut: bool = False
    """Whether the source says that it has more links than these."""


class Move(NamedTuple):
    time: float
    walker: int
    origin: str | None
    """None for a start."""
    destination: str | None
    """None for a start or a jump, which takes the next uniform draw."""


class Arrival(NamedTuple):
    node: str
    degree: int
    walker: int
    is_start: bool
    drawn: int
    """How many uniform draws were used by then."""


class FrontierWalk:
    """Without `jumps` a walker steps on the spot instead, which is as unbiased and takes no draw."""

    def __init__(self, seed: int, draws: Sequence[str], is_lost: Callable[[str], bool], jumps: bool) -> None:
        self.reports: dict[str, Links] = {}
        self.draws, self.drawn = draws, 0
        """The uniform draws, which the owner tops up, and how many of them are used."""
        self.distinct_draws: set[str] = set()
        self.moves: list[Move] = []
        """Each walker's next move, earliest first."""
        self.visits: list[Arrival] = []
        self.edges: dict[str, list[str]] = {}
        """The undirected graph that is walked. A node's edges are fixed at its first visit."""
        self.jump_weight = JUMP_WEIGHT
        self.now = self.rate = 0.0
        """The virtual time, and the number of steps to expect in one unit of it."""
        self.steps = self.edge_count = 0
        self._checked = self._mismatches = self._cut_mismatches = 0
        """The nodes that had links to visited ones, and those of them whose two ends disagreed."""
        self._is_lost, self._jumps, self._random = is_lost, jumps, random.Random(seed).random
        self._homes: dict[str, str] = {}
        """The visited node that each id stands for."""
        self._dead_ends: set[str] = set()
        self._inbound: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def is_biased(self) -> bool:
        """Whether links show from one end only, so that the steps favour some nodes by an unknown amount."""
        return (
            self.jump_weight == BLIND_JUMP_WEIGHT
            or self._mismatches > ONE_SIDED_SHARE * self._checked + 3
            # A hub whose list is cut weighs many times too much, so far fewer of these can be borne.
            or self._cut_mismatches > ONE_SIDED_SHARE / 10 * self._checked
        )

    def start(self) -> bool:
        """Start a walker at the next draw, unless that has to wait for a report or a draw."""
        return self._take(Move(self.now, len(self.moves), None, None))

    def step(self) -> bool:
        """Take the earliest move, unless that has to wait for a report or a draw."""
        return bool(self.moves) and self._take(self.moves[0])

    def _take(self, move: Move) -> bool:
        time, walker, origin, link = move
        if link is None and self.drawn == len(self.draws):
            return False
        destination = link or self.draws[self.drawn]
        if destination in self.reports:
            node: str | None = self._enter(destination)
        elif self._is_lost(destination):
            node = None
        else:
            return False
        self.now = time
        if link is None:
            self.drawn += 1
            self.distinct_draws.add(destination)
        # A move that has no way back is a step on the spot. That keeps the walk reversible, and so unbiased.
        if node is None or link in self._dead_ends:
            node = origin
        if node is not None:
            self._arrive(walker, origin, node)
        return True

    def _arrive(self, walker: int, origin: str | None, node: str) -> None:
        edges = self.edges[node]
        self.visits.append(Arrival(node, len(edges), walker, origin is None, self.drawn))
        rate = self.jump_weight + len(edges)
        self.rate += rate
        if origin is not None:
            del self.moves[0]
            self.steps += 1
            self.rate -= self.jump_weight + len(self.edges[origin])
        time, edge = self.now - math.log(1 - self._random()) / rate, int(self._random() * rate)
        destination = edges[edge] if edge < len(edges) else None if self._jumps else node
        insort(self.moves, Move(time, walker, node, destination))

    def _enter(self, name: str) -> str:
        if name in self._homes:
            return self._homes[name]
        links = self.reports[name]
        if links.node in self._homes:
            # A second id for a visited node, whose edges were fixed without those that lead to this id.
            self._dead_ends.add(name)
            self._mismatches += bool(self._inbound.pop(name, None))
            return self._homes.setdefault(name, self._homes[links.node])
        if not self.edges and links.one_sided:
            self.jump_weight = BLIND_JUMP_WEIGHT
        node = self._homes[name] = self._homes[links.node] = links.node
        earlier = self._inbound.pop(name, []) + self._inbound.pop(node, [])
        fresh = [other for other in links.neighbors if other not in self._homes]
        for other in fresh:
            self._inbound[other].append(node)
        self.edges[node] = earlier + fresh
        self.edge_count += len(fresh)
        visited = {self._homes[other] for other in links.neighbors if other in self._homes} - {node}
        self._checked += bool(visited or earlier)
        self._mismatches += visited != set(earlier)
        self._cut_mismatches += links.is_cut and not visited.issuperset(earlier)
        return node
