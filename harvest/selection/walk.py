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


class Links(NamedTuple):
    """What a fetch showed."""

    node: str
    """The id that the fetch led to."""
    neighbors: list[str]
    one_sided: bool
    """Whether the source may hide links that their other ends show."""


class Move(NamedTuple):
    time: float
    walker: int
    origin: str | None
    """None for a start."""
    destination: str | None
    """None for a start or a jump, which takes the next uniform draw."""


class Visit(NamedTuple):
    node: str
    degree: int
    walker: int
    is_start: bool


class Walk:
    def __init__(self, seed: int, draws: Sequence[str], is_lost: Callable[[str], bool]) -> None:
        self.reports: dict[str, Links] = {}
        self.draws, self.drawn = draws, 0
        """The uniform draws, which the owner tops up, and how many of them are used."""
        self.moves: list[Move] = []
        """Each walker's next move, earliest first."""
        self.visits: list[Visit] = []
        self.edges: dict[str, list[str]] = {}
        """The undirected graph that is walked. A node's edges are fixed at its first visit."""
        self.jump_weight = JUMP_WEIGHT
        self.now = self.rate = 0.0
        """The virtual time, and the number of steps to expect in one unit of it."""
        self.steps = self.edge_count = 0
        self.mismatches = 0
        """The nodes whose edges turned out to differ from the links that they listed."""
        self._is_lost, self._random = is_lost, random.Random(seed).random
        self._homes: dict[str, str] = {}
        """The visited node that each id stands for."""
        self._dead_ends: set[str] = set()
        self._inbound: defaultdict[str, list[str]] = defaultdict(list)

    def add_walkers(self, total: int) -> None:
        for walker in range(len(self.moves), total):
            insort(self.moves, Move(self.now, walker, None, None))

    def step(self) -> bool:
        """Take the earliest move, unless it has to wait for a report or a draw."""
        time, walker, origin, link = self.moves[0]
        if link is None and self.drawn == len(self.draws):
            return False
        destination = link or self.draws[self.drawn]
        if destination in self.reports:
            node: str | None = self._enter(destination)
        elif self._is_lost(destination):
            node = None
        else:
            return False
        self.now, self.drawn = time, self.drawn + (link is None)
        # A move that has no way back is a step on the spot. That keeps the walk reversible, and so unbiased.
        if node is None or link in self._dead_ends:
            node = origin
        if node is not None:
            del self.moves[0]
            self._arrive(walker, origin, node)
        return True

    def _arrive(self, walker: int, origin: str | None, node: str) -> None:
        edges = self.edges[node]
        self.visits.append(Visit(node, len(edges), walker, origin is None))
        rate = self.jump_weight + len(edges)
        self.rate += rate
        if origin is not None:
            self.steps += 1
            self.rate -= self.jump_weight + len(self.edges[origin])
        time, edge = self.now - math.log(1 - self._random()) / rate, int(self._random() * rate)
        insort(self.moves, Move(time, walker, node, edges[edge] if edge < len(edges) else None))

    def _enter(self, name: str) -> str:
        if name in self._homes:
            return self._homes[name]
        links = self.reports[name]
        if links.node in self._homes:
            # A second id for a visited node, whose edges were fixed without those that lead to this id.
            self._dead_ends.add(name)
            self.mismatches += bool(self._inbound.pop(name, None))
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
        visited = {self._homes[other] for other in links.neighbors if other in self._homes}
        self.mismatches += visited - {node} != set(earlier)
        return node
