"""Reading a request's body within the limits."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.types import Message

from harvest.wire import explain
from service import bounds
from service.api.problems import problem
from service.limits import MAX_BODY, MAX_BODY_VALUES, MAX_BUFFERED, MIB

INLINE_BYTES = 256 * 1024
"""A body up to this size is parsed on the event loop, which is quicker than handing it to a thread."""
PATIENCE_SECONDS = 60
SLOWEST_RATE = 1024
"""A body that arrives at fewer bytes a second uses up the patience, as one that has stopped does."""
JSON_TYPE = re.compile(r"application/([^;]+\+)?json\s*(;|$)", re.IGNORECASE)

# More threads would parse no faster, and each body takes many times its size while it is parsed.
_parser = ThreadPoolExecutor(1, "parser")


async def chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    size, more, patience = 0, True, float(PATIENCE_SECONDS)
    while more:
        message: Message = {}
        started = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                message = await request.receive()
        if message.get("type") != "http.request":
            raise HTTPException(408, "the body stopped arriving: send the call again")
        chunk, more = message.get("body", b""), message.get("more_body", False)
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit)
        patience = min(PATIENCE_SECONDS, patience - (time.monotonic() - started) + len(chunk) / SLOWEST_RATE)
        yield chunk


class JsonRoute(APIRoute):
    """A route whose JSON body is bounded in its bytes, and in the memory that parsing it takes."""

    _buffered = 0

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        if not self.body_field:
            return handler
        adapter: TypeAdapter[Any] = TypeAdapter(self.body_field.field_info.annotation or Any)

        async def bounded(request: Request) -> Response:
            if request.scope["query_string"]:
                raise HTTPException(422, "this call takes no query: send its fields in the JSON body")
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
                    value = await asyncio.wrap_future(_parser.submit(_parse, body, adapter))
                else:
                    value = _parse(body, adapter) if body else None
                if isinstance(value, Response):
                    return value
                return await handler(_Parsed(request, body, value))
            finally:
                JsonRoute._buffered -= len(body)

        return bounded


class _Parsed(Request):
    """Hands FastAPI the finished model, which it takes as it is."""

    def __init__(self, request: Request, body: bytearray, value: object) -> None:
        super().__init__(request.scope, request.receive)
        self._content, self._model = bytes(body), value

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> object:
        return self._model


def _parse(body: bytearray, adapter: TypeAdapter[Any]) -> Any:
    """The model, or a refusal. A raised one would keep all that was parsed alive through its traceback."""
    try:
        return adapter.validate_python(bounds.parse(body, MAX_BODY_VALUES))
    except ValidationError as error:
        return problem(422, explain(error.errors(include_url=False, include_input=False)))
    except RecursionError:
        return problem(422, "the body is nested too deeply: /docs shows its form")
    except bounds.TooLarge as cause:
        return problem(413, f"the body {cause}: send less in one call")
    except UnicodeDecodeError as error:
        hint = "as when text is cut in the middle of a character"
        return problem(422, f"the body is not valid JSON: byte {error.start} is not UTF-8, {hint}")
    except ValueError as error:
        return problem(422, f"the body is not valid JSON: {error}")


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the body is over the limit of {limit // MIB} MiB: send less in one call")
