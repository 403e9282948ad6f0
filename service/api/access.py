"""How a route reaches a live session.

router = APIRouter(route_class=JsonRoute)

@router.get("/v1/sessions/{id}/spent")
async def spent(live: Live) -> int:
    return await live.read(lambda session: session.info().spent)
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Path, Request, Response
from pydantic import BaseModel
from pydantic_core import to_json

from harvest.session import Session
from service.errors import NoSuchSession
from service.live.cache import LiveSessions
from service.live.session import Key, Write

Result = TypeVar("Result")

SESSION_ID = re.compile(r"[0-9a-f]{32}")
MAX_KEY_LENGTH = 255


def live_sessions(request: Request) -> LiveSessions:
    sessions: LiveSessions = request.app.state.sessions
    return sessions


def idempotency_key(request: Request, content: bytes) -> Key | None:
    text = request.headers.get("idempotency-key")
    if not text or request.method != "POST":
        return None
    if len(text) > MAX_KEY_LENGTH:
        raise HTTPException(422, f"Idempotency-Key: it has at most {MAX_KEY_LENGTH} characters")
    return Key(text, hashlib.sha256(request.scope["path"].encode() + b"\0" + content).digest())


def answer(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


@dataclass
class Handle:
    """The session that a request names. Functions run in a thread, with the session to themselves."""

    id: str
    sessions: LiveSessions
    request: Request

    async def read(self, view: Callable[[Session], Result]) -> Result:
        """The session's other calls wait meanwhile, so copy what a long computation needs and do it after."""
        return await self.sessions.read(self.id, view)

    async def show(self, view: Callable[[Session], BaseModel]) -> Response:
        return answer(await self.read(lambda session: to_json(view(session))))

    async def write(self, change: Callable[[Session], BaseModel]) -> Response:
        body = await self.request.body()
        write = Write(change, idempotency_key(self.request, body), len(body))
        return answer(await self.sessions.write(self.id, write))


async def _handle(id: Annotated[str, Path(description="The session's id.")], request: Request) -> Handle:
    if not SESSION_ID.fullmatch(id):
        raise NoSuchSession
    return Handle(id, live_sessions(request), request)


Live = Annotated[Handle, Depends(_handle)]
