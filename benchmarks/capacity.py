"""How many known nodes one session holds: its memory, and the cost of a query, at each million."""

import argparse
import time

import numpy as np
import psutil

from harvest import Observation, Session
from service.warmup import warm_up

LINKS, PAGES = 400, 10**9


def fetch(node, hints):
    """A page with 40-character ids, of whose links four in five are new."""
    rng = np.random.default_rng(page := int(node))
    links = (PAGES * rng.random(LINKS) ** np.where(rng.random(LINKS) < 0.8, 1, 30)).astype(int).tolist()
    shown = [{"node": f"{to:040}", "text": title(to)} if hints else f"{to:040}" for to in links]
    return Observation(node=node, target=page % 10 == 0, neighbors=shown)


def title(page):
    return f"w{page % 50_021} w{page % 5003} w{page % 503} w{page % 53} topic{page % 20}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=5)
    parser.add_argument("--hints", action="store_true", help="show a title with each link")
    arguments = parser.parse_args()
    warm_up()
    # A server keeps the log in its database, and so gives a journal.
    session = Session(10**6, [1], directed=True, random_seed=0, encoder=None, journal=lambda event: None)
    picks, first = session.next().picks, None
    print("millions  resident, MiB  estimate, MiB  CPU a query, ms  over the first")
    for millions in range(1, arguments.millions + 1):
        seconds = queries = 0
        while session.info().known < millions * 10**6:
            observations = [fetch(pick.node, arguments.hints) for pick in picks]
            started = time.process_time()
            picks = session.report(observations, next=8).next.picks
            seconds, queries = seconds + time.process_time() - started, queries + len(observations)
        cost, resident = 1000 * seconds / queries, psutil.Process().memory_info().rss
        first = first or cost
        memory = f"{resident >> 20:15,}{session.core.nbytes >> 20:15,}"
        print(f"{millions:8}{memory}{cost:17.2f}{cost / first:16.2f}", flush=True)


if __name__ == "__main__":
    main()
