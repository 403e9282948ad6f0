"""Screening real systematic reviews: the records read to 95% recall, and the CPU time of a decision.

ASReview's reading is a fixed result that comes with the tasks. With --asreview, the Python of an environment
that has it, its decisions are timed in the same run.
"""

import argparse
import csv
import gzip
import json
import math
import subprocess
import time
from functools import cache
from statistics import geometric_mean, mean

from joblib import Parallel, delayed

from benchmarks.tasks import DATA, real_tasks, table
from harvest import Session

RECALL = 0.95

# It cannot be installed beside this project, so it gets its records on standard input.
ASREVIEW = """
import json, sys, time
import asreview, pandas
from asreview.models.models import get_ai_config

records, starts, decisions = json.load(sys.stdin)
frame = pandas.DataFrame(records, columns=["title", "abstract", "included"])
began = time.process_time()
cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config()["value"])
simulation = asreview.Simulate(frame, frame["included"], cycle, stopper=decisions, print_progress=False)
simulation.label(starts)
simulation.review()
print((time.process_time() - began) / decisions)
"""


def tasks():
    return real_tasks("reviews")


def records(task):
    """Each record's id, title, abstract, references and label."""
    return _records(task["review"], task["linked"])


@cache
def _records(review, linked):
    with gzip.open(DATA / "reviews" / f"{review}.{'jsonl' if linked else 'csv'}.gz", "rt") as file:
        if linked:
            return [_work(json.loads(line)) for line in file]
        return [row | {"references": [], "included": row["included"] == "1"} for row in csv.DictReader(file)]


def _work(work):
    index = work.get("abstract_inverted_index") or {}
    words = sorted((place, word) for word, places in index.items() for place in places)
    return {
        "id": work["id"].rpartition("/")[2],
        "title": work["title"] or "",
        "abstract": " ".join(word for _, word in words),
        "references": [url.rpartition("/")[2] for url in work["referenced_works"]],
        "included": bool(int(work["included"])),
    }


def screen(task, start_index, **settings):
    """Yields the session and the label after each decision, until the pool is empty."""
    pool, starts = records(task), task["starts"][start_index % len(task["starts"])]
    labels = {record["id"]: record["included"] for record in pool}
    session = Session(len(pool), starts, follow="none", directed=True, random_seed=start_index, **settings)
    session.add_candidates(
        {
            "node": each["id"],
            "text": f"{each['title']}\n\n{each['abstract']}",
            "neighbors": each["references"],
        }
        for each in pool
    )
    while picks := session.next().picks:
        session.observe({"node": picks[0].node, "target": labels[picks[0].node]})
        yield session, labels[picks[0].node]


def reading(task, start_index):
    """The records read until the recall is reached, and the CPU seconds of each, the import included."""
    missing = math.ceil(RECALL * sum(record["included"] for record in records(task)))
    began = time.process_time()
    for read, (_, hit) in enumerate(screen(task, start_index), 1):
        if not (missing := missing - hit):
            return read, (time.process_time() - began) / read
    raise AssertionError("the pool ran out")


def asreview_seconds(python, task, decisions):
    pool = records(task)
    rows = [(each["title"], each["abstract"], int(each["included"])) for each in pool]
    starts = [place for place, each in enumerate(pool) if each["id"] in task["starts"][0]]
    given = json.dumps([rows, starts, decisions])
    return float(subprocess.check_output([python, "-W", "ignore", "-c", ASREVIEW], input=given, text=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs from each start")
    parser.add_argument("--asreview", metavar="PYTHON")
    options = parser.parse_args()

    def row(task):
        runs = Parallel(-1)(
            delayed(reading)(task, run) for run in range(options.repeats * len(task["starts"]))
        )
        read, theirs = mean(read for read, _ in runs), task["read"]["asreview"]
        return task["review"], task["records"], task["included"], theirs, f"{read:.1f}", read / theirs

    header = ["Review", "Records", "Included", "ASReview", "`default`", "Ratio"]
    for title, linked in (("With citations", True), ("Text only", False)) if options.repeats else ():
        table(title, header, (row(task) for task in tasks() if task["linked"] == linked))
    if options.asreview:
        reading(tasks()[3], 0)  # Loads the kernels.
        costs = []
        for task in tasks():
            read, seconds = reading(task, 0)
            costs.append((seconds, asreview_seconds(options.asreview, task, read)))
        ours, theirs = map(geometric_mean, zip(*costs, strict=True))
        print(
            f"\nA decision: {1000 * ours:.1f} ms, ASReview {1000 * theirs:.1f} ms, ratio {ours / theirs:.2f}"
        )


if __name__ == "__main__":
    main()
