"""`harvest crawl web`."""

from typing import TYPE_CHECKING

from harvest.client.clients import RemoteSession, every
from harvest.errors import InvalidInput
from harvest.sources import FetchDocument, Source
from harvest.sources.web.options import WebOptions
from harvest.sources.web.urls import canonical
from harvest.wire import MAX_BATCH

if TYPE_CHECKING:
    from harvest.sources.web.fetcher import WebFetcher

SECRETS = "crawl.secrets"
"""The key, in a session's metadata, of the names of the secret options that it began with."""


class WebSource(Source[WebOptions]):
    """Pages on the web, through their links."""

    options_model = WebOptions
    seeds_help = "URLs of pages, sitemaps or feeds."
    allow_private = True
    """Whether a seed or the proxy may be at a private address. No other host ever may."""
    _fetcher: "WebFetcher | None" = None

    def read_seeds(self) -> list[str]:
        self._addresses, nodes = list(self.starts.ids()), []
        for seed in self._addresses:
            if (node := canonical(seed)) is None:
                raise InvalidInput(
                    f"the seed {seed!r} is no URL: begin it with https://, and leave out any password"
                )
            nodes.append(node)
        return nodes

    def identity(self, options: WebOptions) -> list[object]:
        patterns = [sorted(options.include), sorted(options.exclude)]
        return [sorted(options.domain), *sorted(self.seeds), *(patterns if any(patterns) else ())]

    def owns(self, node: str) -> bool:
        return canonical(node) is not None

    def open(self, options: WebOptions, resumed: RemoteSession | None) -> FetchDocument:
        from harvest.sources.web.fetcher import WebFetcher

        self.settings["directed"] = True
        if secrets := [name for name in ("header", "proxy") if getattr(options, name)]:
            self.settings["metadata"] = {SECRETS: " ".join(secrets)}
        if options.domain:  # A host serves one page at a time, and picks that queue for it go stale.
            self.workers = min(2 * len(options.domain), self.workers)
        if resumed is None:
            self._fetcher = WebFetcher(self._addresses, options, allow_private=self.allow_private)
            return self._fetcher

        for name in resumed.info().metadata.get(SECRETS, "").split():
            if name not in options.model_fields_set:
                raise InvalidInput(
                    f"the crawl began with --{name}, which is not kept: give it again, or --{name} ''"
                )
        waiting = resumed.frontier(limit=MAX_BATCH).items
        seeds = [step.node for step in every(resumed.history) if step.learner == "seed"]
        seeds += [item.node for item in waiting if item.learner == "seed"]
        self._fetcher = WebFetcher(self._addresses + seeds, options, allow_private=self.allow_private)
        self._fetcher.resume(every(resumed.nodes), {item.node: item.via for item in waiting})
        return self._fetcher

    def fill(self, session: RemoteSession) -> None:
        if self._fetcher:
            self._fetcher.offer = session.add_candidates

    def close(self) -> None:
        if self._fetcher and (count := len(self._fetcher.navigator.unread_pdfs)):
            self.notes.append(
                f"Links to PDFs were left out ({count}). To read them, install graph-harvest[pdf]."
            )
