"""Durable calls over HTTP, beside the same in process, and Optuna's ask and tell on the same disk."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import optuna
import psutil

from harvest import Client, Session
from harvest.simulation.generated import citation_network
from tests.servers import Server

ROUNDS = 9


def crawl(session, graph, batch):
    """Queries a second."""
    picks, seconds = session.next(batch).picks, 0
    while picks:
        observations = [graph.fetch(pick.node) for pick in picks]
        started = time.perf_counter()
        picks = session.report(observations, next=batch).next.picks
        seconds += time.perf_counter() - started
    return session.info().spent / seconds


def served(server, graph, budget, batch, start):
    """Queries a second, and the server's CPU milliseconds a query."""
    process = psutil.Process(server.process.pid)
    with Client(server.url) as client:
        session, cpu = (
            client.create(budget, [start], random_seed=0, encoder=None),
            sum(process.cpu_times()[:2]),
        )
        rate = crawl(session, graph, batch)
    return rate, 1000 * (sum(process.cpu_times()[:2]) - cpu) / budget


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
    trips, cpu = served(server, graph, 1500, 1, start)
    in_process = crawl(Session(1500, [start], random_seed=0, encoder=None), graph, 1)
    cheapest = ask_and_tell(folder / f"random-{start}.db", optuna.samplers.RandomSampler(0))
    return {
        "round trips a second": trips,
        "  the server's CPU milliseconds for each": cpu,
        "  over the same campaign in process": trips / in_process,
        "  over Optuna with its default sampler": trips / default,
        "  over Optuna with its random sampler": trips / cheapest,
        "observations a second in batches of 32": served(server, graph, 4800, 32, start)[0],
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
        served(server, graph, 300, 4, starts[0])
        crawl(Session(300, [starts[0]], encoder=None), graph, 4)
        print(f"The disk syncs {syncs(Path(name, 'synced')):.0f} times a second.")
        rounds = [one_round(server, graph, start, Path(name)) for start in starts]
    print(f"{'':44}median  range")
    for measure in rounds[0]:
        least, median, most = np.quantile([each[measure] for each in rounds], (0, 0.5, 1))
        print(f"{measure:42}{median:8.2f}  {least:.2f} to {most:.2f}")


if __name__ == "__main__":
    main()
