"""A person at the terminal as the judge."""

import io
import textwrap
import time

from harvest.client.clients import RemoteSession, every
from harvest.crawling.fetching import Postponed
from harvest.crawling.judges import Document
from harvest.crawling.threads import Threads
from harvest.errors import SourceError
from harvest.wire import SessionInfo
from service.cli.crawl.terminal import console, printable, say, tally

ANSWERS = ("yes", "no", "later", "undo", "quit")
SHOWN_CHARACTERS = 3000
SEARCHED_CHARACTERS = 200
LATER_ANSWERS = 10
"""How many other answers come before one that was put off, as long as there are others."""
HOLD_SECONDS = 2.0


class Quit(SourceError):
    pass


class Person:
    def __init__(self, session: RemoteSession, by: str | None = None) -> None:
        self._session, self._by = session, by
        # Unbuffered, because Python cannot exit while another thread waits in a buffered read.
        self._keyboard = io.FileIO(0, closefd=False)
        self._thread = Threads(1)
        self._answered: list[Document] = []
        self._spent = 0
        """What the session has spent at least, once the latest answer has reached it."""
        self._due: dict[str, int] = {}
        """For each node that was put off, the number of answers at which it is asked again."""
        self._open_questions, self._active_at, self._has_quit = 0, 0.0, False

    async def __call__(self, document: Document) -> bool:
        quiet = time.monotonic() - self._active_at
        has_others = self._open_questions or quiet < HOLD_SECONDS
        if len(self._answered) < self._due.get(document.node, 0) and has_others:
            raise Postponed(min(max(HOLD_SECONDS, quiet), 60))
        self._open_questions += 1
        try:
            return bool(await self._thread.run(self._decide, document))
        finally:
            self._open_questions -= 1

    def _decide(self, document: Document) -> bool:
        if document.same_as and (verdict := self._earlier_verdict(document.same_as)) is not None:
            self._spent += 1
            return verdict
        while (answer := self._ask(document, "Is it a target?", ANSWERS)) == "undo":
            self._revise()
        if answer == "later":
            self._due[document.node] = len(self._answered) + LATER_ANSWERS
            raise Postponed(HOLD_SECONDS)
        shown = document.text[:SHOWN_CHARACTERS]
        self._answered.append(Document(document.node, document.title, shown, document.attributes))
        self._spent += 1
        return answer == "yes"

    def _earlier_verdict(self, node: str) -> bool | None:
        """A redirect or a merged work may lead to what the person has read already."""
        self._caught_up()
        known = every(self._session.nodes, search=node[-SEARCHED_CHARACTERS:])
        return next((other.target for other in known if other.node == node), None)

    def _revise(self) -> None:
        """Ask again about an earlier one. Another undo goes further back."""
        for document in reversed(self._answered):
            answer = self._ask(document, "Once more: is it a target?", ("yes", "no", "undo", "quit"))
            if answer != "undo":
                self._session.relabel({document.node: answer == "yes"})
                return
        say("There is no earlier answer in this run.")

    def _caught_up(self) -> SessionInfo:
        """The counts, once the previous answer is in them, and so can be corrected."""
        deadline = time.monotonic() + 10
        while (info := self._session.info()).spent < self._spent and time.monotonic() < deadline:
            time.sleep(0.02)
        self._spent = info.spent
        return info

    def _ask(self, document: Document, question: str, answers: tuple[str, ...]) -> str:
        if not self._has_quit:
            self._show(document)
        while not self._has_quit:
            choices = ", ".join(f"[{answer[0]}]{answer[1:]}" for answer in answers)
            console.print(f"{question} {choices}: ", end="", soft_wrap=True)
            line = self._keyboard.readline()
            typed, self._active_at = line.decode(errors="replace").strip().lower(), time.monotonic()
            answer = next((answer for answer in answers if typed in (answer, answer[0])), None)
            if not line or answer == "quit":
                self._has_quit = True
            elif answer:
                return answer
        raise Quit

    def _show(self, document: Document) -> None:
        facts = [document.attributes.get(name) for name in ("year", "venue", "doi")]
        body = document.text.removeprefix(document.title).strip()[:SHOWN_CHARACTERS]
        console.print()
        console.print(tally(self._caught_up()), style="dim")
        console.print(printable(document.title[:SHOWN_CHARACTERS]) or "(no title)", style="bold")
        say(" | ".join(str(fact) for fact in (document.node, *facts) if fact))
        say(f"\n{textwrap.fill(body, min(console.width, 100)) or '(no text)'}\n")
