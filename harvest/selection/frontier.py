"""The frontier for readers: its best nodes, each with the learner and the evidence behind it."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.engine.state import State
from harvest.features import Feature
from harvest.selection.arms import Arm
from harvest.selection.evidence import Evidence
from harvest.wire import Candidate


def candidates(evidence: Evidence, lead: Arm, arms: Sequence[Arm], start: int, stop: int) -> list[Candidate]:
    """A slice of the open nodes: those that are queued, and then the rest as `lead` ranks them."""
    state, graph = evidence.state, evidence.graph
    vertices = _ordered(state, lead.ranking.scores, stop)[start:]
    features = evidence.features(vertices)
    verdicts = _verdicts(sorted(arms, key=lambda arm: arm is not lead), features)
    names, scores = list(verdicts), np.array(list(verdicts.values()))
    keenest = np.argmax([np.searchsorted(np.sort(row), row) for row in scores], axis=0)
    counts = np.expm1(features[:, [Feature.TARGETS, Feature.OTHERS]]).round()
    hints = evidence.hints.evidence(vertices)
    return [
        Candidate(
            node=graph.ids[vertex],
            learner=(reason := state.queue.get(graph.ids[vertex])) or names[keenest[place]],
            score=None if reason else scores[keenest[place], place],
            via=graph.via(vertex),
            target_neighbors=int(counts[place, 0]),
            other_neighbors=int(counts[place, 1]),
            hints=hints[place],
        )
        for place, vertex in enumerate(vertices.tolist())
    ]


def _ordered(state: State, scores: Floats, count: int) -> Ints:
    queued = np.array([state.graph.ids.find(node) for node in state.queued(count)], np.int32)
    others = state.graph.open.copy()
    others[queued] = False
    vertices = np.flatnonzero(others).astype(np.int32)
    ranks = -scores[vertices]
    if count < len(vertices):
        near = ranks <= np.partition(ranks, count)[count]
        vertices, ranks = vertices[near], ranks[near]
    return np.concatenate([queued, vertices[np.argsort(ranks, kind="stable")[:count]]])[:count]


def _verdicts(arms: Sequence[Arm], features: Floats) -> dict[str, Floats]:
    verdicts = {}
    for arm in arms:
        with suppress(Exception):  # A learner's failure is the next pick's to find and to log.
            if arm.ready:
                verdicts[arm.name] = arm.ask(features)
    return verdicts or {"mod": features[:, Feature.TARGETS]}
