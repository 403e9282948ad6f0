"""Long jobs take turns, so that however many there are, they cost the short calls no more than one does."""

import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar

from service.errors import ServerStopping

Step = TypeVar("Step")

TURN_SECONDS = 0.1


class Pacer:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        """Once it is set, every job that outlasts its first turn raises `ServerStopping`."""
        self._turn = threading.Lock()

    @contextmanager
    def paced(self, steps: Iterable[Step]) -> Iterator[Iterator[Step]]:
        """The same steps, with waits between them. The first turn is free, so a short job never waits."""

        def in_turns() -> Generator[Step]:
            with ExitStack() as turn:
                until = time.monotonic() + TURN_SECONDS
                for step in steps:
                    yield step
                    if time.monotonic() > until:
                        turn.close()
                        time.sleep(0.001)  # Otherwise this thread would take the lock straight back.
                        turn.enter_context(self._turn)
                        if self.stopping.is_set():
                            raise ServerStopping
                        until = time.monotonic() + TURN_SECONDS

        with closing(in_turns()) as paced:
            yield paced


def run_until(steps: Iterable[None], stop: threading.Event) -> None:
    """Take steps that mostly wait for the disk, and so need no turns. Only a short job outlasts `stop`."""
    until = time.monotonic() + TURN_SECONDS
    for _ in steps:
        if stop.is_set() and time.monotonic() > until:
            return
