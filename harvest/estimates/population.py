"""Which of a session's nodes may speak for the whole graph, and with what weights."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from estimation.arrays import Ints
from estimation.designs import Census, Design, Jackknife, Unfounded, UniformDraws
from estimation.intervals import FEW_DRAWS
from harvest.errors import InvalidInput
from harvest.estimates import verdicts, wire
from harvest.estimates.collisions import GraphSize
from harvest.estimates.evidence import CrawlEvidence

LARGE_SAMPLE = 0.2
"""From this share of the graph on, a node counts once, and intervals allow for how few are left."""
MOSTLY_DRAWS = 0.8
"""Where draws are this share of a survey's nodes, its steps add more noise than news to a label's share."""

Figures = TypeVar("Figures", bound=wire.Sampled)
Summariser = Callable[[Design, dict[str, Any]], Figures]
"""Makes an answer from a design over the crawled nodes, and the fields of `wire.Sampled`."""


def crawled_alone(evidence: CrawlEvidence) -> Design:
    """The design under which the crawled nodes are all the nodes in question, so intervals have no width."""
    count = len(evidence.crawled)
    return Census(UniformDraws(np.ones(count, int)), count, count)


class Population:
    """The whole graph, as a session's uniform sample and its walk show it."""

    def __init__(self, evidence: CrawlEvidence, query: wire.PrevalenceQuery) -> None:
        if query.graph_nodes and query.graph_nodes < len(evidence.crawled):
            raise InvalidInput("graph_nodes: the session has already seen more nodes than that")
        self._evidence, self._query = evidence, query
        self.size = GraphSize(None, 0) if evidence.reason else GraphSize.of(evidence)
        self.flaw = self._flaw()
        """What is wrong with the uniform sample itself."""
        most = query.graph_nodes or (self.size.nodes.high if self.size.nodes else np.inf)
        self._most_nodes = np.inf if self.flaw else most

    def figures(
        self,
        summarise: Summariser[Figures],
        classes: Ints,
        *,
        of_degrees: bool = False,
        draws: Ints | None = None,
        all_known: bool = True,
        doubt: str | None = None,
    ) -> dict[str, Any]:
        """An answer's `population`, `reason` and `biased_walk`, by the best design that is free of bias.

        `classes` numbers the crawled nodes' values. `draws` is the part of the uniform sample to rest on
        alone, and `all_known` says whether every crawled node's value is right. `doubt` is a contradiction
        in the values themselves.
        """
        evidence, query = self._evidence, self._query
        if evidence.reason:
            return {"population": None, "reason": evidence.reason}
        times = np.bincount(evidence.drawn if draws is None else draws, minlength=len(evidence.crawled))
        drawn = int(np.count_nonzero(times))

        def answer(design: Design, method: str, samples: int, nodes: int, doubt: str | None) -> Figures:
            if doubt or self.flaw == verdicts.SORTED_DRAWS:
                design = Unfounded(design)
            elif all_known and len(evidence.crawled) >= LARGE_SAMPLE * self._most_nodes:
                design = Census(design, len(evidence.crawled), self._most_nodes)
                nodes = nodes if len(evidence.crawled) < self._most_nodes else FEW_DRAWS
            return summarise(design, self.basis(method, samples, nodes, doubt))

        biased = None
        if evidence.walk:
            walk, visited = evidence.walk
            nodes = len(np.unique(visited))
            helps = drawn < nodes * (1 if of_degrees else MOSTLY_DRAWS) and drawn < self._most_nodes / 2
            if bias := evidence.walk_bias or self.flaw:
                biased = summarise(self._weigh(classes), verdicts.basis(query.chosen, len(walk), bias))
            elif draws is None and (helps or query.estimator or query.mean_degree):
                walked = self._weigh(classes)
                doubt = verdicts.WRONG_MEAN_DEGREE if walked.contradicted else doubt
                return {"population": answer(walked, query.chosen, len(walk), nodes, doubt), "reason": None}

        is_large = drawn >= LARGE_SAMPLE * self._most_nodes
        times = np.minimum(times, 1) if is_large or self.size.too_many_repeats else times
        design = UniformDraws(times, self._most_nodes if is_large else np.inf)
        figures = answer(design, "uniform", int(times.sum()), drawn, doubt)
        return {"population": figures, "reason": None, "biased_walk": biased}

    def basis(self, method: str, samples: int, nodes: int, doubt: str | None) -> dict[str, Any]:
        """The fields of `wire.Sampled`, for `samples` draws or visits that met so many distinct `nodes`."""
        basis = verdicts.basis(method, samples, self.flaw or doubt or verdicts.too_few(nodes))
        if len(self._evidence.lost):
            basis["notes"].append(verdicts.LOST_NODES)
        if self._evidence.walk_bias:
            basis["notes"].append(self._evidence.walk_bias)
        return basis

    def _weigh(self, classes: Ints) -> Jackknife:
        assert self._evidence.walk
        (walk, visited), query = self._evidence.walk, self._query
        return Jackknife(
            walk,
            query.chosen,
            classes[visited],
            mean_degree=query.mean_degree,
            visited=visited,
            nodes=len(classes),
        )

    def _flaw(self) -> str | None:
        if self._evidence.is_sorted and self._evidence.used < len(self._evidence.draws):
            return verdicts.SORTED_DRAWS
        if self.size.too_many_repeats:
            return verdicts.NARROW_DRAWS
        if self._query.graph_nodes and not self.size.allows(self._query.graph_nodes):
            return verdicts.WRONG_GRAPH_NODES
        return None
