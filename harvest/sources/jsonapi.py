"""A JSON API, called at a set pace. When it is overloaded or down, the crawl pauses."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx

from harvest.client.headers import retry_after
from harvest.crawling.fetching import announce
from harvest.errors import HarvestError, SourceError, SourcePaused

Json = dict[str, Any]
Value = TypeVar("Value")

ADDRESS = r"^https?://[^\s/@?#]+(/[^\s?#]*)?$"
"""An API's address. It has no password, since a session remembers it."""
FIRST_PAUSE, LONGEST_PAUSE = 2.0, 900.0
TIMEOUT = 30


class CallFailed(HarvestError):
    """One call failed, which need not say anything of the next."""


class JsonApi:
    """Threads may share it."""

    def __init__(self, name: str, user_agent: str, rate: float) -> None:
        self.name, self._interval = name, 1 / rate
        self._http = httpx.Client(headers={"User-Agent": user_agent}, timeout=TIMEOUT, follow_redirects=True)
        self._lock = threading.Lock()
        self._next_call, self._backoff = 0.0, FIRST_PAUSE
        self._has_answered = self._last_failed = False

    def get(
        self, url: str, query: Mapping[str, Any], is_busy: Callable[[Json], bool] | None = None
    ) -> tuple[int, Json]:
        """The status, 200 or 400, and the body. `is_busy` tells a body that asks us to wait.

        Raises `SourcePaused`, `CallFailed`, or `SourceError` if no call is likely to work.
        """
        self._wait_for_turn()
        try:
            response = self._http.get(url, params=query)
        except (httpx.RequestError, httpx.InvalidURL) as error:
            if not self._has_answered:  # A wrong address is likelier than an outage.
                raise SourceError(f"{self.name} is out of reach at {url}: {error}") from None
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                raise self._pause("is out of reach", None) from None
            raise self._failure("gives no answer") from None
        status, body = response.status_code, _body(response)
        wait = retry_after(response.headers.get("Retry-After"))
        if status in (429, 503) or (status >= 500 and wait) or (body and is_busy and is_busy(body)):
            raise self._pause("asks us to wait", wait)
        if status in (200, 400) and body is not None:
            self._has_answered, self._last_failed, self._backoff = True, False, FIRST_PAUSE
            return status, body
        if status in (401, 403) and (self._last_failed or not self._has_answered):
            raise SourceError(f"{self.name} refuses us ({status}) at {url}")
        if status < 500 and not self._has_answered:
            raise SourceError(
                f"{url} is not the API of {self.name}: it answers {status} without the API's JSON"
            )
        raise self._failure(f"answers {status}" if status != 200 else "answers without JSON")

    def close(self) -> None:
        self._http.close()

    def _wait_for_turn(self) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next_call)
            self._next_call = turn + self._interval
        time.sleep(turn - now)

    def _failure(self, trouble: str) -> Exception:
        """Failures in a row are put down to the node and to an outage in turn, as either may be the cause."""
        self._last_failed = not self._last_failed
        return CallFailed(f"{self.name} {trouble}") if self._last_failed else self._pause(trouble, None)

    def _pause(self, trouble: str, seconds: float | None) -> SourcePaused:
        if not seconds:
            seconds, self._backoff = self._backoff, min(2 * self._backoff, LONGEST_PAUSE)
        return SourcePaused(f"{self.name} {trouble}", seconds)


def _body(response: httpx.Response) -> Json | None:
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def patiently(call: Callable[[], Value]) -> Value:
    """The result of a call that comes before the crawl, after any pauses that the source asks for."""
    while True:
        try:
            return call()
        except SourcePaused as pause:
            time.sleep(announce(pause))
        except CallFailed as failure:
            raise SourceError(f"{failure}: try again later") from None
