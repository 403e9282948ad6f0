"""Requests to OpenAlex: the key, the rate, retries, and pauses when it is down or the allowance is spent."""

import math
import re
import threading
import time
from collections.abc import Mapping
from itertools import count as endless

import httpx

from harvest.client.headers import USER_AGENT, bearer, retry_after
from harvest.errors import InvalidInput, SourceError, SourcePaused
from harvest.sources.jsonapi import CallFailed, Json

# OpenAlex allows 10 requests a second, and 30 with a key. Requests that leave evenly arrive less so.
KEYLESS_RATE, KEYED_RATE = 8.0, 24.0
TRIES = 3
FIRST_WAIT = 0.5
SHORT_WAIT = 2.0
"""A longer wait pauses the crawl, which tells the user and frees the leases."""
LONGEST_BACKOFF = 900.0


class Requester:
    """Threads may share it."""

    def __init__(
        self, url: str, key: str | None = None, rate: float | None = None, user_agent: str = USER_AGENT
    ) -> None:
        if not re.match(r"https?://\w", url):
            raise InvalidInput("the address of OpenAlex should begin with https://")
        headers = {"User-Agent": user_agent, **bearer(key, "the OpenAlex key")}
        # httpx drops the key when a redirect leads to another origin.
        timeout = httpx.Timeout(30, connect=5)
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, follow_redirects=True)
        self._key = (key or "").strip()
        self._interval = 1 / (rate or (KEYED_RATE if self._key else KEYLESS_RATE))
        self._lock = threading.Lock()
        self._next_request = self._paused_until = 0.0
        self._pause_reason, self._backoff = "", 5.0
        self.allowance = math.inf
        """The list calls that are left today, once OpenAlex has said."""

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, query: Mapping[str, str | int], missing: tuple[int, ...] = ()) -> Json | None:
        """The answer, or None for a status in `missing`. Raises `CallFailed`, or pauses the source."""
        for attempt in endless(1):
            response = self._send(path, query)
            status, answer = (0, {}) if response is None else (response.status_code, _json(response))
            if status == 200 and ("results" in answer if path == "/works" else "id" in answer):
                if path == "/works":
                    self._backoff = 5.0
                return answer
            if status in missing and (status != 403 or self._is_up()):
                return None
            if response is not None and 400 <= status < 500 and status not in (408, 429, *missing):
                raise self._refusal(response)
            wait = None if response is None else _asked_wait(response)
            if (wait or 0) > SHORT_WAIT or (attempt == TRIES and status == 429):
                spent = "the OpenAlex allowance is spent, or the rate too high"
                raise self._pause(spent if status == 429 else f"OpenAlex answers {status}", wait)
            if attempt == TRIES:
                break
            time.sleep(wait or FIRST_WAIT * attempt)
        if self._is_up():
            raise CallFailed(f"OpenAlex keeps failing on {path}")
        raise self._pause(f"OpenAlex answers {status}" if status else "OpenAlex is out of reach", None)

    def _send(self, path: str, query: Mapping[str, str | int]) -> httpx.Response | None:
        with self._lock:
            now = time.monotonic()
            if now < self._paused_until:
                raise SourcePaused(self._pause_reason, self._paused_until - now)
            turn = max(now, self._next_request)
            self._next_request = turn + self._interval
        time.sleep(turn - now)
        try:
            response = self._http.get(path, params=query)
        except httpx.RequestError:
            return None
        if (remaining := response.headers.get("X-RateLimit-Remaining", "")).isdecimal():
            self.allowance = int(remaining)
        return response

    def _is_up(self) -> bool:
        """Whether the simplest list works. That tells one bad work from an outage or a refused key."""
        response = self._send("/works", {"per_page": 1, "select": "id"})
        if response is not None and response.status_code in (401, 403):
            raise self._refusal(response)
        return response is not None and "results" in _json(response)

    def _pause(self, reason: str, seconds: float | None) -> SourcePaused:
        with self._lock:
            now = time.monotonic()
            if seconds is None or seconds <= SHORT_WAIT:
                if now < self._paused_until:
                    return SourcePaused(reason, self._paused_until - now)
                seconds, self._backoff = self._backoff, min(2 * self._backoff, LONGEST_BACKOFF)
            self._paused_until, self._pause_reason = max(self._paused_until, now + seconds), reason
        return SourcePaused(reason, seconds)

    def _refusal(self, response: httpx.Response) -> SourceError:
        status = response.status_code
        if status in (401, 403):
            cause = "refused the API key" if self._key else "asks for an API key"
            return SourceError(f"OpenAlex {cause} ({status}): set OPENALEX_API_KEY to a valid one")
        message = str(_json(response).get("message") or response.reason_phrase)
        message = message.replace(self._key, "[key]") if self._key else message
        return SourceError(f"OpenAlex refused a query ({status}): {message!r:.300}")


def _json(response: httpx.Response) -> Json:
    try:
        answer = response.json()
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _asked_wait(response: httpx.Response) -> float | None:
    wait = retry_after(response.headers.get("Retry-After"))
    if wait is None and response.status_code == 429 and response.headers.get("X-RateLimit-Remaining") == "0":
        return retry_after(response.headers.get("X-RateLimit-Reset"))
    return wait
