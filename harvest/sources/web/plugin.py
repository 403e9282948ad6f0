"""`harvest crawl web`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from harvest.client.clients import RemoteSession, every
from harvest.errors import InvalidInput
from harvest.sources import FetchDocument, Source, SourceOptions
from harvest.sources.web.site import Web, domain_name
from harvest.sources.web.urls import canonical
from harvest.wire import MAX_BATCH


class WebOptions(SourceOptions):
    domain: list[Annotated[str, AfterValidator(domain_name)]] = Field(default_factory=list)
    """Stay on this domain and its subdomains."""
    delay: float = Field(1, ge=0)
    """Seconds between requests to one host."""
    timeout: float = Field(30, ge=0.01)
    """The most seconds for one page."""
    max_bytes: int = Field(5_000_000, ge=1)
    """The most bytes to read of one page."""


class WebSource(Source[WebOptions]):
    """Pages on the web, through their links."""

    options_model = WebOptions
    seeds_help = "URLs."

    def read_seeds(self) -> list[str]:
        urls = []
        for seed in self.starts.ids():
            if (url := canonical(seed)) is None:
                raise InvalidInput(
                    f"the seed {seed!r} is no URL: begin it with https://, and leave out any password"
                )
            urls.append(url)
        return urls

    def identity(self, options: WebOptions) -> list[object]:
        return [sorted(options.domain), *sorted(self.seeds)]

    def owns(self, node: str) -> bool:
        return canonical(node) is not None

    def open(self, options: WebOptions, resumed: RemoteSession | None) -> FetchDocument:
        self.settings["directed"] = True
        if options.domain:  # A host serves one page at a time, and picks that queue for it go stale.
            self.workers = min(2 * len(options.domain), self.workers)
        steps = list(every(resumed.history)) if resumed else []
        waiting = resumed.frontier(limit=MAX_BATCH).items if resumed else []
        seeds = [step.node for step in steps if step.learner == "seed"]
        seeds += [candidate.node for candidate in waiting if candidate.learner == "seed"]
        return Web(
            self.seeds + seeds,
            domains=options.domain,
            fetched=[step.node for step in steps],
            frontier=[candidate.node for candidate in waiting],
            delay=options.delay,
            timeout=options.timeout,
            max_bytes=options.max_bytes,
        )
