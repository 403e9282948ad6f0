"""Reading a request's body within the limits."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from harvest.wire import explain
from service.limits import MAX_BODY, MAX_BODY_VALUES, MAX_BUFFERED, MIB

INLINE_BYTES = 256 * 1024
"""A body up to this size is parsed on the event loop, which is quicker than handing it to a thread."""
PATIENCE_SECONDS = 60
STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
JSON_TYPE = re.compile(r"application/([^;]+\+)?json\s*(;|$)", re.IGNORECASE)


async def chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = HTTPException(413, f"the body is over the limit of {limit // MIB} MiB: send less in one call")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    stream, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                chunk = await anext(stream, None)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "the body stopped arriving: send the call again") from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > limit:
            raise too_large
        yield chunk


class JsonRoute(APIRoute):
    """A route whose JSON body is bounded in bytes, in values and in the number of faults reported."""

    _buffered = 0

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        if not self.body_field:
            return handler
        adapter: TypeAdapter[Any] = TypeAdapter(self.body_field.field_info.annotation or Any)

        async def bounded(request: Request) -> Response:
            body = bytearray()
            try:
                async for chunk in chunks(request, MAX_BODY):
                    if JsonRoute._buffered > MAX_BUFFERED and len(body) > INLINE_BYTES:
                        raise HTTPException(503, "the server is taking in too many large bodies: try again")
                    body += chunk
                    JsonRoute._buffered += len(chunk)
                if body and not JSON_TYPE.match(request.headers.get("content-type", "")):
                    raise HTTPException(415, "the body must be JSON: send Content-Type: application/json")
                if len(body) > INLINE_BYTES:
                    value = await asyncio.to_thread(_parse, body, adapter)
                else:
                    value = _parse(body, adapter) if body else None
                return await handler(_Parsed(request, body, value))
            finally:
                JsonRoute._buffered -= len(body)

        return bounded


class _Parsed(Request):
    """Hands FastAPI the finished model, which it takes as it is."""

    def __init__(self, request: Request, body: bytearray, value: object) -> None:
        super().__init__(request.scope, request.receive)
        self._body, self._json = bytes(body), value


def _parse(body: bytearray, adapter: TypeAdapter[Any]) -> Any:
    # The first count includes the marks inside strings, and so clears nearly every body at little cost.
    if _marks(body) > MAX_BODY_VALUES and _marks(STRING.sub(b"", body)) > MAX_BODY_VALUES:
        raise HTTPException(413, f"the body has over {MAX_BODY_VALUES:,} JSON values: send less in one call")
    try:
        value = json.loads(body)
    except RecursionError:
        raise HTTPException(422, "the body is nested too deeply: /docs shows its form") from None
    except ValueError as error:
        raise HTTPException(422, f"the body is not valid JSON: {error}") from None
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        if error.error_count() > 10_000:
            raise HTTPException(422, f"{error.error_count():,} fields are unknown or invalid") from None
        raise HTTPException(422, explain(error.errors(include_url=False, include_input=False))) from None


def _marks(text: bytes | bytearray) -> int:
    return text.count(b",") + text.count(b"[") + text.count(b"{")
