"""A review at the terminal, on a local OpenAlex: an import's list calls, and the wait for the next record.

The pool is made of the real records, repeated with new ids and a mark in the title until it has its size.
"""

import argparse
import csv
import gzip
import json
import os
import subprocess
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

from tests.crawling.review.openalex import FakeOpenAlex
from tests.servers import HARVEST, Server, clean_environment

PROMPT = b"[q]uit: "


def pool(size):
    folder = Path(os.environ.get("HARVEST_DATA", "../shared")) / "reviews"
    real = []
    for path in sorted(folder.glob("*.jsonl.gz")):
        with gzip.open(path, "rt") as lines:
            real += [work for work in map(json.loads, lines) if work["doi"]]
    for number, work in enumerate(islice(cycle(real), size)):
        copy = number // len(real)
        changes = {
            "id": f"https://openalex.org/W{number}",
            "doi": f"{work['doi']}.{copy}",
            "ids": {},
            "biblio": {},
        }
        yield work | changes | {"title": f"{work['title']} ({copy})"} if copy else work


def waits(command, included, count, reading):
    """The seconds until the first record is shown, and from each answer until the next is."""
    process = subprocess.Popen(
        **command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, bufsize=0
    )
    for _ in range(count + 1):
        start, shown = time.perf_counter(), b""
        while not shown.endswith(PROMPT):
            shown += (piece := process.stderr.read(2**16))
            assert piece, shown.decode()
        yield time.perf_counter() - start
        time.sleep(reading)
        process.stdin.write(b"y\n" if included.intersection(shown.decode().split()) else b"n\n")
    process.communicate(b"q\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=50_000)
    parser.add_argument("--decisions", type=int, default=100)
    parser.add_argument("--reading", type=float, default=1, help="the seconds that an abstract is read for")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, FakeOpenAlex() as api, Server(Path(folder, "db")) as server:
        works = list(pool(options.records))
        with Path(folder, "pool.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("title", "doi"), *((work["title"], work["doi"]) for work in works)])
        for work in works:
            api.serve(work)
        included = {work["id"].rpartition("/")[2] for work in works if work["included"]}
        crawl = [
            *HARVEST,
            "crawl",
            "openalex",
            "--name",
            "review",
            "--openalex-url",
            api.url,
            "--rate",
            "1000",
        ]
        place = {
            "cwd": folder,
            "env": clean_environment(HARVEST_SERVER=server.url, OPENALEX_API_KEY="", XDG_DATA_HOME=folder),
        }

        def timed(what, *arguments):
            start, calls = time.perf_counter(), api.paid_calls
            subprocess.run(arguments, **place, check=True, capture_output=True)
            print(
                f"{what}: {time.perf_counter() - start:.1f} s, {api.paid_calls - calls} list calls",
                flush=True,
            )

        timed(f"Importing {len(works):,} records", *crawl, "--pool", "pool.csv", "--budget", "0")
        timed("The same command again", *crawl, "--pool", "pool.csv", "--budget", "0")
        command = {"args": [*crawl, "--budget", str(len(works))], **place}
        first, *others = waits(command, included, options.decisions, options.reading)
        print(f"The first record after resuming: {first:.1f} s")
        figures = median(others), quantiles(others, n=20)[-1], max(others)
        print(
            "The next record: median {:.0f} ms, 95% {:.0f} ms, most {:.0f} ms".format(
                *(1000 * s for s in figures)
            )
        )
        timed("The report", *HARVEST, "report", "review")
        timed("The unscreened records as RIS", *HARVEST, "export", "review", "--frontier", "-o", "rest.ris")


if __name__ == "__main__":
    main()
