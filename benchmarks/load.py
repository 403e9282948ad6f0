"""Many sessions and many clients at once on one server: latency, throughput and memory."""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from harvest import Client
from harvest.simulation.generated import citation_network
from tests.servers import Postgres, Server
from tests.service import calls

VISIT = 10
"""The queries that a client makes before it turns to another session."""


def metric(server, name):
    with server.http() as http:
        return calls.metric(http, name)


def run(server, sessions, clients, queries):
    """Each session gets `queries` queries, in shuffled visits. A refused call ends the run."""
    graph, process = citation_network(), psutil.Process(server.process.pid)
    latencies, memory = [], []

    def visit(session):
        picks = session.next().picks
        for left in reversed(range(VISIT)):
            if not picks:  # Another client has the session's only seed.
                return
            seen, started = graph.fetch(picks[0].node), time.perf_counter()
            receipt = session.report([seen], next=min(left, 1))
            latencies.append(time.perf_counter() - started)
            picks = receipt.next and receipt.next.picks
        memory.append(process.memory_info().rss / 2**20)

    with Client(server.url, retry_seconds=0) as client, ThreadPoolExecutor(clients) as pool:
        opened = list(pool.map(lambda start: client.create(queries, [start]), graph.draw_starts(sessions)))
        visits = opened * (queries // VISIT)
        random.Random(0).shuffle(visits)
        started, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        list(pool.map(visit, visits))
        seconds, cpu = time.perf_counter() - started, sum(process.cpu_times()[:2]) - cpu
        spent = sum(info.spent for info in client.sessions(limit=1000).items)
    assert spent == len(latencies)
    median, tail = 1000 * np.percentile(latencies, [50, 99])
    return {
        "reports": spent,
        "reports a second": spent / seconds,
        "server CPU a report, ms": 1000 * cpu / spent,
        "median, ms": median,
        "99th percentile, ms": tail,
        "peak memory in the first half, MiB": max(memory[: len(memory) // 2]),
        "peak memory, MiB": max(memory),
        "sessions in memory": metric(server, "harvest_live_sessions"),
        "their size, MiB": metric(server, "harvest_live_bytes") / 2**20,
        "sessions reloaded": metric(server, "harvest_load_seconds_count"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--queries", type=int, default=50, help="for each of the 1,000 sessions")
    parser.add_argument("--cache-mib", default="128")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        if arguments.database == "sqlite":
            database = Path(stack.enter_context(tempfile.TemporaryDirectory()), "harvest.db")
        else:
            database = stack.enter_context(Postgres()).new_database()
        server = stack.enter_context(Server(database, "--cache-mib", arguments.cache_mib))
        for name, figure in run(server, 1000, 64, arguments.queries).items():
            print(f"{name:36}{figure:10.1f}")


if __name__ == "__main__":
    main()
