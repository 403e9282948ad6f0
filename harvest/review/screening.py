"""Several screeners on the same records: a blind second opinion, conflicts, corrections and agreement."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

from pydantic import BaseModel

from harvest.review.records import AnySession, screened_nodes
from harvest.text.tokens import searcher
from harvest.wire import LabelInfo, NodeInfo, Observation

UNNAMED = "(unnamed)"
"""The screener of a label that names none: a program, or a person who used release 1."""


class Agreement(BaseModel):
    """How two screeners decided on the records that both have screened."""

    screeners: tuple[str, str]
    both_included: int
    only_first: int
    only_second: int
    both_excluded: int
    kappa: float | None
    """Cohen's kappa. It is undefined if both gave one and the same answer throughout."""

    @property
    def records(self) -> int:
        return self.both_included + self.only_first + self.only_second + self.both_excluded


def opinions(node: NodeInfo) -> dict[str, LabelInfo]:
    """Each screener's own latest label. One that settles a conflict was made knowing the others."""
    return {label.by or UNNAMED: label for label in node.labels if not label.settles}


def in_conflict(node: NodeInfo) -> bool:
    """Whether screeners disagree and nobody has settled it, even if the first of them is unnamed."""
    is_second_opinion = len(node.labels) > 1 and node.by is None and node.labels[-1].by is not None
    return node.conflict or (is_second_opinion and node.labels[-1].target != node.target)


def conflicts(session: AnySession) -> list[NodeInfo]:
    return list(filter(in_conflict, screened_nodes(session)))


def for_second_screener(session: AnySession, by: str, sample: int | None = None) -> list[NodeInfo]:
    """The records that others have decided and `by` has not, of a random sample of this size if one is given.

    They are shuffled, the same way each time: the first screener met the likeliest first.
    """
    decided = [node for node in screened_nodes(session) if opinions(node).keys() - {by}]
    decided.sort(key=lambda node: hashlib.sha256(f"{session.id} {node.node}".encode()).digest())
    return [node for node in decided[:sample] if all(label.by != by for label in node.labels)]


def matching(session: AnySession, words: str) -> list[NodeInfo]:
    """The decided records with this id, or else with these words in their title or DOI, the latest first."""
    decided = [node for node in screened_nodes(session) if node.target is not None][::-1]
    has_words = searcher(words)

    def name(node: NodeInfo) -> str:
        named = (str((node.attributes or {}).get(field) or "") for field in ("title", "doi", "pmid"))
        return " ".join([node.node, *named, (node.text or "").partition("\n")[0]])

    exact = [node for node in decided if words in (node.node, *node.aliases)]
    return exact or [node for node in decided if has_words(name(node))]


def decide(session: AnySession, node: str, target: bool, by: str, reason: str | None = None) -> None:
    """Store a screener's own opinion. A second opinion leaves the first in force; a changed one holds."""
    if by in opinions(session.node(node)):
        session.relabel({node: target}, by=by, reason=reason)
    else:
        session.observe(Observation(node=node, target=target, by=by, reason=reason))


def settle(session: AnySession, node: str, target: bool, by: str, reason: str | None = None) -> None:
    """Store a decision that stands over all earlier ones."""
    session.relabel({node: target}, by=by, reason=reason, settles=True)


def correct(session: AnySession, node: str, target: bool, by: str, reason: str | None = None) -> None:
    """Change a decision that the screener has been shown: their own, if it is the only one."""
    is_own = {label.by for label in session.node(node).labels} == {by}
    (decide if is_own else settle)(session, node, target, by, reason)


def agreements(nodes: Iterable[NodeInfo]) -> list[Agreement]:
    """One for each pair of screeners who have records in common."""
    tables: defaultdict[tuple[str, str], Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for node in nodes:
        labels = opinions(node)
        for first, second in combinations(sorted(labels), 2):
            tables[first, second][labels[first].target, labels[second].target] += 1
    return [_agreement(pair, table) for pair, table in sorted(tables.items())]


def _agreement(screeners: tuple[str, str], table: Counter[tuple[bool, bool]]) -> Agreement:
    """Cohen's (1960) kappa, (observed - chance) / (1 - chance), written out for a table of two by two."""
    a, b, c, d = (table[first, second] for first in (True, False) for second in (True, False))
    scale = (a + b) * (b + d) + (a + c) * (c + d)
    kappa = 2 * (a * d - b * c) / scale if scale else None
    return Agreement(
        screeners=screeners, both_included=a, only_first=b, only_second=c, both_excluded=d, kappa=kappa
    )
