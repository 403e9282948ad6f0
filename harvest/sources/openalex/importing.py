"""A reviewer's records into a session: once each, matched in OpenAlex, and with their earlier decisions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from harvest.crawling.judges import Document, Matching
from harvest.errors import SourcePaused
from harvest.formats.references.record import EarlierDecision, Reference
from harvest.review.duplicates import seem_two
from harvest.review.provenance import Provenance
from harvest.review.records import AnySession, ReviewRecords
from harvest.sources.jsonapi import CallFailed, patiently
from harvest.sources.openalex import matching
from harvest.sources.openalex.api import OpenAlex, Work
from harvest.sources.openalex.inputs import Paper
from harvest.sources.openalex.snowball import CITATIONS
from harvest.wire import Candidate, Observation

BATCH = 500
"""The records that are matched and then stored together. An import that is stopped loses at most these."""


def batches(listed: list[Paper]) -> Iterator[list[Paper]]:
    return (listed[start : start + BATCH] for start in range(0, len(listed), BATCH))


class Importer:
    """Call `match` and then `store` on each batch. Doing so again changes nothing, and asks for nothing."""

    def __init__(self, records: ReviewRecords, api: OpenAlex | None, guide: Matching | None = None) -> None:
        self._records, self._api, self._guide = records, api, guide
        self.problems: list[str] = []
        self.obstacle = "" if api else "the run is offline"
        """Why not all records could be looked up."""
        self.seeds: list[str] = []
        self.unreadable: Counter[str] = Counter()
        """By source, the records that have nothing to screen."""
        self.decided = 0
        self.sources: dict[str, Counter[str]] = {}
        """By node, where this run met it."""
        self._matched: dict[str, Reference] = {}
        """By OpenAlex id, the first record that this run matched to it."""

    def match(self, batch: list[Paper], *, wait: bool = False) -> None:
        """Look up those that the session lacks. Without `wait`, a pause leaves the rest for a later run."""
        self._look_up([paper for paper in batch if not (paper.looked_up or self._known(paper))], wait)

    def store(self, session: AnySession, batch: list[Paper]) -> None:
        """Give the session what is new in the batch."""
        records = self._records
        candidates, observations = [], []
        for node, (paper, is_news) in self._placed(batch).items():
            record, decisions = records.references[node], self._decisions(node, paper)
            cites = [cited for cited in map(records.node_of, paper.cites) if cited != node]
            content: dict[str, Any] = {"node": node, "text": record.text, "neighbors": cites}
            content["attributes"] = records.attributes(node)
            if decisions:
                content["more"] = CITATIONS if record.openalex else None
                for included, screener, reason in decisions:
                    by = " ".join((screener or next(iter(paper.sources))).split())[:200]
                    observations.append(
                        Observation(**content, target=included, by=by, reason=reason[:1000] or None)
                    )
                records.labels[node] = decisions[0].included
                self.decided += 1
            elif is_news and node in records.labels:
                observations.append(Observation(**content, outcome="unlabelled"))
            elif is_news:
                promising = bool(self._guide and self._guide(Document(node, record.title, record.text)))
                candidates.append(Candidate(**content, promising=promising))
            if paper.is_seed and node not in records.labels:
                self.seeds.append(node)
        if candidates:
            session.add_candidates(candidates)
            records.readmit(session, (candidate.node for candidate in candidates))
        for start in range(0, len(observations), BATCH):
            session.report(observations[start : start + BATCH])

    def left_to_match(self) -> list[Paper]:
        """The session's records that an earlier run could not look up."""
        return [
            Paper(self._records.references[node], node=node)
            for node, provenance in self._records.provenance.items()
            if provenance.sources and not provenance.looked_up
        ]

    def match_late(self, batch: list[Paper]) -> list[Paper]:
        """Look up some of those, and return the ones to store."""
        self._look_up(batch, wait=False)
        done = [paper for paper in batch if paper.looked_up]
        for paper in done:  # Now, so that the links among them lead to their nodes.
            self._records.keep(paper.node, paper.reference, self._records.provenance[paper.node])
        return done

    def _placed(self, batch: list[Paper]) -> dict[str, tuple[Paper, bool]]:
        """The papers by node, each with whether it is news. Matching may have shown two to be one."""
        placed: dict[str, tuple[Paper, bool]] = {}
        for paper in batch:
            known = self._known(paper)
            is_lost_seed = paper.is_seed and paper.looked_up and not paper.is_matched
            if not known and (is_lost_seed or not paper.is_readable):
                self.problems.append(self.unresolved(paper))
            if not (known or paper.is_readable):
                self.unreadable += paper.sources
                continue
            node = known or paper.reference.openalex or paper.node
            is_news = self._note(node, paper)
            first, was_news = placed.get(node, (paper, False))
            if first is not paper:
                first.join(paper)
            placed[node] = first, is_news or was_news
        return placed

    def _known(self, paper: Paper) -> str | None:
        return paper.node if paper.node in self._records.references else self._records.find(paper.reference)

    def _look_up(self, batch: list[Paper], wait: bool) -> None:
        def identifiers_then_titles(api: OpenAlex) -> None:
            left = [paper for paper in batch if not paper.looked_up]
            for place, work in matching.by_identifier(api, [paper.reference for paper in left]).items():
                self._match(left[place], work)
            for paper in left:
                paper.looked_up |= not matching.has_searchable_title(paper.reference)
            left = [paper for paper in left if not paper.looked_up]
            for found in matching.by_title(api, [paper.reference for paper in left]):
                for place, titled in found.items():
                    left[place].looked_up = True
                    if titled:
                        self._match(left[place], titled)
            if not all(paper.looked_up for paper in left):
                self.obstacle = "too little of today's OpenAlex allowance is left to search for titles"

        if self._api and batch:
            call = partial(identifiers_then_titles, self._api)
            try:
                patiently(call) if wait else call()
            except CallFailed as failure:
                self.obstacle = str(failure)
            except SourcePaused as pause:
                self._api, self.obstacle = None, str(pause)

    def _match(self, paper: Paper, work: Work) -> None:
        """A work stands for one paper, though all the abstracts of a supplement may have its DOI."""
        name = work.record.openalex
        stored = self._records.references.get(self._records.node_of(name))
        if not seem_two(paper.reference, stored or self._matched.setdefault(name, paper.reference)):
            paper.match(work)

    def _note(self, node: str, paper: Paper) -> bool:
        """Add the paper to what is known of its node. Returns whether that told anything new."""
        known, earlier = self._records.references.get(node), self._records.provenance.get(node, Provenance())
        reference = replace(known.completed(paper.reference) if known else paper.reference, decisions=())
        met = self.sources[node] = self.sources.get(node, Counter()) + paper.sources
        noted = {
            "sources": list((Counter(earlier.sources) | met).elements()),  # A file may be given again.
            "added": earlier.added or date.today(),
            "round": 0,
            "looked_up": earlier.looked_up or paper.looked_up or bool(known and known.openalex),
        }
        provenance = earlier.model_copy(update=noted)
        self._records.keep(node, reference, provenance)
        return (reference, provenance.model_dump()) != (known, earlier.model_dump())

    def _decisions(self, node: str, paper: Paper) -> list[EarlierDecision]:
        """The decisions to import, an inclusion first: it holds until a conflict is settled."""
        decisions = sorted(paper.reference.decisions, key=lambda decision: not decision.included)
        answers = {decision.included for decision in decisions}
        by_screener = {decision.by: decision for decision in reversed(decisions)}
        problem = ""
        if (label := self._records.labels.get(node)) is not None:
            problem, decisions = (
                "Decided otherwise in the session, which stands" * (answers == {not label}),
                [],
            )
        elif None in answers:
            problem, decisions = 'A screener said "maybe", so judged anew' * (len(answers) > 1), []
        elif (
            len(answers) > 1
            and len({decision.included for decision in by_screener.values() if decision.by}) < 2
        ):
            problem, decisions = "Both included and excluded, so judged anew", []
        elif len(answers) > 1:
            problem = "The screeners disagree, so listed as a conflict"
        if problem:
            self.problems.append(f"{problem}: {paper.reference.description}")
        return [decision for decision in decisions if by_screener[decision.by] is decision]

    def unresolved(self, paper: Paper) -> str:
        """Why the paper is not matched, in a line."""
        reference = paper.reference
        if not paper.looked_up and reference.keys:
            cause = self.obstacle
        elif reference.keys:
            cause = f"OpenAlex has no {' or '.join(reference.keys)}" + " with that title" * bool(
                reference.title
            )
        else:
            cause = "it has no DOI" + " and its title was not found" * bool(reference.title)
        kept = " (it is kept, without citations)" * bool(reference.text)
        return f"Unresolved{kept}, as {cause}: {reference.description}"
