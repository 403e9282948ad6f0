"""Every error is answered as `application/problem+json` (RFC 9457)."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from harvest.errors import InvalidInput, NotFound
from harvest.wire import explain
from service.errors import Busy, CannotOpen, DiskFull, ServerStopping, SessionFull, Unavailable

MEDIA_TYPE = "application/problem+json"
STATUSES = {NotFound: 404, SessionFull: 409, CannotOpen: 409, InvalidInput: 422, Busy: 429}

logger = logging.getLogger("harvest")


class Problem(BaseModel):
    """Why a call failed. `detail` names the cause and the remedy."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(json.dumps(body), status, {**retry, **(headers or {})}, MEDIA_TYPE)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            places = (fault | {"loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors())
            return problem(422, explain(places))
        case HTTPException(status_code=404 | 405) if error.detail == HTTPStatus(error.status_code).phrase:
            return problem(error.status_code, "there is no such call: /docs lists them", error.headers)
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case DiskFull() | ServerStopping():
            logger.warning("%s", error)
            return problem(503, str(error))
        case Unavailable():
            logger.warning("%s", error)  # The cause can name hosts and users, so it stays in the log.
            return problem(
                503,
                "the database is unavailable, busy or full: repeat the call with the same Idempotency-Key",
            )
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    return problem(500, "the server failed, and stored nothing of this call: its log has the cause")


def install(app: FastAPI) -> None:
    for kind in (*STATUSES, Unavailable, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
