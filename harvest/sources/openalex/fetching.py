"""The fetch function of a review."""

import time
from contextlib import suppress

from harvest.crawling.fetching import announce
from harvest.errors import SourceError, SourcePaused
from harvest.formats.references.identifiers import lookup_key
from harvest.review.provenance import Provenance
from harvest.review.records import AnySession, ReviewRecords
from harvest.sources import Document, Postponed, Skipped
from harvest.sources.jsonapi import CallFailed
from harvest.sources.openalex.api import OpenAlex, Work
from harvest.sources.openalex.snowball import CITATIONS, Snowball
from harvest.wire import Link, NodeInfo, Observation

HOLD_SECONDS = 300
"""The longest that a pick waits in the session for OpenAlex. The next run may have a key, or a network."""


class Fetcher:
    """Gives a record to judge, or reads a judged one's citations. Threads may share it.

    While OpenAlex is away, the records that the session holds can still be screened.
    """

    def __init__(
        self, session: AnySession, records: ReviewRecords, api: OpenAlex | None, snowball: Snowball
    ) -> None:
        self._session, self._records, self._api, self._snowball = session, records, api, snowball
        self._announced_until = 0.0
        self._shown: set[str] = set()

    def __call__(self, node: str, cursor: str | None = None) -> Document | Observation:
        try:
            if cursor:
                self._snowball.search(node)
                return Observation(node=node, cursor=cursor, cost=0)
            return self._record(node)
        except CallFailed:
            return Observation(node=node, outcome="retry")
        except SourcePaused as pause:
            with self._records.lock:
                if not self._records.references.keys() - self._records.labels.keys() - self._shown:
                    raise
            if time.monotonic() > self._announced_until:
                self._announced_until = time.monotonic() + announce(pause)
            raise Postponed(min(pause.seconds, HOLD_SECONDS)) from None

    def _record(self, node: str) -> Document | Observation:
        records = self._records
        if (noted := records.provenance.get(node)) and noted.sources:
            return self._document(node, None)
        info = self._session.node(node)
        if "title" not in (info.attributes or {}) and not (noted and noted.round):
            return self._looked_up(info)
        if not noted:
            with records.lock:
                records.read(info)
        work = None
        if self._api and (key := records.references[node].openalex):
            with suppress(
                SourcePaused, CallFailed
            ):  # Its references are evidence too, but can be done without.
                work = self._api.work(key)
        return self._document(node, work)

    def _looked_up(self, info: NodeInfo) -> Document | Observation:
        """An id from outside, a hint of release 1, or a reference that is on offer before it was searched."""
        node = info.node
        if self._api is None:
            raise SourceError(f"only OpenAlex has the text of {node}: leave out --offline")
        if [parent for parent in info.parents if self._snowball.search(parent)]:
            raise Postponed(0)  # Now that its text is known, it can be ranked with the others.
        if node in self._records.left_out:
            raise Skipped
        work = self._api.work(key) if (key := lookup_key(node)) else None
        if work is None and info.parents:
            raise Skipped
        if work is None:
            return Observation(node=node, outcome="gone")
        with self._records.lock:
            self._records.keep(node, work.record, self._records.provenance.get(node, Provenance()))
        return self._document(node, work)

    def _document(self, node: str, work: Work | None) -> Document:
        records = self._records
        with records.lock:
            record = records.references[node]
            self._shown.add(node)
            twin = records.find(record, besides=node)
            if twin and self._session.node(twin).outcome in ("ok", "unlabelled"):
                raise Skipped
            links: list[Link] = [records.node_of(cited) for cited in work.references] if work else []
            return Document(
                node=node,
                title=record.title,
                text=record.text,
                attributes=dict.fromkeys(("year", "type", "doi", "authors", "venue"))
                | records.attributes(node),
                neighbors=[link for link in links if link != node],
                more=CITATIONS if record.openalex else None,
            )
