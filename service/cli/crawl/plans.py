"""What each source needs before its crawl: seeds, settings and earlier knowledge."""

import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harvest.client.clients import RemoteSession, every
from harvest.crawling.judges import Source
from harvest.errors import InvalidInput, SourceError
from harvest.formats.references import Reference, lookup_key, read_references
from harvest.formats.seeds import read_ids
from harvest.sources.openalex import review
from harvest.sources.openalex.api import OpenAlex, Unreadable
from harvest.sources.web.pages import canonical
from harvest.sources.web.site import Web, domain_name
from harvest.wire import MAX_BATCH, Observation
from service.cli.crawl.functions import load_function
from service.cli.crawl.judging import Judging
from service.cli.crawl.terminal import counted, say

DOMAINS = "crawl.domains"


@dataclass(frozen=True)
class Starts:
    """The seeds as the user gave them."""

    words: list[str]
    files: list[Path]

    def ids(self) -> Iterator[str]:
        yield from self.words
        for path in self.files:
            yield from read_ids(path)


class Plan(ABC):
    kind: str
    workers = 8
    directed = False

    def __init__(self, starts: Starts, *identity: object) -> None:
        self.starts = starts
        self.identity = list(identity)
        """What tells this crawl from others, if it is given no name."""
        self.seeds: list[str] = []
        self.random_nodes: list[str] = []
        self.metadata: dict[str, str] = {}
        """What the session keeps for a later run that gives only its name."""
        self.notes: list[str] = []
        """What the user should know at the end."""

    @abstractmethod
    def prepare(self, resumed: RemoteSession | None) -> Source:
        """Settle the seeds, and give the source."""

    def default_judging(self) -> Judging:
        return Judging()

    def has_starts(self) -> bool:
        return bool(self.seeds)

    def owns(self, node: str) -> bool:
        """Whether this could be one of the source's ids."""
        return True

    def imports(self) -> Iterable[Observation]:
        return ()

    def close(self) -> None:
        """Let go of the source."""


class Review(Plan):
    kind = "openalex"
    workers = 4

    def __init__(self, starts: Starts, url: str, rate: float, max_citing: int, sample_size: int) -> None:
        super().__init__(starts, url, sample_size)
        self._references = [Reference(lookup_key(word), None, word) for word in starts.words]
        for reference in self._references:
            if reference.key is None and Path(reference.description).is_file():
                raise InvalidInput(f"{reference.description} is a file: give it with --seeds")
        self._references += [reference for path in starts.files for reference in read_references(path)]
        self.identity += sorted({f"{reference.key} {reference.included}" for reference in self._references})
        self._source = OpenAlex(url, os.environ.get("OPENALEX_API_KEY"), rate=rate, max_citing=max_citing)
        self._sample_size, self._start = sample_size, review.Start()

    def default_judging(self) -> Judging:
        return Judging(ask=True)

    def has_starts(self) -> bool:
        return bool(self._references or self._sample_size)

    def owns(self, node: str) -> bool:
        return node[0] == "W" and node[1:].isdigit()

    def prepare(self, resumed: RemoteSession | None) -> Source:
        known: dict[str, bool | None] = {}
        for node in every(resumed.nodes) if resumed else ():
            doi = f"doi:{(node.attributes or {}).get('doi')}".lower()
            known |= dict.fromkeys((node.node, *node.aliases, doi), node.target)
        keys = dict.fromkeys(
            key for reference in self._references if (key := reference.key) and key not in known
        )
        works = dict(counted(review.look_up(self._source, list(keys)), "Looking up seeds", len(keys)))
        self._start = review.sort(self._references, works, known)
        for problem in self._start.problems:
            say(problem)
        self.seeds, self.notes = self._start.seeds, self._start.problems
        if self.seeds or self._start.decided:
            say(f"Seeds: {len(self._start.decided)} with a decision to import, {len(self.seeds)} to judge.")
        if self._sample_size and not resumed:
            try:
                draw = partial(self._source.sample, self._sample_size, secrets.randbits(31))
                self.random_nodes = review.patiently(draw)
            except Unreadable:
                raise SourceError("OpenAlex fails to draw a sample: try again later") from None
        if not (resumed or self.seeds or self.random_nodes or self._start.decided):
            raise InvalidInput("OpenAlex knows none of the seeds")
        return self._source

    def imports(self) -> Iterable[Observation]:
        return counted(
            review.imports(self._source, self._start), "Importing decisions", len(self._start.decided)
        )

    def close(self) -> None:
        self._source.close()
        if cut := sorted(self._source.cut_short):
            self.notes.append(f"Not all citing works were read (see --max-citing) of: {', '.join(cut)}")


class Topical(Plan):
    kind = "web"
    directed = True

    def __init__(
        self, starts: Starts, domains: list[str], delay: float, timeout: float, max_bytes: int
    ) -> None:
        self._domains = sorted(map(domain_name, domains))
        super().__init__(starts, self._domains)
        for seed in starts.ids():
            if (url := canonical(seed)) is None:
                raise InvalidInput(
                    f"the seed {seed!r} is no URL: begin it with https://, and leave out any password"
                )
            self.seeds.append(url)
        self.identity += sorted(self.seeds)
        self.metadata[DOMAINS] = " ".join(self._domains)
        self._web = partial(Web, delay=delay, timeout=timeout, max_bytes=max_bytes)

    def default_judging(self) -> Judging:
        raise InvalidInput("say what counts as a target, with --keyword, --pattern, --judge or --ask")

    def owns(self, node: str) -> bool:
        return canonical(node) is not None

    def prepare(self, resumed: RemoteSession | None) -> Source:
        domains = self._domains or (resumed.info().metadata.get(DOMAINS, "").split() if resumed else [])
        if domains:  # A host serves one page at a time, and picks that queue for it go stale.
            self.workers = min(2 * len(domains), self.workers)
        steps = list(every(resumed.history)) if resumed else []
        waiting = resumed.frontier(limit=MAX_BATCH).items if resumed else []
        seeds = [step.node for step in steps if step.learner == "seed"]
        seeds += [candidate.node for candidate in waiting if candidate.learner == "seed"]
        return self._web(
            self.seeds + seeds,
            domains=domains,
            fetched=[step.node for step in steps],
            frontier=[candidate.node for candidate in waiting],
        )


class Own(Plan):
    def __init__(self, starts: Starts, function: str, directed: bool) -> None:
        super().__init__(starts, function, str(Path.cwd()), directed)
        self.kind, self.directed, self.seeds = function.rpartition(":")[2], directed, list(starts.ids())
        self.identity += sorted(self.seeds)
        self._fetch = load_function(function)

    def prepare(self, resumed: RemoteSession | None) -> Source:
        return self._fetch
