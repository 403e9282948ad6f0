"""`harvest crawl openalex`."""

from pathlib import Path
from typing import TYPE_CHECKING

from harvest.client.clients import RemoteSession
from harvest.errors import InvalidInput
from harvest.formats.references.identifiers import find_work
from harvest.sources import FetchDocument, Source
from harvest.sources.openalex.options import OpenAlexOptions

if TYPE_CHECKING:
    from harvest.sources.openalex.review import ReviewRun


class OpenAlexSource(Source[OpenAlexOptions]):
    """A literature review: your search results, and the papers that OpenAlex's citations lead to."""

    options_model = OpenAlexOptions
    seeds_help = "DOIs, PubMed ids or OpenAlex ids. A file may be any bibliography, with earlier decisions."
    asks = True
    workers = 4
    _run: "ReviewRun | None" = None

    def read_seeds(self) -> list[str]:
        from harvest.sources.openalex.inputs import given_ids, read_files

        for word in self.starts.words:
            if Path(word[:250]).is_file() and not given_ids([word]).references[0].keys:
                raise InvalidInput(f"{word} is a file: give it with --seeds or --pool")
        self._inputs = [given_ids(self.starts.words), *read_files(self.starts.files, are_seeds=True)]
        return []  # Their ids are known only once OpenAlex is asked.

    def has_starts(self, options: OpenAlexOptions) -> bool:
        return bool(
            self.starts.words or self.starts.files or options.pool or options.search or options.random_nodes
        )

    def identity(self, options: OpenAlexOptions) -> list[object]:
        seeds = {mark for given in self._inputs for mark in given.marks()}
        pool = sorted(str(path.resolve()) for path in options.pool)
        return [options.openalex_url, options.random_nodes, *sorted(seeds), *pool, *sorted(options.search)]

    def owns(self, node: str) -> bool:
        return node == find_work(node) or node.startswith("record:")

    def open(self, options: OpenAlexOptions, resumed: RemoteSession | None) -> FetchDocument:
        from harvest.sources.openalex.inputs import read_files
        from harvest.sources.openalex.review import ReviewRun

        inputs = self._inputs + read_files(options.pool, are_seeds=False, beside=self.starts.files)
        self._run = ReviewRun(options, resumed, self.feedback, self.guide, self.notes)
        self.settings = self._run.prepare(inputs, self.starts.random_seed)
        return self._run.fetch

    def fill(self, session: RemoteSession) -> None:
        assert self._run
        self._run.fill(session)

    def finish(self, session: RemoteSession) -> None:
        assert self._run
        self._run.finish(session)

    def close(self) -> None:
        if self._run:
            self._run.close()
