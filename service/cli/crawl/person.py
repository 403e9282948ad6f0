"""A person at the terminal as the judge."""

import time
from contextlib import suppress

from harvest.client.clients import RemoteSession
from harvest.crawling.fetching import Postponed
from harvest.crawling.judges import Decision, Document
from harvest.crawling.threads import Threads
from harvest.errors import NotFound
from harvest.estimates.sentences import left_in_brief
from service.cli.crawl.prompt import Prompt, Quit, Reply, screener
from service.cli.crawl.terminal import say, tally, verdicts

LATER_ANSWERS = 10
"""How many other answers come before one that was put off, as long as there are others."""
HOLD_SECONDS = 2.0


class Person:
    def __init__(self, session: RemoteSession, recall: float, by: str | None = None) -> None:
        self._session, self._by, self._prompt = session, screener(by), Prompt()
        self._recall, self._thread = recall, Threads(1)
        self._answered: list[str] = []
        self._due: dict[str, int] = {}
        """For each node that was put off, the number of answers at which it is asked again."""
        self._open_questions = 0

    async def __call__(self, document: Document) -> Decision:
        quiet = time.monotonic() - self._prompt.answered_at
        has_others = self._open_questions or quiet < HOLD_SECONDS
        if len(self._answered) < self._due.get(document.node, 0) and has_others:
            raise Postponed(min(max(HOLD_SECONDS, quiet), 60))
        self._open_questions += 1
        try:
            decision: Decision = await self._thread.run(self._decide, document)
        finally:
            self._open_questions -= 1
        return decision

    def _decide(self, document: Document) -> Decision:
        if document.same_as and (earlier := self._earlier_decision(document.same_as)):
            return earlier
        while (reply := self._ask(document, "Is it a target?", "later")).answer == "undo":
            self._revise()
        if reply.answer == "later":
            self._due[document.node] = len(self._answered) + LATER_ANSWERS
            raise Postponed(HOLD_SECONDS)
        self._answered.append(document.node)
        return Decision(reply.answer == "yes", self._by, reply.reason)

    def _earlier_decision(self, node: str) -> Decision | None:
        """A redirect may lead to what has been read already."""
        self._catch_up()
        with suppress(NotFound):
            known = self._session.node(node)
            return None if known.target is None else Decision(known.target, known.by, known.reason)
        return None

    def _revise(self) -> None:
        """Ask again about an earlier one. Another undo goes further back."""
        for node in reversed(self._answered):
            known = self._session.node(node)
            document = Document(node, "", known.text or "", known.attributes or {})
            reply = self._ask(document, "Once more: is it a target?")
            if reply.answer != "undo":
                self._session.relabel({node: reply.answer == "yes"}, by=self._by, reason=reply.reason)
                return
        say("There is no earlier answer in this run. `harvest screen --correct` reaches those of other runs.")

    def _catch_up(self) -> None:
        """Wait until the previous answer is in the session, so that it is counted and can be corrected."""
        deadline = time.monotonic() + 10
        while self._answered and time.monotonic() < deadline:
            if self._session.node(self._answered[-1]).target is not None:
                return
            time.sleep(0.005)

    def _ask(self, document: Document, question: str, *more_answers: str) -> Reply:
        if self._prompt.has_quit:
            raise Quit
        self._catch_up()
        remaining = self._session.estimate_remaining(self._recall)
        status = "\n".join(
            [f"{tally(self._session.info())}, {left_in_brief(remaining)}", *verdicts(remaining)]
        )
        self._prompt.show(status, document.node, document.text, document.attributes)
        return self._prompt.ask(question, ("yes", "no", *more_answers, "undo"))
