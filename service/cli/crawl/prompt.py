"""Showing a record at the terminal, and reading the answer."""

import getpass
import io
import re
import textwrap
import time
from typing import NamedTuple

from harvest.errors import SourceError
from harvest.formats.references.record import Reference
from harvest.wire import Attributes, Label, validated
from service.cli.crawl.terminal import console, printable, say

PAGE_CHARACTERS = 20_000
"""How much of a longer text, such as a web page's, is shown at a time."""
AUTHORS = 6
# After a whole word a reason needs its colon, so that "no idea" excludes nothing.
ANSWER = re.compile(r"(?:([a-z]+) *:|([a-z]) |([a-z]+)$)(.*)", re.IGNORECASE)


class Quit(SourceError):
    pass


class Reply(NamedTuple):
    answer: str
    reason: str | None


def screener(by: str | None) -> str:
    """The name under which a person's decisions are kept. Raises `InvalidInput` for one that cannot be."""
    name = (by or "").strip() or getpass.getuser()
    validated(Label, node="-", target=True, by=name)
    return name


class Prompt:
    def __init__(self) -> None:
        # Unbuffered, because Python cannot exit while another thread waits in a buffered read.
        self._keyboard = io.FileIO(0, closefd=False)
        self._unshown = ""
        self.has_quit = False
        self.answered_at = 0.0

    def show(self, status: str, node: str, text: str | None, attributes: Attributes | None) -> None:
        """The whole record, under a line of status."""
        record = Reference.of_node(text, attributes)
        authors = "; ".join(record.authors[:AUTHORS]) + "; et al." * (len(record.authors) > AUTHORS)
        console.print()
        console.print(printable(status), style="dim")
        if record.retracted:
            console.print("RETRACTED", style="bold red")
        console.print(printable(record.title) or "(no title)", style="bold")
        if authors:
            say(authors)
        name = node if record.doi else record.url or node
        say(" | ".join(str(fact) for fact in (name, record.year, record.venue, record.doi) if fact))
        self._unshown = record.abstract or "(no text)"
        self._show_more()

    def ask(self, question: str, answers: tuple[str, ...]) -> Reply:
        """One of the answers, typed whole or as its first letter. Raises `Quit`, from then on."""
        while not self.has_quit:
            offered = (*answers, *["more"] * bool(self._unshown), "quit")
            choices = ", ".join(f"[{answer[0]}]{answer[1:]}" for answer in offered)
            console.print(f"{question} {choices}: ", end="", soft_wrap=True)
            line, self.answered_at = self._keyboard.readline(), time.monotonic()
            typed = ANSWER.match(line.decode(errors="replace").strip())
            word = (typed[1] or typed[2] or typed[3]).lower() if typed else ""
            answer = next((answer for answer in offered if word in (answer, answer[0])), None)
            if not line or answer == "quit":
                self.has_quit = True
            elif answer == "more":
                self._show_more()
            elif typed and answer:
                return Reply(answer, typed[4].strip()[:1000] or None)
            else:
                say("Type an answer or its first letter. A reason may follow the letter: n wrong population")
        raise Quit

    def _show_more(self) -> None:
        page, self._unshown = self._unshown[:PAGE_CHARACTERS], self._unshown[PAGE_CHARACTERS:]
        say(f"\n{textwrap.fill(page, min(console.width, 100))}\n")
        if self._unshown:
            console.print(f"[{len(self._unshown):,} more characters]", style="dim")
