"""What every request passes first: who may call, how many at once, and the count of it all."""

import hmac
import ipaddress
import re
import time

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import metrics
from service.api.problems import problem
from service.limits import MAX_REQUESTS

PRIVATE = ("/v1", "/metrics")
"""The rest is the health checks and static files, which hold no data."""
PORT = re.compile(r":\d*$")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Gate:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token.encode() if token else None
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        self._requests += 1
        try:
            await (self._refusal(scope) or self._app)(scope, receive, noting)
        finally:
            self._requests -= 1
            operation = getattr(scope.get("route"), "name", None) or "other"
            metrics.REQUESTS.labels(operation, status).inc()
            metrics.REQUEST_SECONDS.labels(operation).observe(time.perf_counter() - started)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, private = dict(scope["headers"]), scope["path"].startswith(PRIVATE)
        if not self._token:
            # A page elsewhere can point its own name at this machine, or send requests to it from a browser.
            host = headers.get(b"host", b"")
            if not is_loopback(PORT.sub("", host.decode("latin-1"))):
                return problem(403, "Host: without HARVEST_API_TOKEN the server answers only as localhost")
            foreign = headers.get(b"origin", b"http://" + host) != b"http://" + host
            if foreign or (private and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")):
                return problem(
                    403, "Origin: other web pages may not call a server that has no HARVEST_API_TOKEN"
                )
        elif private:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self._token):
                detail = "the token is missing or wrong: send HARVEST_API_TOKEN as Authorization: Bearer"
                return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        if private and self._requests > MAX_REQUESTS:
            return problem(503, f"the server is already working on {MAX_REQUESTS} requests: try again")
        return None
