"""`harvest crawl wikipedia`."""

from functools import partial
from typing import Annotated
from unicodedata import normalize
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic import Field

from harvest.client.clients import RemoteSession
from harvest.crawling.options import Searches
from harvest.errors import InvalidInput
from harvest.sources import FetchDocument, Handling, Source, SourceOptions
from harvest.sources.jsonapi import ADDRESS, JsonApi, patiently
from harvest.sources.mediawiki.api import TITLES_A_CALL, MediaWiki, is_title
from harvest.text.tokens import words

RATE, ANONYMOUS_RATE = 3.0, 1 / 6
"""Wikimedia allows 200 calls a minute to a crawler that gives a contact, and 10 to others."""
TOPIC_WORDS = 5


class MediaWikiOptions(SourceOptions):
    search: Searches = Field(default_factory=list)
    """Start from the articles that the wiki finds for these words."""
    language: str = Field("en", pattern=r"^[a-z][a-z-]{1,15}$")
    """Which Wikipedia, by its code."""
    wiki_url: Annotated[str | None, Handling(env="WIKI_URL", local=True)] = Field(None, pattern=ADDRESS)
    """The address of another MediaWiki's api.php."""
    rate: float | None = Field(None, ge=0.01)
    """The most calls a second. By default 3, or 10 a minute on Wikipedia without a contact."""

    @property
    def url(self) -> str:
        return self.wiki_url or f"https://{self.language}.wikipedia.org/w/api.php"


class MediaWikiSource(Source[MediaWikiOptions]):
    """Articles of Wikipedia or another MediaWiki, through their links."""

    options_model = MediaWikiOptions
    seeds_help = "Titles or addresses of articles. With a search or a topic, none is needed."
    asks = True
    workers = 1  # Wikimedia asks for one call after another.
    _api: JsonApi | None = None

    def read_seeds(self) -> list[str]:
        return list(self.starts.ids(("title", "titles", "article", "node", "url")))

    def has_starts(self, options: MediaWikiOptions) -> bool:
        return bool(self.seeds or options.search or self.starts.topic)

    def identity(self, options: MediaWikiOptions) -> list[object]:
        return [options.url, sorted(options.search), *sorted(self.seeds)]

    def open(self, options: MediaWikiOptions, resumed: RemoteSession | None) -> FetchDocument:
        titles = list(dict.fromkeys(_title(seed, options.url) for seed in self.seeds))
        self._api = JsonApi("the wiki", options.user_agent, self._rate(options))
        wiki = patiently(partial(MediaWiki, self._api, options.url))
        self.seeds, self.settings["directed"] = self._articles(wiki, titles), True
        searches = options.search
        if not (searches or titles or resumed):
            searches = _searches_for(self.starts.topic or "")
        for search in searches:
            self.candidates += patiently(partial(wiki.search, search))
        if not (resumed or self.seeds or self.candidates):
            raise InvalidInput("the wiki has no article to start from: try other titles, or another --search")
        return wiki

    def close(self) -> None:
        if self._api:
            self._api.close()

    def _rate(self, options: MediaWikiOptions) -> float:
        if options.rate or options.contact or not _host(options.url).endswith(".wikipedia.org"):
            return options.rate or RATE
        self.feedback.say("Without --contact, Wikipedia allows only 10 calls a minute, which is 5 articles.")
        return ANONYMOUS_RATE

    def _articles(self, wiki: MediaWiki, titles: list[str]) -> list[str]:
        valid = list(filter(is_title, titles))
        found: dict[str, str] = {}
        starts = range(0, len(valid), TITLES_A_CALL)
        for start in self.feedback.counted(starts, "Looking up titles", len(starts)):
            found |= patiently(partial(wiki.resolve, valid[start : start + TITLES_A_CALL]))
        for title in titles:
            if title not in found:
                self.warn(f"The wiki has no article {title!r}.")
        return list(dict.fromkeys(found.values()))


def _title(seed: str, api_url: str) -> str:
    """The title in a seed, which may be an article's address."""
    if seed.startswith(("http://", "https://")):
        if _host(seed) != _host(api_url):
            raise InvalidInput(
                f"{seed} is not on {_host(api_url)}: name its wiki with --language or --wiki-url"
            )
        url = urlsplit(seed)
        # What comes before a title is /wiki/ or /index.php/ on most wikis, and nothing on some.
        _, mark, rest = url.path.replace("/index.php/", "/wiki/", 1).partition("/wiki/")
        seed = parse_qs(url.query).get("title", [unquote(rest if mark else url.path[1:])])[0]
    return normalize("NFC", seed)


def _host(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").replace(".m.", ".")
    except ValueError:
        raise InvalidInput(f"{url!r} is no address") from None


def _searches_for(topic: str) -> list[str]:
    """The sentence, and its longest words singly, since a wiki finds only articles that have every word."""
    terms = list(dict.fromkeys(words(topic)))
    longest = sorted((term for term in terms if len(term) > 3), key=len, reverse=True)[:TOPIC_WORDS]
    return list(dict.fromkeys([topic[:300], *longest]))
