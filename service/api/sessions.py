"""Creating, listing, changing and deleting sessions, and moving their data in and out."""

import asyncio
import hashlib
import tempfile
import uuid
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from harvest import wire
from harvest.engine import views
from harvest.errors import InvalidInput
from harvest.formats import archives, exports
from harvest.selection.strategies import catalogue
from harvest.session import Session
from harvest.wire.base import Name
from service.api.access import Live, answer, idempotency_key, live_sessions
from service.api.bodies import JsonRoute, chunks
from service.api.transfers import ExportResponse, hold_place
from service.limits import MAX_ARCHIVE
from service.live.session import Key, LiveSession

router = APIRouter(prefix="/v1", tags=["Sessions"], route_class=JsonRoute)

ARCHIVE_TYPE = "application/octet-stream"
EXPORT_TYPES = [*(form.media_type for form in exports.FORMATS.values()), ARCHIVE_TYPE]
FILE = {"schema": {"type": "string", "format": "binary"}}


class SessionFilter(wire.Paging):
    name: Name | None = None
    """Only the sessions with exactly this name."""


@router.post("/sessions", status_code=201, response_model=wire.SessionInfo)
async def create_session(settings: wire.Settings, request: Request) -> Response:
    """Start a campaign."""
    if settings.encoder not in {None, *live_sessions(request).encoders}:
        raise InvalidInput(
            "encoder: the server's operator must first allow it, with `harvest serve --encoder`"
        )
    key = idempotency_key(request, await request.body())
    info = await live_sessions(request).manage(_new_id(key), lambda live: live.create(settings, key))
    return answer(info, 201)


@router.get("/sessions")
def list_sessions(wanted: Annotated[SessionFilter, Query()], request: Request) -> wire.Page[wire.SessionInfo]:
    """The sessions, newest first."""
    store, limit = live_sessions(request).store, live_sessions(request).limits.session_bytes
    start = None if wanted.cursor is None else views.offset(wanted)
    listings, now = store.listings(start, wanted.limit + 1, wanted.name), store.now()
    infos = ((serial, _marked(info.at(now), nbytes > limit)) for serial, (info, nbytes) in listings)
    return views.page(infos, wanted.limit)


@router.post(
    "/sessions/import",
    status_code=201,
    response_model=wire.SessionInfo,
    dependencies=[Depends(hold_place)],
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
            info = await sessions.manage(_new_id(key), lambda live: live.restore(archive, limit, key))
    except OSError as error:
        detail = f"the server's temporary folder cannot hold the archive ({error.strerror}): make room there"
        raise HTTPException(503, detail) from error
    return answer(info, 201)


@router.get("/sessions/{id}", response_model=wire.SessionInfo)
async def get_session(live: Live) -> Response:
    """The settings and the counts."""
    return await live.show(lambda session: _marked(session.info(), _is_full(session, live)))


@router.patch("/sessions/{id}", response_model=wire.SessionInfo)
async def update_session(update: wire.Update, live: Live) -> Response:
    """Change the budget or the name, or pause or resume."""
    return await live.write(lambda session: _marked(session.update(**dict(update)), _is_full(session, live)))


@router.delete("/sessions/{id}", status_code=204)
async def delete_session(live: Live) -> None:
    """Delete the session with all its data."""
    await live.sessions.manage(live.id, LiveSession.delete)


@router.get(
    "/sessions/{id}/export",
    response_class=StreamingResponse,
    dependencies=[Depends(hold_place)],
    responses={200: {"content": dict.fromkeys(EXPORT_TYPES, FILE)}},
)
async def export_session(wanted: Annotated[wire.Export, Query()], live: Live) -> StreamingResponse:
    """The reported nodes as of one moment, or the whole session as an archive."""
    if wanted.format == "archive":
        store = live.sessions.store
        head = await asyncio.to_thread(store.head, live.id)
        content = archives.pack(store.events(head), head.version)
        media_type, suffix = ARCHIVE_TYPE, "harvest"
    else:
        results = await live.read(lambda session: session.core.results(wanted))
        content = exports.export(results, wanted.format)
        media_type, suffix = exports.FORMATS[wanted.format].media_type, wanted.format
    headers = {"Content-Disposition": f'attachment; filename="{live.id}.{suffix}"'}
    return ExportResponse(content, media_type=media_type, headers=headers)


@router.get("/strategies")
def list_strategies() -> wire.Catalogue:
    """The presets, bandits and learners that a session may name."""
    return catalogue()


def _new_id(key: Key | None) -> str:
    """A repeat derives the same id from its key, and so finds the first answer on any replica."""
    return hashlib.sha256(key.text.encode()).hexdigest()[:32] if key else uuid.uuid4().hex


def _is_full(session: Session, live: Live) -> bool:
    return session.core.nbytes > live.sessions.limits.session_bytes


def _marked(info: wire.SessionInfo, full: bool) -> wire.SessionInfo:
    """A session does not know of the server's limit on its size."""
    return info.model_copy(update={"status": "full"}) if full and info.status != "budget_spent" else info
