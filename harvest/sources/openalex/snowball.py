"""Citation searching: what a paper cites and what cites it, as far as the review's protocol goes."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from harvest.crawling.judges import Matching
from harvest.review.protocol import ReviewProtocol
from harvest.review.provenance import CitationSearch, Provenance
from harvest.review.records import AnySession, ReviewRecords, screened_nodes
from harvest.sources.openalex.api import OpenAlex, Work
from harvest.wire import Link, Neighbor, NodeInfo, Observation

CITATIONS = "citations"
"""A decision is stored at once with this cursor, and the session asks for the page if it follows the node."""


class Snowball:
    """Threads may share it."""

    def __init__(
        self,
        session: AnySession,
        records: ReviewRecords,
        api: OpenAlex,
        protocol: ReviewProtocol,
        max_citing: int,
        guide: Matching | None = None,
    ) -> None:
        self._session, self._records, self._api = session, records, api
        self._protocol, self._max_citing, self._guide = protocol, max_citing, guide
        self._directed = session.info().directed
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def seed_references(self) -> Iterator[NodeInfo]:
        """The screened papers whose citations the protocol follows."""
        return filter(
            self._follows, screened_nodes(self._session, self._protocol.follow == "targets" or None)
        )

    def is_due(self, node: NodeInfo) -> bool:
        """Whether the protocol asks for citations of this paper that have not been read."""
        if not self._follows(node):
            return False
        # Release 1, whose sessions are undirected, read them at once, but never for an imported exclusion.
        if not self._directed and node.imported and not node.target:
            return False
        if "openalex" not in (node.attributes or {}):
            return not node.complete
        return bool(node.more) or any(self._directions(node.node))

    def search(self, name: str) -> bool:
        """Read what is due of this paper's citations, and tell the session. Returns whether any was."""
        with self._locks[name]:
            node = self._session.node(name)
            if name not in self._records.references and node.attributes:
                with self._records.lock:
                    self._records.read(node)
            if not self.is_due(node):
                return False
            work = self._api.work(self._records.references[name].openalex)
            backward, forward = self._directions(name)
            references = work.references if work else []
            cited = self._api.works(references, few=0) if backward else {}
            citing, total = self._citing(work) if forward and work else ([], 0)
            with self._records.lock:
                nearer = self._report(
                    node, references, cited if backward else None, citing if forward else None, total
                )
        for other in nearer:
            self.search(other)
        return True

    def _follows(self, node: NodeInfo) -> bool:
        record = self._records.references.get(node.node)
        followed = node.target or (self._protocol.follow == "all" and node.outcome in ("ok", "unlabelled"))
        return bool(record and record.openalex and followed and self._protocol.follow != "none")

    def _directions(self, node: str) -> tuple[bool, bool]:
        """Whether to read its references, and whether the works that cite it."""
        protocol, noted = self._protocol, self._records.provenance[node]
        if not protocol.goes_on_from(noted.round):
            return False, False
        backward, forward = (
            not done or done.years != protocol.years for done in (noted.backward, noted.forward)
        )
        is_cut = bool(noted.forward and noted.forward.read < min(noted.forward.listed, self._max_citing))
        return protocol.backward and backward, protocol.forward and (forward or is_cut)

    def _citing(self, work: Work) -> tuple[list[Work], int]:
        """The citing works, up to the limit, and how many there are."""
        citing: dict[str, Work] = {}
        total = work.cited_by
        if total and self._max_citing:
            for page in self._api.citing(work.record.openalex, self._protocol.years):
                citing |= {one.record.openalex: one for one in page.works}
                total = page.total
                if len(citing) >= self._max_citing:
                    break
        return list(citing.values())[: self._max_citing], total

    def _report(
        self,
        node: NodeInfo,
        references: list[str],
        cited: dict[str, Work] | None,
        citing: list[Work] | None,
        total: int,
    ) -> list[str]:
        """Returns the papers that this one reaches in fewer rounds than any did before."""
        records, years, noted = self._records, self._protocol.years, self._records.provenance[node.node]
        hints: dict[str, Neighbor] = {}
        nearer: list[str] = []

        def admitted(works: list[Work]) -> tuple[list[Link], int]:
            names = [self._admit(work, noted.round + 1, hints, nearer) for work in works]
            links = [hints.get(name, name) for name in dict.fromkeys(names) if name and name != node.node]
            return links, names.count(None)

        backward, outside = admitted([cited[work] for work in references if work in cited] if cited else [])
        if cited is not None:
            count, missing = len(references), sum(work not in cited for work in references)
            noted.backward = CitationSearch(
                years=years, listed=count, read=count, missing=missing, outside_years=outside
            )
        forward, outside = admitted(citing or [])
        if citing is not None:
            noted.forward = CitationSearch(years=years, listed=total, read=len(citing), outside_years=outside)

        # The session knows its references as evidence, and would offer them all.
        left_out = [work for work in references if work not in records.references]
        noted.left_out = left_out
        if left_out:
            records.left_out.update(left_out)
            self._session.exclude(left_out)
        page = Observation(
            node=node.node,
            outcome="unlabelled",
            cursor=node.more,
            cost=0,
            attributes=records.attributes(node.node),
            neighbors=backward if self._directed else backward + forward,
            in_neighbors=forward if self._directed and citing is not None else None,
        )
        self._session.observe(page.model_copy(update=self._guide.marks(page)) if self._guide else page)
        records.readmit(self._session, hints)
        return nearer

    def _admit(self, work: Work, round: int, hints: dict[str, Neighbor], nearer: list[str]) -> str | None:
        """The work's node, or None if it is outside the years. Adds to `hints` what is news of it."""
        records = self._records
        node = records.find(work.record)
        if node is None and not self._protocol.years.admits(work.record.year):
            return None
        if node is None:
            node = work.record.openalex
            records.keep(node, work.record, Provenance(round=round, added=date.today()))
        elif records.provenance[node].round > round:
            records.provenance[node].round = round
            nearer.append(node)
        else:
            return node
        hints[node] = Neighbor(
            node=node, text=records.references[node].text, attributes=records.attributes(node)
        )
        return node
