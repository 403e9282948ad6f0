"""Durable calls over HTTP, beside Optuna's ask and tell on SQLite in the same folder."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import optuna
import psutil

from harvest import Client
from harvest.simulation.generated import citation_network
from tests.servers import Server

ROUNDS = 5


def crawl(server, graph, budget, batch, start):
    """Queries a second, and the server's CPU milliseconds a query."""
    process = psutil.Process(server.process.pid)
    with Client(server.url) as client:
        session = client.create(budget, [start], random_seed=0)
        picks = session.next(batch).picks
        seconds, cpu = 0, sum(process.cpu_times()[:2])
        while picks:
            observations = [graph.fetch(pick.node) for pick in picks]
            started = time.perf_counter()
            picks = session.report(observations, next=batch).next.picks
            seconds += time.perf_counter() - started
        spent = session.info().spent
    return spent / seconds, 1000 * (sum(process.cpu_times()[:2]) - cpu) / spent


def ask_and_tell(file, trials):
    """Trials a second with Optuna's cheapest sampler and one parameter, which leaves little but storage."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(storage=f"sqlite:///{file}", sampler=optuna.samplers.RandomSampler(0))
    started = time.perf_counter()
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, trial.suggest_float("x", 0, 1))
    return trials / (time.perf_counter() - started)


def syncs(file, count=200):
    with file.open("wb", buffering=0) as opened:
        started = time.perf_counter()
        for _ in range(count):
            opened.write(bytes(4096))
            os.fsync(opened.fileno())
    return count / (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", help="on the disk to measure; by default the temporary folder")
    graph = citation_network()
    starts = graph.draw_starts(ROUNDS)
    with (
        tempfile.TemporaryDirectory(dir=parser.parse_args().folder) as name,
        Server(Path(name, "h.db")) as server,
    ):
        crawl(server, graph, 300, 4, starts[0])
        print(f"The disk syncs {syncs(Path(name, 'synced')):.0f} times a second.")
        print("round  optuna/s  round trips/s  ratio  server ms  observations/s in 32s  server ms")
        for number, start in enumerate(starts, 1):
            trials = ask_and_tell(Path(name, f"optuna{number}.db"), 200)
            trips, trip_cpu = crawl(server, graph, 1500, 1, start)
            observations, cpu = crawl(server, graph, 4800, 32, start)
            print(
                f"{number:5} {trials:9.0f} {trips:14.0f} {trips / trials:6.1f} {trip_cpu:10.2f} "
                f"{observations:22.0f} {cpu:10.2f}"
            )


if __name__ == "__main__":
    main()
