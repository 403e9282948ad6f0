"""What a fetch function may give or raise, and how it tells the user of a pause."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from harvest.errors import InvalidInput, SourceError, SourcePaused
from harvest.wire import Observation, validated
from harvest.wire.base import MAX_SECONDS

Fetched = Observation | Mapping[str, Any]
Fetch = Callable[..., Fetched | Awaitable[Fetched]]
"""It is called with a node's id, and for a page of its links with the keyword `cursor` too."""

log = logging.getLogger("harvest.crawl")


class Postponed(Exception):
    """Raised by a fetch function to have the node offered again later, through no fault of its own."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Skipped(Exception):
    """Raised by a fetch function for a node that must not be fetched. It is excluded, at no cost."""


def observation_of(node: str, answer: object, cursor: str | None = None) -> Observation:
    """What a fetch function returned, checked. A dictionary may leave the node and the cursor out."""
    try:
        if isinstance(answer, Mapping):
            answer = validated(Observation, **{"node": node, "cursor": cursor, **answer})
        if not isinstance(answer, Observation):
            raise InvalidInput(f"it is of type {type(answer).__name__}")
        if answer.node != node:
            raise InvalidInput(f"it is about {answer.node!r}; give the id that a fetch led to as same_as")
        if answer.cursor != cursor:
            if answer.cursor is not None:
                raise InvalidInput(
                    "its cursor is not the one that was asked for; give the next page's as more"
                )
            answer = validated(Observation, **dict(answer) | {"cursor": cursor})
    except InvalidInput as error:
        raise SourceError(f"the fetch of {node!r} gave no valid Observation: {error}") from None
    return answer


def is_async(fetch: Callable[..., object]) -> bool:
    return inspect.iscoroutinefunction(fetch) or inspect.iscoroutinefunction(type(fetch).__call__)


def announce(pause: SourcePaused) -> float:
    """Tell the user when the crawl goes on. Returns the seconds until then."""
    seconds = min(max(pause.seconds, 0), MAX_SECONDS)
    log.warning("Paused until %s: %s", local_time(seconds), pause)
    return seconds


def local_time(seconds_from_now: float) -> str:
    return f"{(datetime.now(UTC) + timedelta(seconds=seconds_from_now)).astimezone():%Y-%m-%d %H:%M:%S %Z}"
