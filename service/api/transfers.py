"""The exports and imports under way. Each holds a place, which a reader that has stopped must give up."""

import asyncio
import time
from collections.abc import AsyncIterator

from fastapi import HTTPException, Request
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from service.limits import MAX_TRANSFERS

STALL_SECONDS = 10.0
"""A download that is not read for this long is cut off, if every place is taken."""
PAUSE_SECONDS = 900.0
"""And in any case after this long."""


async def hold_place(request: Request) -> AsyncIterator[None]:
    """A dependency that holds a place until the last byte of the answer is sent."""
    places: asyncio.Semaphore = request.app.state.transfers
    if places.locked():
        raise HTTPException(503, f"{MAX_TRANSFERS} exports and imports are already under way: try again")
    async with places:
        yield


class ExportResponse(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        places: asyncio.Semaphore = scope["app"].state.transfers

        async def impatiently(message: Message) -> None:
            sending, deadline = asyncio.ensure_future(send(message)), time.monotonic() + PAUSE_SECONDS
            try:
                while not (await asyncio.wait([sending], timeout=STALL_SECONDS))[0]:
                    if places.locked() or time.monotonic() > deadline:
                        raise TimeoutError
                sending.result()
            finally:
                sending.cancel()

        # The server closes the connection of an unfinished answer, so the reader learns that it is cut.
        try:
            await super().__call__(scope, receive, impatiently)
        except* TimeoutError:
            pass
