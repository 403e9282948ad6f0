"""`harvest crawl bluesky`."""

import re
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from harvest.client.clients import RemoteSession
from harvest.crawling.options import Searches
from harvest.errors import InvalidInput
from harvest.formats.seeds import SEED_NAMES
from harvest.sources import FetchDocument, Handling, Source, SourceOptions
from harvest.sources.bluesky.api import LINKS, PROFILES_A_CALL, Bluesky, has_opted_out
from harvest.sources.jsonapi import ADDRESS, JsonApi, patiently
from harvest.wire import MAX_BATCH

# As the server checks them. One id that is neither would have a whole call refused.
HANDLE = re.compile(r"(?=.{,253}$)([a-z0-9]([a-z0-9-]{,61}[a-z0-9])?\.)+[a-z]([a-z0-9-]{,61}[a-z0-9])?")
DID = re.compile(r"did:[a-z]+:[a-zA-Z0-9._:%-]{,2000}[a-zA-Z0-9._-]")


class BlueskyOptions(SourceOptions):
    search: Searches = Field(default_factory=list)
    """Start from the accounts that Bluesky finds for these words."""
    links: Literal["both", "follows", "followers"] = "both"
    """Which of an account's lists to read."""
    rate: float = Field(5, ge=0.01)
    """The most calls a second."""
    bluesky_url: Annotated[str, Handling(env="BLUESKY_URL", local=True)] = Field(
        "https://public.api.bsky.app", pattern=ADDRESS
    )
    """The API's address."""


class BlueskySource(Source[BlueskyOptions]):
    """Accounts on Bluesky, through their follows and followers. The budget is calls to its API."""

    options_model = BlueskyOptions
    seeds_help = "Handles, DIDs or addresses of profiles. With a search, none is needed."
    asks = True
    workers = 1
    _api: JsonApi | None = None

    def read_seeds(self) -> list[str]:
        return list(dict.fromkeys(map(_actor, self.starts.ids(("did", "handle", "handles", *SEED_NAMES)))))

    def has_starts(self, options: BlueskyOptions) -> bool:
        return bool(self.seeds or options.search)

    def identity(self, options: BlueskyOptions) -> list[object]:
        return [options.bluesky_url, options.links, sorted(options.search), *sorted(self.seeds)]

    def owns(self, node: str) -> bool:
        return bool(DID.fullmatch(node))

    def open(self, options: BlueskyOptions, resumed: RemoteSession | None) -> FetchDocument:
        self._api = JsonApi("Bluesky", options.user_agent, options.rate)
        kinds = list(LINKS) if options.links == "both" else [options.links]
        self._bluesky = Bluesky(self._api, options.bluesky_url, kinds)
        self.seeds, self.settings["directed"] = self._accounts(self.seeds), True
        for search in options.search:
            self.candidates += patiently(partial(self._bluesky.search, search))
        if not (resumed or self.seeds or self.candidates):
            raise InvalidInput("Bluesky has no account to start from: try other handles, or another --search")
        return self._bluesky

    def fill(self, session: RemoteSession) -> None:
        super().fill(session)

        def upcoming(count: int) -> list[str]:
            best = session.frontier(limit=min(count + session.info().pages, MAX_BATCH)).items
            return [item.node for item in best if item.cursor is None and self.owns(item.node)]

        self._bluesky.upcoming = upcoming

    def close(self) -> None:
        if self._api:
            self._api.close()

    def _accounts(self, actors: list[str]) -> list[str]:
        dids = []
        starts = range(0, len(actors), PROFILES_A_CALL)
        for start in self.feedback.counted(starts, "Looking up handles", len(starts)):
            profiles = patiently(partial(self._bluesky.look_up, actors[start : start + PROFILES_A_CALL]))
            for actor, profile in profiles.items():
                if profile and not has_opted_out(profile):
                    dids.append(profile["did"])
                else:
                    cause = "asks not to be shown to logged-out viewers" if profile else "is no account"
                    self.warn(f"{actor} {cause}, and is left out.")
        return list(dict.fromkeys(dids))


def _actor(seed: str) -> str:
    """The handle or the DID in a seed. A handle that is copied from the app has invisible marks around it."""
    name = re.sub(r"^(https?://[^/]+/profile/|at://|@)", "", seed.strip(" \u202a\u202c")).partition("/")[0]
    if DID.fullmatch(name):
        return name
    if not HANDLE.fullmatch(name.lower()):
        raise InvalidInput(f"the seed {seed!r} is no handle: write it in full, like alice.bsky.social")
    return name.lower()
