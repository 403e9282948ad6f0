"""Yields of the Wikipedia and Bluesky sources against breadth-first, through local servers.

python -m benchmarks.sources wikipedia|bluesky [--starts N] [--wiki FOLDER]
"""

import argparse
import csv
import gzip
import json
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.tasks import GRAPHS
from harvest import Session, crawl
from harvest.crawling.judges import Judged
from harvest.sources import Feedback, Starts
from harvest.sources.bluesky.plugin import BlueskyOptions, BlueskySource
from harvest.sources.mediawiki.plugin import MediaWikiOptions, MediaWikiSource
from tests.crawling.bluesky import FakeBluesky, did
from tests.crawling.wikis import Wiki, wikispeedia

TASKS = json.loads((GRAPHS.parent / "real-tasks.json").read_text())
CALLS = 60
UNLIMITED = 10_000


def rows(graph, name):
    with gzip.open(GRAPHS / graph / f"{name}.csv.gz", "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def found(source_class, options, seed, judge, budget, **settings):
    source = source_class(Starts([seed]), Feedback())
    fetch = source.open(options, None)
    session = Session(budget, source.seeds, **source.settings, **settings)
    source.fill(session)
    info = crawl(session, Judged(fetch, judge, 1), 1)
    source.close()
    return info.found


def compared(source_class, options, seeds, judge, budget, **settings):
    """The table's cells: breadth-first, harvest, and their ratio."""
    rival, ours = (
        [
            found(source_class, options, seed, judge, budget, random_seed=run, **chosen)
            for run, seed in enumerate(seeds)
        ]
        for chosen in ({"strategy": "bfs"}, settings)
    )
    return (
        f"{mean(rival):.1f} | {mean(ours):.1f} ({min(ours)} to {max(ours)}) | {mean(ours) / mean(rival):.1f}"
    )


def wikipedia(starts, folder):
    titles = {row["id"]: row["text"] for row in rows("wikispeedia", "nodes")}
    print("| Subject | Start | Budget | Breadth-first | harvest | Ratio |\n|---|---|---|---|---|---|")
    with Wiki(folder, wikispeedia(GRAPHS / "wikispeedia")) as wiki:
        options = MediaWikiOptions(wiki_url=wiki.url, rate=UNLIMITED)
        for task in TASKS["text"] + TASKS["topic"]:
            if task["graph"] == "wikispeedia":
                subject, topic = task["target"].replace("_", " "), task.get("topic")
                cells = compared(
                    MediaWikiSource,
                    options,
                    [titles[start] for start in task["starts"][:starts]],
                    lambda article, subject=subject: subject in article.attributes["categories"],
                    task["budget"],
                    topic=topic,
                )
                start = "off the subject, with `--topic`" if topic else "a target"
                print(f"| {subject.rpartition('.')[2]} | {start} | {task['budget']} | {cells} |", flush=True)


def bluesky(starts):
    print("| Graph | Targets | Calls | Breadth-first | harvest | Ratio |\n|---|---|---|---|---|---|")
    for task in TASKS["paged"]:
        if task["graph"] not in ("facebook-pages", "twitch-engb", "flickr-attr"):
            continue
        nodes, follows = rows(task["graph"], "nodes"), defaultdict(list)
        for edge in rows(task["graph"], "edges"):
            follows[edge["source"]].append(edge["target"])
            follows[edge["target"]].append(edge["source"])
        targets = {did(node["id"]) for node in nodes if node["class"] == task["target"]}
        with FakeBluesky() as api:
            for node in nodes:
                api.add(node["id"], node.get("attributes"), follows[node["id"]])
            cells = compared(
                BlueskySource,
                BlueskyOptions(bluesky_url=api.url, links="follows", rate=UNLIMITED),
                list(map(did, task["starts"][:starts])),
                lambda account, targets=targets: account.node in targets,
                CALLS,
            )
        print(f"| {task['graph']} | {len(targets)} of {len(nodes)} | {CALLS} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=("wikipedia", "bluesky"))
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--wiki", type=Path, help="a folder in which to keep the filled wiki for later runs")
    arguments = parser.parse_args()
    if arguments.source == "bluesky":
        bluesky(arguments.starts)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            wikipedia(arguments.starts, arguments.wiki or Path(scratch))
