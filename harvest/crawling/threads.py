"""Running blocking functions for an event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any


class Threads:
    """A thread pool that never holds up the program's exit.

    The standard pool joins its threads, so Ctrl-C would wait for a stuck download or an unanswered question.
    """

    def __init__(self, count: int) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        for _ in range(count):
            threading.Thread(target=self.serve, daemon=True).start()

    async def run(self, function: Callable[..., Any], *args: object) -> Any:
        future: Future[Any] = Future()
        self._jobs.put((future, partial(function, *args)))
        return await asyncio.wrap_future(future)

    def serve(self) -> None:
        """Lend the calling thread to the pool, until that is closed."""
        while job := self._jobs.get():
            future, call = job
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except (StopIteration, SystemExit) as error:  # Neither can pass through a coroutine.
                    future.set_exception(RuntimeError(f"the function raised {error!r}"))
                except Exception as error:
                    future.set_exception(error)
        self.close()

    def close(self) -> None:
        self._jobs.put(None)
