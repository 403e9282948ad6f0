"""The wall time of each call and command on a session, at three sizes, from a server's start-up on."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.scale import Web
from harvest import Client
from tests.servers import HARVEST, Server

QUERIES = 500, 5_000, 50_000
READS = [
    *("", "/nodes", "/nodes?search=nowhere", "/history", "/frontier", "/progress", "/subgraph"),
    *("/estimates/degree", "/estimates/prevalence"),
    *(f"/export?format={format}" for format in ("csv", "jsonl", "graphml", "ris", "archive")),
]


def command(*arguments):
    subprocess.run([*HARVEST, *arguments], check=True, stdout=subprocess.DEVNULL)


def grow(client, queries):
    web = Web(hints=True)
    session = client.create(queries, [web.id(1)], directed=True, random_seed=0)
    picks = session.next().picks
    while picks:
        picks = session.report([web.fetch(pick.node) for pick in picks], next=100).next.picks
    return session


def steps(server, client, session, folder):
    """Each step's name, and the function that takes it."""
    yield "harvest --help", partial(command, "--help")
    yield "harvest serve, after a kill", server.restart
    yield "the first call", session.info
    with server.http() as http:
        for read in READS:
            url = f"/v1/sessions/{session.id}{read}"
            yield f"GET ...{read}", lambda url=url: http.get(url).raise_for_status()
    yield "PATCH ...", partial(session.update, budget=10**6)
    yield "POST .../seeds", partial(session.add_seeds, ["a"])
    yield "POST .../next", partial(session.next, 32)
    yield "POST .../leases/renew", partial(session.renew, ["a"])
    yield "POST .../leases/release", partial(session.release, ["a"])
    yield "POST .../observations", partial(session.observe, {"node": "a", "target": True})
    yield "POST .../labels", partial(session.relabel, {"a": False})
    yield "POST .../exclusions", partial(session.exclude, ["b"])
    archive, remote = Path(folder, "session.harvest"), ("--server", server.url)
    yield "harvest sessions", partial(command, "sessions", *remote)
    yield "harvest export, an archive", partial(command, "export", session.id, "-o", archive, *remote)
    yield "POST /v1/sessions/import", partial(client.import_archive, archive)
    yield "DELETE ...", session.delete


def milliseconds(step):
    started = time.perf_counter()
    step()
    return 1000 * (time.perf_counter() - started)


def timed(queries):
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "h.db")) as server,
        Client(server.url) as client,
    ):
        session = grow(client, queries)
        return {name: milliseconds(step) for name, step in steps(server, client, session, folder)}


def main():
    columns = [timed(queries) for queries in QUERIES]
    print(f"{'milliseconds, by queries':32}", *(f"{queries:8,}" for queries in QUERIES))
    for name in columns[0]:
        print(f"{name:32}", *(f"{times[name]:8,.0f}" for times in columns))


if __name__ == "__main__":
    main()
