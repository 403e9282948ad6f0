"""Decided records at the terminal once more: a second opinion, a conflict, or a correction."""

from collections.abc import Callable
from contextlib import suppress

from harvest.client.clients import RemoteSession
from harvest.errors import InvalidInput
from harvest.review import screening
from harvest.review.records import screened_nodes
from harvest.review.report.counts import cite
from harvest.review.report.documents import agreement_sentence
from harvest.wire import NodeInfo
from service.cli.crawl.prompt import Prompt, Quit
from service.cli.crawl.terminal import printable, say

Store = Callable[[RemoteSession, str, bool, str, str | None], None]


class Rescreening:
    def __init__(self, session: RemoteSession, by: str) -> None:
        self._session, self._by, self._prompt = session, by, Prompt()

    def second_opinion(self, sample: int | None) -> None:
        nodes = screening.for_second_screener(self._session, self._by, sample)
        if not nodes:
            say(f"No record decided by others is left for {self._by}. Another screener gives --by NAME.")
        # Until the last record, the agreement so far would tell how the other screener decides.
        if left := self._ask(nodes, screening.decide, blind=True):
            print(f"Records left for {printable(self._by)}: {left}. The same command goes on.")
        else:
            self._sum_up()

    def settle(self) -> None:
        nodes = screening.conflicts(self._session)
        for node in nodes:
            print(printable(f"{node.node}  {cite(node).citation}\n    {_decisions(node)}"))
        self._ask(nodes, screening.settle)
        self._sum_up()

    def correct(self, words: str) -> None:
        if not (nodes := screening.matching(self._session, words)):
            raise InvalidInput(f"no decided record has {words!r} as its id, or in its DOI or title")
        left = self._ask(nodes, screening.correct)
        print(f"Decided anew: {len(nodes) - left} of {len(nodes)}.")

    def _ask(self, nodes: list[NodeInfo], store: Store, *, blind: bool = False) -> int:
        """Returns how many got no answer."""
        place, answered = 0, set()
        with suppress(Quit, KeyboardInterrupt):
            while place < len(nodes):
                node = nodes[place]
                self._prompt.show(f"{place + 1} of {len(nodes)}", node.node, node.text, node.attributes)
                if not blind:
                    say(_decisions(self._session.node(node.node)))
                answer, reason = self._prompt.ask("Is it a target?", ("yes", "no", "later", "undo"))
                if answer in ("yes", "no"):
                    store(self._session, node.node, answer == "yes", self._by, reason)
                    answered.add(place)
                place = max(0, place - 1) if answer == "undo" else place + 1
        say("")
        return len(nodes) - len(answered)

    def _sum_up(self) -> None:
        nodes = list(screened_nodes(self._session))
        for agreement in screening.agreements(nodes):
            print(printable(agreement_sentence(agreement)))
        open_conflicts = sum(map(screening.in_conflict, nodes))
        print(f"Open conflicts: {open_conflicts}." + " Settle them with --conflicts." * bool(open_conflicts))


def _decisions(node: NodeInfo) -> str:
    return "; ".join(
        f"{label.by or screening.UNNAMED}: {'yes' if label.target else 'no'}"
        + (f" on {label.at:%Y-%m-%d}" if label.at else "")
        + (f" ({label.reason})" if label.reason else "")
        for label in node.labels
    )
