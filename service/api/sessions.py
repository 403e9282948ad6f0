"""Creating, listing, changing and deleting sessions, and moving their data in and out."""

import asyncio
import hashlib
import tempfile
import uuid
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from harvest import wire
from harvest.engine import views
from harvest.errors import InvalidInput
from harvest.formats import exports
from harvest.selection.strategies import catalogue
from harvest.wire.requests import Name
from service.api.access import Live, answer, idempotency_key, live_sessions
from service.api.bodies import JsonRoute, chunks
from service.limits import MAX_ARCHIVE, MAX_TRANSFERS
from service.live.session import Key, LiveSession
from service.storage import archives

router = APIRouter(prefix="/v1", tags=["Sessions"], route_class=JsonRoute)

ARCHIVE_TYPE = "application/octet-stream"
EXPORT_TYPES = [*(form.media_type for form in exports.FORMATS.values()), ARCHIVE_TYPE]
FILE = {"schema": {"type": "string", "format": "binary"}}


class SessionFilter(wire.Paging):
    name: Name | None = None
    """Only the sessions with exactly this name."""


class Export(wire.Model):
    format: Literal["csv", "jsonl", "graphml", "ris", "archive"] = "csv"
    target: bool | None = None
    """Only the targets, or only the others."""


async def _transfer(request: Request) -> AsyncIterator[None]:
    """Holds a place until the last byte of the answer is sent."""
    places: asyncio.Semaphore = request.app.state.transfers
    if places.locked():
        raise HTTPException(503, f"{MAX_TRANSFERS} exports and imports are already under way: try again")
    async with places:
        yield


@router.post("/sessions", status_code=201, response_model=wire.SessionInfo)
async def create_session(settings: wire.Settings, request: Request) -> Response:
    """Start a campaign."""
    key = idempotency_key(request, await request.body())
    info = await live_sessions(request).run(_new_id(key), lambda live: live.create(settings, key))
    return answer(info, 201)


@router.get("/sessions")
def list_sessions(wanted: Annotated[SessionFilter, Query()], request: Request) -> wire.Page[wire.SessionInfo]:
    """The sessions, newest first."""
    store = live_sessions(request).store
    start = None if wanted.cursor is None else views.offset(wanted)
    summaries, now = store.summaries(start, wanted.limit + 1, wanted.name), store.now()
    return views.page(((serial, _aged(info, now)) for serial, info in summaries), wanted.limit)


@router.post(
    "/sessions/import",
    status_code=201,
    response_model=wire.SessionInfo,
    dependencies=[Depends(_transfer)],
    openapi_extra={"requestBody": {"required": True, "content": {ARCHIVE_TYPE: FILE}}},
)
async def import_session(request: Request) -> Response:
    """Restore an archive as a session with a new id. A damaged archive is refused whole."""
    sessions, digest = live_sessions(request), hashlib.sha256()
    try:
        with tempfile.TemporaryFile() as archive:
            async for chunk in chunks(request, MAX_ARCHIVE):
                archive.write(chunk)
                digest.update(chunk)
            key, limit = idempotency_key(request, digest.digest()), sessions.limits.session_bytes
            info = await sessions.run(_new_id(key), lambda live: live.restore(archive, limit, key))
    except OSError as error:
        detail = f"the server's temporary folder cannot hold the archive ({error.strerror}): make room there"
        raise HTTPException(503, detail) from error
    return answer(info, 201)


@router.get("/sessions/{id}", response_model=wire.SessionInfo)
async def get_session(live: Live) -> Response:
    """The settings and the counts."""
    return await live.show(lambda session: session.info())


@router.patch("/sessions/{id}", response_model=wire.SessionInfo)
async def update_session(update: wire.Update, live: Live) -> Response:
    """Change the budget or the name, or pause or resume."""
    return await live.write(lambda session: session.update(**dict(update)))


@router.delete("/sessions/{id}", status_code=204)
async def delete_session(live: Live) -> None:
    """Delete the session with all its data."""
    await live.sessions.run(live.id, LiveSession.delete)


@router.get(
    "/sessions/{id}/export",
    response_class=StreamingResponse,
    dependencies=[Depends(_transfer)],
    responses={200: {"content": dict.fromkeys(EXPORT_TYPES, FILE)}},
)
async def export_session(wanted: Annotated[Export, Query()], live: Live) -> StreamingResponse:
    """The reported nodes as of one moment, or the whole session as an archive."""
    if wanted.format == "archive":
        if wanted.target is not None:
            raise InvalidInput("target: an archive holds the whole session; leave target out")
        store = live.sessions.store
        head = await asyncio.to_thread(store.head, live.id)
        content = archives.pack(store.events(head), head.version)
        media_type, suffix = ARCHIVE_TYPE, "harvest"
    else:
        snapshot = await live.read(lambda session: views.snapshot(session.state))
        content = exports.export(snapshot, wanted.format, wanted.target)
        media_type, suffix = exports.FORMATS[wanted.format].media_type, wanted.format
    headers = {"Content-Disposition": f'attachment; filename="{live.id}.{suffix}"'}
    return StreamingResponse(content, media_type=media_type, headers=headers)


@router.get("/strategies")
def list_strategies() -> wire.Catalogue:
    """The presets, bandits and learners that a session may name."""
    return catalogue()


def _new_id(key: Key | None) -> str:
    """A repeat derives the same id from its key, and so finds the first answer on any replica."""
    return hashlib.sha256(key.text.encode()).hexdigest()[:32] if key else uuid.uuid4().hex


def _aged(info: wire.SessionInfo, now: float) -> wire.SessionInfo:
    """A stored summary, less the leases that must have run out since it was written."""
    if not info.leased or now < info.updated_at.timestamp() + info.lease_seconds:
        return info
    status = "ready" if info.status == "wait" else info.status
    return info.model_copy(update={"leased": 0, "frontier": info.frontier + info.leased, "status": status})
