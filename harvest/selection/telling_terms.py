"""The terms of a node's hint that speak for it, for readers of the frontier."""

from typing import NamedTuple

import numpy as np

from harvest.engine.state import State
from harvest.selection.documents import TOPIC
from harvest.selection.relevance import Relevance
from harvest.selection.terms import attribute_terms, readable
from harvest.text.tokens import words

LIFT = 1.5
"""A term is shown as evidence only if it is this much commoner among targets."""
RARE = 0.02
"""A topic's word of three letters or fewer is shown only if no more than this share of the texts has it."""
MOST, CHARACTERS = 5, 2000
"""How many terms of each kind are shown, and in how much of a text they are sought."""


class TellingTerms(NamedTuple):
    of_targets: list[str]
    of_topic: list[str]


def telling_terms(state: State, relevance: Relevance, vertices: list[int]) -> list[TellingTerms]:
    """For each vertex, the terms that it shares most with the targets, and its rarest words of the topic."""
    if relevance.taught is None:
        return [TellingTerms([], [])] * len(vertices)
    documents, index = relevance.documents, relevance.documents.index
    frequencies, (targets, others) = index.frequencies[: len(index)], relevance.taught
    of_targets, of_others = index.shares(targets), index.shares(others)
    telling = (of_targets > LIFT * of_others) & (frequencies >= min(3, 1 + len(targets)))
    lift = np.append(np.where(telling, of_targets - of_others, 0), 0)  # An unknown term's number is -1.
    topic, rare = set(index.terms(TOPIC).tolist()), 2 + RARE * index.documents

    def terms_of(vertex: int) -> TellingTerms:
        text = state.texts.text(documents.texts[2 * vertex + 1]) or ""
        own = {word: index.term(word, False) for word in dict.fromkeys(words(text[:CHARACTERS]))}
        tags = {readable(tag): index.term(tag, True) for tag in attribute_terms(state.hints.of(vertex)[1])}
        lifts = {name: lift[term] for name, term in (own | tags).items() if lift[term]}
        counts = {
            word: frequencies[term]
            for word, term in own.items()
            if term in topic and (len(word) > 3 or not word.isascii() or frequencies[term] <= rare)
        }
        return TellingTerms(
            sorted(lifts, key=lifts.__getitem__, reverse=True)[:MOST],
            sorted(counts, key=counts.__getitem__)[:MOST],
        )

    return list(map(terms_of, vertices))
