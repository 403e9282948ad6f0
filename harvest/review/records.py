"""The records that a session holds, among which a new record's duplicate is found."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from harvest.client.clients import RemoteSession, every
from harvest.formats.references.identifiers import find_work
from harvest.formats.references.record import Reference
from harvest.review.duplicates import ReferenceIndex
from harvest.review.provenance import Provenance
from harvest.wire import Attributes, NodeInfo

if TYPE_CHECKING:
    from harvest.session import Session

AnySession: TypeAlias = "Session | RemoteSession"


def screened_nodes(session: AnySession, target: bool | None = None) -> Iterator[NodeInfo]:
    """The nodes that were fetched, with a decision or waiting for one; or only those with this label."""
    return (node for node in every(session.nodes, target=target) if node.outcome != "gone")


def unscreened_nodes(session: AnySession) -> Iterator[NodeInfo]:
    """The nodes that are on offer or set aside."""
    for outcome in ("seen", "parked"):
        yield from every(session.nodes, outcome=outcome)


class ReviewRecords:
    """Whoever reads or changes it beside other threads holds `lock`."""

    def __init__(self, screened: Iterable[NodeInfo] = (), unscreened: Iterable[NodeInfo] = ()) -> None:
        self.lock = threading.RLock()
        self._duplicates = ReferenceIndex[str]()
        self.references = self._duplicates.records
        self.provenance: dict[str, Provenance] = {}
        self.labels: dict[str, bool | None] = {}
        """Those of the screened records, as they were when this was read or an import gave them."""
        self._nodes: dict[str, str] = {}
        """By OpenAlex id, where the node has another."""
        for node in unscreened:
            if node.text or node.attributes:
                self.read(node)
        for node in screened:
            self.read(node)
            self.labels[node.node] = node.target
        self.left_out = {work for noted in self.provenance.values() for work in noted.left_out}
        """The references that were excluded from the session: deleted, duplicate, or outside the protocol."""

    def readmit(self, session: AnySession, nodes: Iterable[str]) -> None:
        """Put those of these new records on offer that were left out before. Only a seed undoes that."""
        if again := [node for node in nodes if node in self.left_out]:
            self.left_out.difference_update(again)
            session.add_seeds(again)

    def read(self, node: NodeInfo) -> None:
        """Note a node of the session's, such as one that another run has added meanwhile."""
        reference = Reference.of_node(node.text, node.attributes)
        reference = replace(reference, openalex=reference.openalex or find_work(node.node))
        self.keep(node.node, reference, Provenance.of(node.attributes))
        self._nodes |= dict.fromkeys(node.aliases, node.node)

    def keep(self, node: str, reference: Reference, provenance: Provenance) -> None:
        """Note the record under this node. The session is not told."""
        self._duplicates.add(node, reference)
        self.provenance[node] = provenance
        if reference.openalex and reference.openalex not in self.references:
            self._nodes.setdefault(reference.openalex, node)

    def find(self, reference: Reference, besides: str | None = None) -> str | None:
        """The node of the same paper, if there is one other than `besides`."""
        node = self.node_of(reference.openalex)
        return (
            node if node in self.references and node != besides else self._duplicates.find(reference, besides)
        )

    def node_of(self, work: str) -> str:
        """The node that stands for the work with this OpenAlex id: most often, that id."""
        return self._nodes.get(work, work)

    def attributes(self, node: str) -> Attributes:
        return self.references[node].attributes() | self.provenance[node].attributes()
