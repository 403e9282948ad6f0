"""Durable calls over HTTP, beside Optuna's ask and tell on SQLite in the same folder."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import optuna
import psutil

from harvest import Client
from harvest.simulation.generated import citation_network
from tests.servers import Server

ROUNDS = 9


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


def ask_and_tell(file, sampler, trials=200):
    """Trials a second, with one parameter. The random sampler leaves little but storage."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(storage=f"sqlite:///{file}", sampler=sampler)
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


def one_round(server, graph, start, folder):
    default = ask_and_tell(folder / f"tpe-{start}.db", optuna.samplers.TPESampler(seed=0))
    trips, cpu = crawl(server, graph, 1500, 1, start)
    cheapest = ask_and_tell(folder / f"random-{start}.db", optuna.samplers.RandomSampler(0))
    return {
        "round trips a second": trips,
        "  the server's CPU milliseconds for each": cpu,
        "  over Optuna with its default sampler": trips / default,
        "  over Optuna with its random sampler": trips / cheapest,
        "observations a second in batches of 32": crawl(server, graph, 4800, 32, start)[0],
    }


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
        rounds = [one_round(server, graph, start, Path(name)) for start in starts]
    print(f"{'':44}median  range")
    for measure in rounds[0]:
        least, median, most = np.quantile([each[measure] for each in rounds], (0, 0.5, 1))
        print(f"{measure:42}{median:8.1f}  {least:.1f} to {most:.1f}")


if __name__ == "__main__":
    main()
