"""What a crawl shows while it runs. All of it goes to standard error."""

import logging
import math
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, track

from harvest.client.clients import RemoteSession
from harvest.crawling.fetching import log
from harvest.crawling.source import Feedback
from harvest.errors import HarvestError
from harvest.estimates.sentences import advice_sentence, left_in_brief, recall_test_sentence
from harvest.estimates.wire import RemainingEstimate
from harvest.wire import SessionInfo

Item = TypeVar("Item")

LOG_SECONDS = 10.0
"""How often progress is written where it cannot be redrawn."""
ESTIMATE_SECONDS = 2.0
IDLE = {"paused": "; the session is paused", "wait": "; waiting until they may be tried again"}

console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Without the control characters by which a fetched text could drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


def say(text: str) -> None:
    console.print(printable(text), soft_wrap=True)


class TerminalFeedback(Feedback):
    def say(self, text: str) -> None:
        say(text)

    def counted(self, items: Iterable[Item], doing: str, total: int) -> Iterable[Item]:
        hidden = not (total and console.is_terminal)
        return track(items, doing, total, console=console, transient=True, disable=hidden)


def tally(info: SessionInfo) -> str:
    if info.spent > info.fetched + info.gone:  # Pages, or fetches that cost more than one unit.
        return f"{info.found} found, {info.fetched} fetched, {info.spent} of {info.budget} spent"
    return f"{info.found} found, {info.spent} of {info.budget} fetched"


def verdicts(remaining: RemainingEstimate) -> list[str]:
    """The advice and, for a closed pool, the test."""
    return [advice_sentence(remaining), *[recall_test_sentence(remaining)] * bool(remaining.test)]


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def warnings_shown() -> Iterator[None]:
    """Pauses and failed fetches, printed above the progress bar."""
    log.addHandler(handler := _Say(logging.WARNING))
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.propagate = True


@contextmanager
def progress_shown(session: RemoteSession, recall: float) -> Iterator[None]:
    columns = (BarColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, done = bar.add_task(""), threading.Event()

    def follow() -> None:
        written, last = time.monotonic(), ""
        estimated, left = -math.inf, ""
        while not done.wait(0.25 if console.is_terminal else 1):
            with suppress(HarvestError):  # The crawl itself will say so, if it lasts.
                info = session.info()
                if time.monotonic() > estimated + ESTIMATE_SECONDS:
                    remaining, estimated = session.estimate_remaining(recall), time.monotonic()
                    left = left_in_brief(remaining) + "; advice: stop" * (remaining.advice == "stop")
                line = f"{tally(info)}, {info.frontier} on the frontier, {left}"
                if not info.leased:
                    line += IDLE.get(info.status, "")
                bar.update(task, description=line, completed=info.spent, total=info.budget)
                if not console.is_terminal and line != last and time.monotonic() > written + LOG_SECONDS:
                    written, last = time.monotonic(), line
                    say(line)

    with bar:
        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            done.set()
