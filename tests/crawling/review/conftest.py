from contextlib import closing, suppress

import pytest

from harvest import NotFound
from harvest.crawling.criteria import Criteria
from harvest.crawling.job import Job
from harvest.sources import Starts
from harvest.sources.openalex import requests
from service.cli.connection import find


@pytest.fixture(autouse=True)
def only_the_local_openalex(api, monkeypatch):
    monkeypatch.setenv("OPENALEX_URL", api.url)
    monkeypatch.delenv("OPENALEX_API_KEY", raising=False)
    monkeypatch.setattr(requests, "FIRST_WAIT", 0.001)


class Review:
    """Runs of `harvest crawl openalex` on one session, in this process. Papers on sleep are included."""

    def __init__(self, client, folder):
        self._client, self._folder, self.name = client, folder, str(folder)[-150:]

    def file(self, name, text):
        (path := self._folder / name).write_text(text, encoding="utf-8")
        return path

    def run(self, *ids, seeds=(), budget=1000, judge=None, strategy="bfs", workers=1, **options):
        criteria = Criteria(ask=True) if judge else Criteria(keywords=["sleep"])
        settings = {"name": self.name, "budget": budget, "strategy": strategy, "encoder": None}
        job = Job(
            "openalex", {"rate": 10_000} | options, Starts(ids, seeds), criteria, workers=workers, **settings
        )
        with closing(job):
            self.session = None
            with suppress(NotFound):
                self.session = find(self._client, self.name)
            self.session = job.resume(self.session) if self.session else job.start(self._client)
            job.fill()
            job.run(judge)
            job.finish()
        self.notes = "\n".join(job.source.notes)
        return self.session.info()

    def labels(self):
        return {node.node: node.target for node in self.session.nodes(limit=1000).items}


@pytest.fixture
def review(client, tmp_path):
    return Review(client, tmp_path)
