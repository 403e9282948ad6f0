"""One session grown to 50,000 queries and over a million known nodes: in process, then through a server."""

import argparse
import tempfile
import time
from hashlib import sha1
from pathlib import Path

import numpy as np
import psutil

from harvest import Client, Observation, Session
from service.warmup import warm_up
from tests.servers import Server

QUERIES, STRETCH = 50_000, 5_000
PAGES, SITE, TOPICS = 20_000_000, 400, 10


class Web:
    """Generated pages with 40-character ids. Both in- and out-degrees have heavy tails.

    Half of a page's links stay on its site, and a tenth go to sites on its topic. Topic 0 is the target.
    """

    def __init__(self, hints):
        self.hints = hints

    def fetch(self, node):
        page = int(node[:8])
        rng = np.random.default_rng(page)
        count = min(int(28 * (1 + rng.pareto(2.0))), 5000)
        anywhere = (PAGES * rng.random(count) ** 4).astype(int)
        on_site = page - page % SITE + (SITE * rng.random(count) ** 2).astype(int)
        on_topic = anywhere + SITE * ((page // SITE - anywhere // SITE) % TOPICS)
        links = np.choose(rng.choice(3, count, p=(0.5, 0.1, 0.4)), (on_site, on_topic, anywhere)).tolist()
        shown = [{"node": self.id(to), "text": self.title(to)} if self.hints else self.id(to) for to in links]
        text = self.title(page) if self.hints else None
        return Observation(node=node, target=self.topic(page) == 0, text=text, neighbors=shown)

    def id(self, page):
        return f"{page:08}{sha1(b'%d' % page).hexdigest()[:32]}"

    def topic(self, page):
        """A page in five is off its site's topic."""
        return (page // SITE if page % 5 else page // 5) % TOPICS

    def title(self, page):
        """Six words of a million, and one that names the topic half the time."""
        words = [f"w{page * prime % 1_000_003 >> prime % 16}" for prime in (16, 67, 101, 1031, 7001, 65003)]
        return " ".join([*words, f"topic{self.topic(page + page % 2 * SITE * (page % 7))}"])


def grow(session, web, cpu):
    """The CPU time of the first and the last stretch, and how long each call of the last one took."""
    costs, waits = [], {"next": [], "observe": []}
    for _ in range(QUERIES // STRETCH):
        spent, waits = -cpu(), {name: [] for name in waits}
        for _ in range(STRETCH):
            started = time.perf_counter()
            (pick,) = session.next().picks
            waits["next"].append(time.perf_counter() - started)
            spent += cpu(fetching=True)
            observation = web.fetch(pick.node)
            spent -= cpu(fetching=True)
            started = time.perf_counter()
            session.observe(observation)
            waits["observe"].append(time.perf_counter() - started)
        costs.append(1000 * (spent + cpu()) / STRETCH)
    info = session.info()
    print(f"  {info.known:,} nodes known, {info.spent:,} queried, {info.found:,} found")
    print(
        f"  CPU a query: {costs[0]:.2f} ms at first, {costs[-1]:.2f} ms at last: {costs[-1] / costs[0]:.2f}x"
    )
    for name, seconds in waits.items():
        median, tail, worst = 1000 * np.quantile(seconds, (0.5, 0.99, 1))
        print(f"  {name}: median {median:.2f} ms, 99th percentile {tail:.1f} ms, worst {worst:.0f} ms")


def in_process(web):
    session = Session(QUERIES, [web.id(1)], directed=True, random_seed=0)
    grow(session, web, lambda fetching=False: time.process_time())


def served(web):
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "h.db")) as server:
        process = psutil.Process(server.process.pid)
        with Client(server.url) as client:
            session = client.create(QUERIES, [web.id(1)], directed=True, random_seed=0)
            grow(session, web, lambda fetching=False: 0 if fetching else sum(process.cpu_times()[:2]))
            print(f"  the server's resident memory: {process.memory_info().rss / 1e6:.0f} MB")
            server.restart()
            started = time.perf_counter()
            session.update(budget=QUERIES + 1)
            assert session.next().picks
            print(f"  the first pick after a restart: {time.perf_counter() - started:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["in_process", "served"])
    only = parser.parse_args().only
    warm_up()
    for measure in (in_process, served):
        for hints in (False, True) if only in (None, measure.__name__) else ():
            print(f"{measure.__name__}, {'with' if hints else 'without'} hints", flush=True)
            measure(Web(hints))


if __name__ == "__main__":
    main()
