"""The frontier for readers: each node with the learner and the evidence behind it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from harvest.arrays import Floats
from harvest.engine import views
from harvest.engine.frontier import NAMED
from harvest.engine.graph import OTHER, TARGET
from harvest.engine.state import State
from harvest.features import WIDTH, Feature
from harvest.selection.arms import Arm
from harvest.selection.evidence import Evidence
from harvest.selection.telling_terms import telling_terms
from harvest.wire import FrontierNode

STRIKING_HINT, STRIKING_TOPIC = 0.15, 1.0
"""Scores that are about a standard deviation above the frontier's."""
QUEUED = {"seed": "It is a seed.", "random_node": "It was drawn at random.", "walk": "The walk goes there."}


def frontier_node(
    state: State,
    vertex: int,
    learner: str,
    score: float | None = None,
    hints: Sequence[str] = (),
    reasons: Sequence[str] = (),
) -> FrontierNode:
    graph, record = state.graph, state.records.get(vertex)
    node, labels = graph.ids[vertex], graph.labels[graph.neighbors(vertex)]
    targets, others = int((labels == TARGET).sum()), int((labels == OTHER).sum())
    cursor = record.more if record and state.missing(node) == "page" else None
    if queued := state.queue.get(node) or state.dequeued.get(node):
        learner, score = queued, None
    elif state.settings.mode == "harvest" and not record and state.frontier.origins[vertex] & NAMED:
        learner, score = "random_node", None
    sentences = ["It has more links to read." if cursor else QUEUED.get(learner, ""), *reasons]
    if targets or others:
        sentences.append(f"It is linked with {_counted(targets, 'target')} and {_counted(others, 'other')}.")
    return FrontierNode(
        node=node,
        learner="page" if cursor else learner,
        score=None if cursor else score,
        via=graph.via(vertex),
        target_neighbors=targets,
        other_neighbors=others,
        hints=list(hints),
        why=" ".join(filter(None, sentences)) or "Nothing speaks for it yet.",
        title=views.title(state, vertex),
        cursor=cursor,
    )


def explain(evidence: Evidence, arms: Sequence[Arm], vertices: list[int]) -> list[FrontierNode]:
    """Each is put down to the arm that ranks it highest among these; the first arm wins a tie."""
    array = np.array(vertices, np.int32)
    features = evidence.peek(array)
    by_arm = _scores(arms, features)
    names, scores = list(by_arm), np.array(list(by_arm.values()))
    keenest = np.argmax([np.searchsorted(np.sort(row), row) for row in scores], axis=0)
    return [
        frontier_node(
            evidence.state,
            vertex,
            names[arm],
            scores[arm, place],
            shared,
            list(_reasons(features[place], shared, of_topic)),
        )
        for place, (vertex, arm, (shared, of_topic)) in enumerate(
            zip(vertices, keenest, telling_terms(evidence.state, evidence.relevance, vertices), strict=True)
        )
    ]


def _reasons(features: Floats, shared: list[str], of_topic: list[str]) -> Iterator[str]:
    if len(features) < WIDTH:
        return
    if features[Feature.PROMISING]:
        yield "It is marked as promising."
    if of_topic:
        yield f"It has words of the topic: {', '.join(of_topic)}."
    if features[Feature.TOPIC_MEANING] > STRIKING_TOPIC:
        yield "Its meaning is near the topic's."
    if shared:
        yield f"Like the targets, it has: {', '.join(shared)}."
    elif features[Feature.HINT] > STRIKING_HINT and not of_topic:
        yield "What is known of it is like what is sought."


def _scores(arms: Sequence[Arm], features: Floats) -> dict[str, Floats]:
    scores = {}
    for arm in arms:
        with suppress(Exception):  # A learner's failure is the next pick's to find and to log.
            if arm.ready:
                scores[arm.name] = arm.ask(features)
    return scores or {"mod": features[:, Feature.TARGETS]}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
