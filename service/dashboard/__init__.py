"""The dashboard: static files that call the public API from the browser."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

FILES = Path(__file__).parent / "static"
HEADERS = {
    # The pages show crawled text and hold the token, so they may run and load only what this server has.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    # Revalidated, so that an upgrade never leaves a browser with modules of two versions.
    "Cache-Control": "no-cache",
}


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def mount(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows can have text/plain, which browsers refuse to run

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(FILES / "index.html", headers=HEADERS)

    app.mount("/assets", Assets(directory=FILES), name="assets")
