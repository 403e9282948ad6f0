"""One run of a review: its records go into the session, and its citations are brought up to date."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from harvest.client.clients import RemoteSession
from harvest.crawling.job import DEFAULT_BUDGET
from harvest.crawling.judges import Document, Matching
from harvest.errors import InvalidInput, SourcePaused
from harvest.review.protocol import ReviewProtocol
from harvest.review.provenance import SourceNote, source_metadata, source_notes
from harvest.review.records import ReviewRecords, screened_nodes, unscreened_nodes
from harvest.sources import Feedback
from harvest.sources.jsonapi import CallFailed, patiently
from harvest.sources.openalex.api import PAGE, OpenAlex
from harvest.sources.openalex.fetching import Fetcher
from harvest.sources.openalex.importing import Importer, batches
from harvest.sources.openalex.inputs import Input, Paper, papers
from harvest.sources.openalex.options import OpenAlexOptions
from harvest.sources.openalex.requests import Requester
from harvest.sources.openalex.searches import add_search, next_page
from harvest.sources.openalex.snowball import Snowball
from harvest.wire import Observation


class ReviewRun:
    """Call `prepare`, `fill`, `fetch` for each pick, `finish` and `close`. It adds to `notes`."""

    def __init__(
        self,
        options: OpenAlexOptions,
        resumed: RemoteSession | None,
        feedback: Feedback,
        guide: Matching | None,
        notes: list[str],
    ) -> None:
        if options.offline and (options.search or (options.random_nodes and not resumed)):
            raise InvalidInput("--search and --random-nodes need OpenAlex: leave out --offline")
        self._options, self._feedback, self._guide, self._notes = options, feedback, guide, notes
        info = resumed.info() if resumed else None
        self._is_new, self._is_filled = info is None, False
        self._protocol = options.protocol(ReviewProtocol.kept_in(info) if info else ReviewProtocol())
        self._sources = source_notes(info.metadata if info else {})
        self._records = (
            ReviewRecords(screened_nodes(resumed), unscreened_nodes(resumed)) if resumed else ReviewRecords()
        )
        key = options.api_key.get_secret_value() if options.api_key else None
        self._api = OpenAlex(Requester(options.openalex_url, key, options.rate, options.user_agent))
        self._importer = Importer(self._records, None if options.offline else self._api, guide)

    def prepare(self, inputs: list[Input], random_seed: int | None) -> dict[str, Any]:
        """Returns a new session's settings. It asks OpenAlex already, so that a bad start makes none."""
        options, self._inputs, self._papers = self._options, inputs, papers(inputs)
        self._late = self._importer.left_to_match()
        first = next(batches(self._papers), [])
        self._importer.match(first, wait=not options.pool)
        for query in options.search:
            add_search(self._sources, query, self._protocol.years)
        begun = [
            (name, note) for name, note in self._sources.items() if note.cursor == "*" and not options.offline
        ]
        self._first_pages = [patiently(partial(next_page, self._api, *search)) for search in begun]
        seed = secrets.randbits(31) if random_seed is None else random_seed % 2**31
        sample = patiently(partial(self._api.sample, options.random_nodes * self._is_new, seed))
        has_any = sample or any(self._first_pages) or len(first) < len(self._papers)
        if self._is_new and not (has_any or any(paper.is_readable for paper in first)):
            for paper in first:
                self._feedback.say(self._importer.unresolved(paper))
            cause = self._importer.obstacle or "OpenAlex knows none of the seeds"
            raise InvalidInput(
                f"there is nothing to screen: {cause if first else 'the search found nothing'}"
            )
        found = sum(min(note.results or 0, options.max_results) for note in self._sources.values())
        return {
            "directed": True,
            "follow": self._protocol.follow,
            "budget": max(DEFAULT_BUDGET, found + len(self._papers) * bool(options.pool)),
            "random_nodes": sample,
            "metadata": self._protocol.metadata(),
        }

    def fill(self, session: RemoteSession) -> None:
        options = self._options
        # Offline, a reference could be offered but not shown.
        session.update(
            follow="none" if options.offline else self._protocol.follow, metadata=self._protocol.metadata()
        )
        protocol = ReviewProtocol(snowball="none") if options.offline else self._protocol
        self._snowball = Snowball(
            session, self._records, self._api, protocol, options.max_citing, self._guide
        )
        self._fetcher = Fetcher(
            session, self._records, None if options.offline else self._api, self._snowball
        )
        self._match_late(session)
        self._import(session)
        self._search(session)
        self._search_citations()
        self._is_filled = True

    def fetch(self, node: str, cursor: str | None = None) -> Document | Observation:
        return self._fetcher(node, cursor)

    def finish(self, session: RemoteSession) -> None:
        session.update(follow=self._protocol.follow)
        if not self._is_filled:  # It was stopped meanwhile.
            return
        if due := self._search_citations():
            self._notes.append(
                f"Papers whose citations are still to be read: {due:,}. The next run reads them."
            )
        seeds = self._snowball.seed_references()
        if cut := sorted(node.node for node in seeds if self._records.provenance[node.node].is_cut):
            self._notes.append(f"Not all citing works were read (see --max-citing) of: {', '.join(cut)}")
        if conflicts := session.info().conflicts:
            self._notes.append(f"Screeners disagree on {conflicts:,}: see `harvest screen --conflicts`.")

    def close(self) -> None:
        self._api.requester.close()

    def _match_late(self, session: RemoteSession) -> None:
        matched: list[Paper] = []
        try:
            for batch in self._counted(self._late, "Looking up earlier records"):
                matched += self._importer.match_late(batch)
        finally:
            for batch in batches(matched):
                self._importer.store(session, batch)

    def _import(self, session: RemoteSession) -> None:
        importer = self._importer
        for place, batch in enumerate(self._counted(self._papers, "Importing records")):
            if place:
                importer.match(batch, wait=not self._options.pool)
            importer.store(session, batch)
        session.add_seeds(importer.seeds)
        for given in filter(lambda given: given.references, self._inputs):
            self._sources.setdefault(given.name, SourceNote()).unreadable = importer.unreadable[given.name]
        session.update(metadata=source_metadata(self._sources))

        for problem in importer.problems:
            self._feedback.say(problem)
        self._notes += importer.problems
        if nodes := importer.sources:
            read, matched = (
                sum(met.total() for met in nodes.values()),
                sum(bool(self._records.references[n].openalex) for n in nodes),
            )
            self._feedback.say(
                f"Records: {read:,}. Duplicates: {read - len(nodes):,}. Papers: {len(nodes):,}, "
                f"{matched:,} of them found in OpenAlex and {importer.decided:,} with a decision to import."
            )
        if (left := len(importer.left_to_match())) and not self._options.offline:
            self._tell(
                f"{left:,} records were not looked up, as {importer.obstacle}. The next run tries again."
            )

    def _search(self, session: RemoteSession) -> None:
        def store(page: list[Paper]) -> None:
            self._importer.store(session, page)
            session.update(metadata=source_metadata(self._sources))

        store([paper for page in self._first_pages for paper in page])
        for name, note in self._sources.items():
            left = min(note.results or 0, self._options.max_results) - note.read
            pages = range(0 if self._options.offline else -(-left // PAGE))
            cause = "see --max-results"
            try:
                for _ in self._feedback.counted(pages, f"Reading {name}", len(pages)):
                    if note.cursor:
                        store(next_page(self._api, name, note))
            except (SourcePaused, CallFailed) as obstacle:
                cause = f"{obstacle}; the next run goes on"
            if note.cursor:
                self._tell(f"{name}: {note.read:,} of {note.results:,} results were taken ({cause}).")

    def _search_citations(self) -> int:
        """Read all that are due, as far as OpenAlex answers. Returns how many papers' are left."""
        due = [node.node for node in self._snowball.seed_references() if self._snowball.is_due(node)]
        left = len(due)
        with suppress(SourcePaused):
            for node in self._feedback.counted(due, "Reading citations", len(due)):
                with suppress(CallFailed):
                    self._snowball.search(node)
                    left -= 1
        return left

    def _counted(self, listed: list[Paper], doing: str) -> Iterable[list[Paper]]:
        runs = list(batches(listed))
        return self._feedback.counted(runs, doing, len(runs))

    def _tell(self, text: str) -> None:
        """Now, and again at the end."""
        self._feedback.say(text)
        self._notes.append(text)
