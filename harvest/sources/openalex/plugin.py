"""`harvest crawl openalex`."""

import secrets
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr

from harvest.client.clients import RemoteSession, every
from harvest.errors import InvalidInput, SourceError
from harvest.formats.references import Reference, lookup_key, read_references
from harvest.sources import FetchDocument, Handling, Source, SourceOptions
from harvest.sources.openalex import review
from harvest.sources.openalex.api import OpenAlex, Unreadable


class OpenAlexOptions(SourceOptions):
    max_citing: int = Field(500, ge=0)
    """The most citing works to read for a work."""
    random_nodes: int = Field(0, ge=0, le=10_000)
    """Also fetch this many works, drawn uniformly."""
    rate: float = Field(50, ge=0.01)
    """The most requests a second."""
    openalex_url: Annotated[str, Handling(env="OPENALEX_URL", local=True)] = "https://api.openalex.org"
    """The API's address. The key goes in OPENALEX_API_KEY."""
    api_key: Annotated[SecretStr | None, Handling(env="OPENALEX_API_KEY")] = None


class OpenAlexSource(Source[OpenAlexOptions]):
    """Papers in OpenAlex, through their references and the works that cite them."""

    options_model = OpenAlexOptions
    seeds_help = "DOIs, pmid: numbers or OpenAlex ids. A file may also be RIS or CSV."
    asks = True
    workers = 4
    _api: OpenAlex | None = None

    def read_seeds(self) -> list[str]:
        self._references = [Reference(lookup_key(word), None, word) for word in self.starts.words]
        for reference in self._references:
            if reference.key is None and Path(reference.description).is_file():
                raise InvalidInput(f"{reference.description} is a file: give it with --seeds")
        self._references += [reference for path in self.starts.files for reference in read_references(path)]
        return []  # Their ids are known only once OpenAlex is asked.

    def has_starts(self, options: OpenAlexOptions) -> bool:
        return bool(self._references or options.random_nodes)

    def identity(self, options: OpenAlexOptions) -> list[object]:
        keys = {f"{reference.key} {reference.included}" for reference in self._references}
        return [options.openalex_url, options.random_nodes, *sorted(keys)]

    def owns(self, node: str) -> bool:
        return node[0] == "W" and node[1:].isdigit()

    def open(self, options: OpenAlexOptions, resumed: RemoteSession | None) -> FetchDocument:
        secret = options.api_key.get_secret_value() if options.api_key else None
        api = OpenAlex(options.openalex_url, secret, rate=options.rate, max_citing=options.max_citing)
        self._api = api
        known: dict[str, bool | None] = {}
        for node in every(resumed.nodes) if resumed else ():
            doi = f"doi:{(node.attributes or {}).get('doi')}".lower()
            known |= dict.fromkeys((node.node, *node.aliases, doi), node.target)
        keys = dict.fromkeys(
            key for reference in self._references if (key := reference.key) and key not in known
        )
        works = dict(self.feedback.counted(review.look_up(api, list(keys)), "Looking up seeds", len(keys)))
        start = self._start = review.sort(self._references, works, known)
        for problem in start.problems:
            self.feedback.say(problem)
        self.seeds, self.notes = start.seeds, start.problems
        if self.seeds or start.decided:
            self.feedback.say(
                f"Seeds: {len(start.decided)} with a decision to import, {len(self.seeds)} to judge."
            )
        if options.random_nodes and not resumed:
            seed = (
                secrets.randbits(31) if self.starts.random_seed is None else self.starts.random_seed % 2**31
            )
            try:
                self.settings["random_nodes"] = review.patiently(
                    partial(api.sample, options.random_nodes, seed)
                )
            except Unreadable:
                raise SourceError("OpenAlex fails to draw a sample: try again later") from None
        if not (resumed or self.seeds or self.settings.get("random_nodes") or start.decided):
            raise InvalidInput("OpenAlex knows none of the seeds")
        return api

    def fill(self, session: RemoteSession) -> None:
        assert self._api
        imports = review.imports(self._api, self._start)
        for observation in self.feedback.counted(imports, "Importing decisions", len(self._start.decided)):
            session.observe(observation)

    def close(self) -> None:
        if self._api:
            self._api.close()
            if cut := sorted(self._api.cut_short):
                self.notes.append(f"Not all citing works were read (see --max-citing) of: {', '.join(cut)}")
