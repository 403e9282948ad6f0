"""HTTP calls to the service, with retries that cannot apply a change twice.

The logic is written once, as coroutines. `BlockingConnection` replaces the few steps that wait with ones
that block, so its coroutines never suspend and `finish` runs them without an event loop.
"""

import asyncio
import os
import random
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx
from pydantic import BaseModel, ValidationError

from harvest.client.headers import bearer, retry_after
from harvest.errors import HarvestError, InvalidInput, NotFound, ServiceError

Answer = TypeVar("Answer", bound=BaseModel)
Value = TypeVar("Value")

TRANSIENT = {408, 429, 502, 503, 504}
TIMEOUTS = httpx.Timeout(300, connect=5).as_dict()
FIRST_CONTACT_SECONDS = 3.0
"""An address that has never answered is more likely wrong than restarting, so it is given up on sooner."""


class Upload(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A file as a request body that can be sent again."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while chunk := file.read(1 << 18):
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self:
            yield chunk


class Connection:
    # A transport, unlike an httpx client, spends no time on cookies, redirects and merging of URLs.
    Transport: Callable[..., Any] = httpx.AsyncHTTPTransport

    def __init__(self, url: str, token: str | None, retry_seconds: float) -> None:
        try:
            base = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InvalidInput(f"the server's URL is invalid: {error}") from None
        if base.scheme not in ("http", "https") or not base.host or base.userinfo or base.query:
            raise InvalidInput("the server's URL should look like http://127.0.0.1:8000")
        self.url = str(base).rstrip("/")
        token = os.environ.get("HARVEST_API_TOKEN") if token is None else token
        self._headers = {"Host": base.netloc.decode(), **bearer(token, "the API token")}
        self._retry_seconds, self._reached = retry_seconds, False
        direct = base.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(base.host)
        self._transport = self.Transport(
            verify=base.scheme == "https",  # Loading the certificates is slow, and plain HTTP needs none.
            proxy=None if direct else getproxies().get(base.scheme),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
        )

    async def call(
        self, answer: type[Answer], method: str, path: str, body: BaseModel | Upload | None = None
    ) -> Answer:
        content = await self.exchange(self.request(method, path, body), self._read)
        try:
            return answer.model_validate_json(content)
        except ValidationError:
            raise ServiceError(f"{self.url} does not answer like a harvest server", 200) from None

    async def delete(self, path: str) -> None:
        await self.exchange(self.request("DELETE", path), self._read)

    async def download(self, path: str, file: BinaryIO) -> None:
        async def copy(response: httpx.Response) -> None:
            try:
                await self._copy(response, file)
            except httpx.TransportError as error:
                # Bytes that went into a pipe cannot be taken back, so this is not tried again.
                raise ServiceError(f"the export broke off and is incomplete: {error}") from error

        await self.exchange(self.request("GET", path), copy)

    def request(self, method: str, path: str, body: BaseModel | Upload | None = None) -> httpx.Request:
        headers = self._headers.copy()
        stream: httpx.ByteStream | Upload = httpx.ByteStream(b"")
        if isinstance(body, Upload):
            stream, size = body, body.path.stat().st_size
            headers |= {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        elif body is not None:
            content = body.model_dump_json(exclude_none=True).encode()
            stream = httpx.ByteStream(content)
            headers |= {"Content-Type": "application/json", "Content-Length": str(len(content))}
        if method == "POST":
            headers["Idempotency-Key"] = secrets.token_hex(16)
        return httpx.Request(
            method, self.url + path, headers=headers, stream=stream, extensions={"timeout": TIMEOUTS}
        )

    async def exchange(
        self, request: httpx.Request, receive: Callable[[httpx.Response], Awaitable[Value]]
    ) -> Value:
        """Send the same request until it is answered, or until failures have gone on for too long."""
        backoff, failing_since = 0.05, None
        while True:
            wait = backoff * random.uniform(0.5, 1)
            try:
                response = await self._send(request)
                self._reached = True
                try:
                    deleted_already = request.method == "DELETE" and failing_since is not None
                    if response.is_success or (deleted_already and response.status_code == 404):
                        return await receive(response)
                    await self._read(response)
                finally:
                    await self._discard(response)
                failure = _refusal(response)
                if response.status_code not in TRANSIENT:
                    raise failure
                wait = max(wait, retry_after(response.headers.get("Retry-After")) or 0)
            except httpx.TransportError as error:
                cause = str(error) or type(error).__name__
                failure = ServiceError(f"no answer from {self.url} ({cause}): is `harvest serve` running?")
            failing_since = failing_since or time.monotonic()
            patience = (
                self._retry_seconds if self._reached else min(self._retry_seconds, FIRST_CONTACT_SECONDS)
            )
            if time.monotonic() + wait > failing_since + patience:
                raise failure
            await self._sleep(wait)
            backoff = min(2 * backoff, 2)

    async def close(self) -> None:
        await self._transport.aclose()

    async def _send(self, request: httpx.Request) -> httpx.Response:
        response: httpx.Response = await self._transport.handle_async_request(request)
        return response

    async def _read(self, response: httpx.Response) -> bytes:
        return await response.aread()

    async def _copy(self, response: httpx.Response, file: BinaryIO) -> None:
        async for chunk in response.aiter_bytes():
            file.write(chunk)

    async def _discard(self, response: httpx.Response) -> None:
        await response.aclose()

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class BlockingConnection(Connection):
    Transport = httpx.HTTPTransport

    async def close(self) -> None:
        self._transport.close()

    async def _send(self, request: httpx.Request) -> httpx.Response:
        response: httpx.Response = self._transport.handle_request(request)
        return response

    async def _read(self, response: httpx.Response) -> bytes:
        return response.read()

    async def _copy(self, response: httpx.Response, file: BinaryIO) -> None:
        for chunk in response.iter_bytes():
            file.write(chunk)

    async def _discard(self, response: httpx.Response) -> None:
        response.close()

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def finish(call: Coroutine[Any, Any, Value]) -> Value:
    """The result of a call on a `BlockingConnection`."""
    try:
        call.send(None)
    except StopIteration as stop:
        value: Value = stop.value
        return value
    raise AssertionError("a blocking call was suspended")


def _refusal(response: httpx.Response) -> HarvestError:
    status = response.status_code
    with suppress(ValueError, LookupError, TypeError):
        detail = str(response.json()["detail"])
        if status in (400, 413, 422):
            return InvalidInput(detail)
        return NotFound(detail) if status == 404 else ServiceError(detail, status)
    return ServiceError(f"the server answered {status} {response.reason_phrase}", status)
