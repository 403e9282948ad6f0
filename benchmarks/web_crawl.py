"""Relevant pages found in a part of a real site: the web source beside breadth-first and the summed rule.

Each manual is crawled once on loopback. All runs then replay what the source reported, one page at a time.
It prints the table under Yield in docs/web-crawl.md.
"""

import argparse
import random
import re
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor
from functools import cache, lru_cache
from statistics import geometric_mean, mean, median
from typing import NamedTuple

import numpy as np

from benchmarks import manuals
from harvest import Session
from harvest.crawling.criteria import Criteria
from harvest.crawling.judges import Matching
from harvest.sources.web.duplicates import DuplicateIndex, Fingerprint
from harvest.text.encoders import Encoder
from harvest.wire import link_ids


class WebTask(NamedTuple):
    site: str
    keywords: str
    """Joined by commas."""
    mentions: int
    """How often a relevant page names them. One mention is what `--keyword` asks for."""
    budget: int


def tasks():
    """Broad and narrow topics on each manual."""
    broad = [
        "socket*,tcp,udp,ssl,tls,http,smtp,imap,ftp",
        "thread*,asyncio,coroutine*,concurren*,multiprocessing",
        "pyobject,pytypeobject,py_decref,py_incref,py_ssize_t",
    ]
    return [
        *(WebTask("Python", keywords, mentions, 105) for keywords in broad for mentions in (1, 5)),
        WebTask("Python", "tkinter,tcl", 1, 50),
        WebTask("Python", "xml", 5, 50),
        WebTask("PostgreSQL", "kerberos,gssapi", 1, 100),
        WebTask("PostgreSQL", "replication,standby", 1, 150),
        WebTask("PostgreSQL", "trigger*", 3, 100),
        WebTask("PostgreSQL", "json,jsonb", 1, 100),
        WebTask("PostgreSQL", "vacuum*,autovacuum", 1, 150),
        WebTask("Debian", "apt,dpkg", 3, 30),
        WebTask("Debian", "firewall*,iptables,nftables,netfilter", 1, 30),
        WebTask("Debian", "kernel*", 3, 30),
        WebTask("Debian", "ldap,samba,nfs", 1, 30),
        WebTask("LibreOffice", "chart*", 1, 200),
        WebTask("LibreOffice", "database*,sql", 1, 200),
        WebTask("LibreOffice", "footnote*,endnote*", 1, 100),
        WebTask("LibreOffice", "pivot", 1, 100),
        WebTask("LibreOffice", "macro*", 3, 100),
    ]


@lru_cache(maxsize=2)
def labelled(task):
    """Each page with its label, and with its links marked as `--keyword` marks them."""
    words = task.keywords.replace(",", "|").replace("*", r"\w*")
    mention, guide = re.compile(rf"\b(?:{words})\b", re.IGNORECASE), Matching(task.keywords.split(","))
    pages = dict(manuals.pages(task.site))
    for node, page in pages.items():
        if page.outcome == "ok":
            target = len(mention.findall(page.text or "")) >= task.mentions
            pages[node] = page.model_copy(update={"target": target, **guide.marks(page)})
    return pages


@cache
def fingerprint(site, node):
    page = manuals.pages(site)[node]
    return Fingerprint(page.same_as or node, page.text or "", page.attributes.get("_canonical"))


class Replay:
    """The fetch function of one run. Every crawl pays for a dead link, and counts a page's copies once."""

    def __init__(self, task):
        self.task, self.hits, self._duplicates = task, set(), DuplicateIndex()

    def __call__(self, node):
        page = labelled(self.task)[node]
        if page.outcome != "ok":
            return page
        original = self._duplicates.original(fingerprint(self.task.site, node), page.target, False)
        if page.target:
            self.hits.add(original)
        return page if original == node else page.model_copy(update={"same_as": original})


def run(task, seed, **settings):
    """The relevant pages that a session finds. Its topic is the keywords, as with `--keyword`."""
    fetch, settings = Replay(task), {"topic": Criteria(task.keywords.split(",")).topic()} | settings
    session = Session(task.budget, [manuals.home(task.site)], directed=True, random_seed=seed, **settings)
    while picks := session.next().picks:
        session.observe(fetch(picks[0].node))
    return len(fetch.hits)


def breadth_first(task):
    fetch, queue = Replay(task), deque([manuals.home(task.site)])
    seen = set(queue)
    for _ in range(task.budget):
        new = [node for node in link_ids(fetch(queue.popleft()).neighbors) if node not in seen]
        seen.update(new)
        queue += new
    return len(fetch.hits)


def summed_rule(task, seed):
    """Links that name a keyword first, then by the sum over relevant parents of 1 / their number of links."""
    fetch, rng = Replay(task), random.Random(seed)
    frontier, fetched, named, sums = {manuals.home(task.site): 0}, set(), set(), Counter()
    for _ in range(task.budget):
        node = max(frontier, key=lambda node: (node in named, sums[node], frontier[node]))
        del frontier[node]
        fetched.add(node)
        page = fetch(node)
        for link in page.neighbors:
            if (other := link["node"]) not in fetched:
                frontier.setdefault(other, rng.random())
                sums[other] += page.target / len(page.neighbors)
                if link.get("promising"):
                    named.add(other)
    return len(fetch.hits)


@cache
def remember_vectors():
    """Runs on one site meet the same texts, and only their yield is measured here."""
    encode, known = Encoder.encode, {}

    def remembered(encoder, texts):
        new = [tokens for tokens in map(tuple, texts) if tokens not in known]
        known.update(zip(new, encode(encoder, new), strict=True))
        return np.array([known[tuple(tokens)] for tokens in texts]).reshape(-1, encoder.width)

    Encoder.encode = remembered


def measure(task, runs, settings):
    remember_vectors()
    relevant = sum(bool(page.target) for page in labelled(task).values())
    rival = [summed_rule(task, seed) for seed in range(runs)]
    return relevant, breadth_first(task), rival, [run(task, seed, **settings) for seed in range(runs)]


def lost(found):
    return sum(count < median(found) / 2 for count in found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--topic", default="", help="only the tasks whose site or keywords hold this text")
    parser.add_argument("--strategy", default="default")
    parser.add_argument("--marks-only", action="store_true", help="no topic and no encoder")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    settings = {"strategy": options.strategy} | (
        {"encoder": None, "topic": None} if options.marks_only else {}
    )
    chosen = [task for task in tasks() if options.topic in f"{task.site} {task.keywords}"]
    sizes = {task.site: len(manuals.pages(task.site)) for task in chosen}

    print(
        ", ".join(f"{site} has {size:,} pages" for site, size in sizes.items()) + f"; {options.runs} runs\n"
    )
    print(
        "| Site | Keywords | Mentions | Relevant | Budget | Breadth-first | Summed rule | harvest | Ratio |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    ratios, losses = [], Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        results = [pool.submit(measure, task, options.runs, settings) for task in chosen]
        for task, result in zip(chosen, results, strict=True):
            relevant, breadth, rival, ours = result.result()
            ratios.append(mean(ours) / mean(rival))
            losses.update(ours=lost(ours), rival=lost(rival))
            cells = [task.site, f"`{task.keywords}`", task.mentions, relevant, task.budget, breadth]
            cells += [
                f"{mean(rival):.1f}",
                f"{mean(ours):.1f} ({min(ours)} to {max(ours)})",
                f"{ratios[-1]:.2f}",
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    total = len(chosen) * options.runs
    print(f"\nThe geometric mean of the ratios to the summed rule is {geometric_mean(ratios):.2f}.")
    print(
        f"Runs that found under half of their task's median: {losses['ours'] / total:.1%} of harvest's, "
        f"and {losses['rival'] / total:.1%} of the summed rule's."
    )


if __name__ == "__main__":
    main()
