"""Large sessions in a server on SQLite: their disk and memory, and reopening them after a kill."""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import numpy as np
import psutil

from benchmarks import scale
from benchmarks.load import metric
from harvest import Client, Observation
from service.warmup import warm_up
from tests.servers import Server, wait_until

MIB = 2**20


class Prose:
    """Made-up words with Zipf's frequencies. They compress about as well as English does."""

    def __init__(self):
        rng = np.random.default_rng(0)
        letters = np.array(list("eeeetttaaaoooiiinnsssrrhhlldcumfpgwybvk"))
        lengths = np.maximum(1, np.log(np.arange(2, 50_002)) * rng.uniform(0.5, 1.3, 50_000)).astype(int)
        self._words = np.array(["".join(rng.choice(letters, length)) for length in lengths], object)

    def __call__(self, number, words, topic):
        ranks = (len(self._words) ** np.random.default_rng((number, words)).random(words)).astype(int) - 1
        return " ".join(self._words[ranks]) + f" topic{topic}"


class Site:
    """Pages with 20 KB of text, an emoji, and 200 links: a menu, pages nearby, and pages anywhere."""

    queries, pages = 10_000, 300_000

    def __init__(self):
        self.prose = Prose()
        self.link = lru_cache(None)(self._link)

    def id(self, page):
        return self.link(page)["node"]

    def fetch(self, node):
        page = int(node.rpartition("-")[2])
        rng = np.random.default_rng(page)
        links = [*range(60), *(page + rng.integers(500, size=80)), *(self.pages * rng.random(60) ** 3)]
        return Observation(
            node=node,
            target=page // 500 % 5 == 0,
            text=self.prose(page, 3700, page // 500 % 5) + " \N{GRINNING FACE}",
            neighbors=[self.link(int(to) % self.pages) for to in links],
        )

    def _link(self, page):
        title = self.prose(page, 4, page // 500 % 5 + page % 2)
        return {"node": f"https://example.org/articles/{title.replace(' ', '-')}-{page}", "text": title}


class Literature:
    """Papers with 300 neighbours, each shown with its abstract. Some are cited far more often than others."""

    queries, papers = 2_500, 150_000

    def __init__(self):
        self.prose = Prose()
        self.record = lru_cache(None)(self._record)

    def id(self, paper):
        return f"W{paper}"

    def fetch(self, node):
        paper = int(node[1:])
        cited = (self.papers * np.random.default_rng(paper).random(300) ** 4).astype(int).tolist()
        return Observation(
            **self.record(paper), target=paper % 9 == 0, neighbors=list(map(self.record, cited))
        )

    def _record(self, paper):
        text = self.prose(paper, 240, paper % 9 + paper % 2) + "\N{RIGHT SINGLE QUOTATION MARK}s"
        attributes = {
            "year": 1990 + paper % 35,
            "doi": f"10.1000/{paper}",
            "authors": [f"Author {paper % 5003}"],
        }
        return {"node": self.id(paper), "text": text, "attributes": attributes}


class Million(scale.Web):
    """The million nodes of `benchmarks.scale`, with hints."""

    queries = scale.QUERIES

    def __init__(self):
        super().__init__(hints=True)


SOURCES = {"web": Site, "review": Literature, "million": Million}


class Gauge:
    """A warmed-up server's CPU time and memory, from now on."""

    def __init__(self, server):
        self._process = psutil.Process(server.process.pid)
        wait_until(lambda: self._process.cpu_percent(0.5) == 0)
        self.start = self.memory()

    def cpu(self):
        return sum(self._process.cpu_times()[:2])

    def memory(self, field="VmRSS"):
        lines = Path(f"/proc/{self._process.pid}/status").read_text().splitlines()
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))

    def measure(self, step):
        """Its CPU seconds, and the peak of memory until the server is at rest again."""
        Path(f"/proc/{self._process.pid}/clear_refs").write_text("5")
        started = self.cpu()
        step()
        seconds = self.cpu() - started
        wait_until(lambda: self._process.cpu_percent(1.5) < 1, 600)
        return seconds, self.memory("VmHWM")


def grow(session, source, queries, batch):
    """The bytes of distinct text that were sent, and how long each call took."""
    texts, waits, picks = {}, [], session.next().picks
    for _ in range(queries // batch):
        observations = [source.fetch(pick.node) for pick in picks]
        for seen in observations:
            for text in (seen.text, *(link["text"] for link in seen.neighbors)):
                texts[hash(text)] = len(text.encode())
        started = time.perf_counter()
        picks = session.report(observations, next=batch).next.picks
        waits.append(time.perf_counter() - started)
    return sum(texts.values()), waits


def run(source, share, encoder, folder):
    file, queries = folder / "harvest.db", int(share * source.queries)
    with Server(file) as server, Client(server.url) as client:
        client.create(1, [0], topic="a topic", **encoder).next()  # The model belongs to the process.
        gauge = Gauge(server)
        session = client.create(10**6, [source.id(1)], directed=True, random_seed=0, **encoder)
        text, waits = grow(session, source, queries, batch=4)
        live, estimate, info = gauge.memory(), metric(server, "harvest_live_bytes"), session.info()
        growth, cpu = live - gauge.start, gauge.cpu()
        captures = metric(server, "harvest_snapshot_seconds_count")
        pause = metric(server, "harvest_snapshot_seconds_sum") / max(1, captures)
        server.restart()
        disk = sum(each.stat().st_size for each in folder.iterdir())
        gauge = Gauge(server)
        after_kill, peak = gauge.measure(session.info)
        exports = {
            format: gauge.measure(lambda format=format: session.export(folder / "export", format))[1]
            for format in ("csv", "jsonl", "graphml", "archive")
        }
        server.restart()
        after_rest, _ = Gauge(server).measure(session.info)
        server.kill()
        with closing(sqlite3.connect(file)) as sql, sql:
            sql.execute("DELETE FROM snapshot_parts")
        replay, replay_peak = Gauge(server.start()).measure(session.info)
    median, worst = 1000 * np.quantile(waits, (0.5, 1))
    print(f"  {info.spent:,} reports, {info.known:,} nodes, {text / 1e6:,.0f} MB of distinct text")
    print(f"  disk: {disk / 1e6:,.0f} MB, {disk / text:.2f} times the text")
    print(f"  memory: grew by {growth / MIB:,.0f} MiB; the estimate is {estimate / growth:.2f} times that")
    print(f"  growing: {cpu:.0f} CPU s; a call took {median:.0f} ms at the median, {worst:.0f} ms at worst")
    print(f"  snapshots: {captures:.0f}, each holding the session for {1000 * pause:.0f} ms on average")
    print(
        f"  a full replay: {replay:.1f} CPU s, with a peak of {replay_peak / live:.2f} times the live server"
    )
    print(f"  reopening after a kill at work: {after_kill:.2f} s, 1/{replay / after_kill:.0f}")
    print(f"  the peak of that reopening: {peak / live:.2f}")
    print(f"  reopening after a kill at rest: {after_rest:.2f} s, 1/{replay / after_rest:.0f}")
    print("  peaks of exports:", ", ".join(f"{format} {most / live:.2f}" for format, most in exports.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", nargs="*", default=list(SOURCES), help=", ".join(SOURCES))
    parser.add_argument("--share", type=float, default=1, help="of each session's full number of reports")
    parser.add_argument("--words", action="store_true", help="use no encoder")
    arguments = parser.parse_args()
    warm_up()
    for name in arguments.sessions:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            run(SOURCES[name](), arguments.share, {"encoder": None} if arguments.words else {}, Path(folder))


if __name__ == "__main__":
    main()
