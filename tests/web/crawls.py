"""Small crawls of the tests' own sites."""

import asyncio
import random

from harvest import Session, crawl
from harvest.crawling.criteria import Criteria
from harvest.crawling.job import Job
from harvest.crawling.judges import Judged, Matching
from harvest.sources import Starts
from harvest.sources.web.fetcher import WebFetcher
from harvest.sources.web.options import WebOptions
from harvest.sources.web.urls import canonical


def fetcher(seeds, allow_private=True, **options):
    return WebFetcher(seeds, WebOptions.of({"delay": 0} | options), allow_private=allow_private)


def harvest(*seeds, workers=4, budget=100, strategy="bfs", judge=None, **options):
    """The session, in memory, and how it ended. Pages that name an owl are the targets."""
    session = Session(
        budget, list(map(canonical, seeds)), strategy=strategy, directed=True, random_seed=1, encoder=None
    )
    fetch = Judged(fetcher(seeds, **options), judge or Matching(["owl"]), workers)
    return session, crawl(session, fetch, workers)


def run_job(client, name, *seeds, budget=100, strategy="bfs", **options):
    """The same as the command does, on a server. It resumes the session if there is one."""
    settings = {"name": name, "budget": budget, "strategy": strategy, "workers": 1, "encoder": None}
    job = Job("web", {"delay": 0} | options, Starts(seeds), Criteria(keywords=["owl"]), **settings)
    earlier = client.sessions(name=name).items
    try:
        session = job.resume(client.open(earlier[0].id)) if earlier else job.start(client)
        job.fill()
        return session, job.run()
    finally:
        job.close()


def fetch(*urls, **options):
    """What each fetch gives or raises."""

    async def main():
        async with fetcher(urls, **options) as web:
            return [(await asyncio.gather(web(canonical(url)), return_exceptions=True))[0] for url in urls]

    return asyncio.run(main())


def moved(location):
    return 301, {"Location": location}, ""


def prose(seed, length=200):
    """A paragraph that is like no other seed's."""
    rng = random.Random(seed)
    return "<p>" + " ".join("".join(rng.choices("aeiubdgkmnst", k=5)) for _ in range(length)) + "</p>"
