"""Running the service: as a process of its own, or in a thread of another program."""

import gc
import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import uvicorn
from threadpoolctl import threadpool_limits

from harvest.errors import HarvestError, InvalidInput
from service.api.app import create_app
from service.api.gate import is_loopback
from service.limits import Limits
from service.storage.store import Store
from service.warmup import warm_up

logger = logging.getLogger("harvest")


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Uvicorn waits for the calls under way, so the long ones are told to give up first."""
        self.config.app.state.sessions.pacer.stopping.set()  # type: ignore[union-attr]
        await super().shutdown(sockets)


def serve(database: str | None, host: str, port: int, token: str | None, limits: Limits) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the calls under way."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logger.setLevel(logging.INFO)
    with _prepared(database, host, port, token, limits) as (server, listener, url):
        threadpool_limits(1)
        # A call gives up the interpreter many times, and each time waits this long beside a busy session.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            # Uvicorn raises the signal again once it has stopped, which would look like a crash.
            signal.signal(stop_signal, server.handle_exit)
        stop = threading.Event()
        threading.Thread(target=warm_up, args=(stop,), name="warm-up").start()
        logger.info("Serving at %s", url)
        try:
            server.run([listener])
        finally:
            stop.set()
    logger.info("Stopped")


@contextmanager
def running(
    database: str | None = None,
    port: int = 0,
    token: str | None = None,
    create: bool = True,
    encoders: Iterable[str] = (),
) -> Iterator[str]:
    """Serve on a loopback port in the background, and give the URL.

    Unless `create` is set, the database must exist. Its sessions may use `encoders` besides the default.
    """
    limits = Limits.from_environment(*encoders)
    with _prepared(database, "127.0.0.1", port, token, limits, create) as (
        server,
        listener,
        url,
    ):
        thread = threading.Thread(target=server.run, args=([listener],), name="server")
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise HarvestError("the server did not start")
                time.sleep(0.005)
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _prepared(
    database: str | None, host: str, port: int, token: str | None, limits: Limits, create: bool = True
) -> Iterator[tuple[uvicorn.Server, socket.socket, str]]:
    if not token and not is_loopback(host):
        raise InvalidInput(f"anyone who can reach {host} could use this server: set HARVEST_API_TOKEN first")
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise HarvestError(f"cannot listen on {name}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://{name}:{listener.getsockname()[1]}"
    with listener, closing(Store(database, url, create)) as store:
        config = uvicorn.Config(
            create_app(store, token, limits),
            workers=1,
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # Longer than clients keep a connection, so the two never race.
            timeout_graceful_shutdown=20,
        )
        yield _Server(config), listener, url
