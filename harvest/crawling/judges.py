"""What counts as a target. A source gives documents; a judge turns each into an observation."""

import inspect
import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any, Self

from harvest.crawling.fetching import Postponed, is_async, observation_of
from harvest.crawling.threads import Threads
from harvest.errors import HarvestError, InvalidInput, SourceError
from harvest.wire import Attributes, Link, Observation
from harvest.wire.base import MAX_TEXT_LENGTH


@dataclass(frozen=True)
class Document:
    """A fetched work or page, not yet judged."""

    node: str
    title: str
    text: str
    """The title, a blank line, and the abstract or the page's text."""
    attributes: Attributes = field(default_factory=dict)
    neighbors: list[Link] = field(default_factory=list)
    in_neighbors: list[Link] | None = None
    degree: int | None = None
    same_as: str | None = None
    html: str | None = None
    """A page's markup, for the judge alone."""

    @classmethod
    def of(cls, observation: Observation) -> Self:
        fields = {name: value for name, value in observation if name in cls.__annotations__}
        text = observation.text or ""
        fields.update(title=text.partition("\n\n")[0], text=text, attributes=observation.attributes or {})
        return cls(**fields)

    def observation(self, target: bool) -> Observation:
        fields = vars(self) | {"text": self.text[:MAX_TEXT_LENGTH], "target": target}
        del fields["title"], fields["html"]
        return Observation(**fields)


@dataclass(frozen=True)
class Decision:
    """What a judge may return in place of true or false. A `target` of None leaves the label for later."""

    target: bool | None
    by: str | None = None
    reason: str | None = None


Judge = Callable[[Document], object]
FetchDocument = Callable[..., Any]
"""It gives a `Document`, or whatever a fetch function may give, of which the target is then ignored."""


class Matching:
    """A judge that looks for any of these, in any letter case.

    A keyword is a whole word or phrase, in which `*` stands for any letters.
    """

    def __init__(self, keywords: Iterable[str] = (), patterns: Iterable[str] = ()) -> None:
        try:
            self._expressions = [re.compile(text, re.I) for text in (*map(_expression, keywords), *patterns)]
        except re.error as error:
            raise InvalidInput(f"the pattern {error.pattern!r} is no regular expression: {error}") from None

    def __call__(self, document: Document) -> bool:
        return self._finds(document.text)

    def marked(self, document: Document) -> Document:
        """Marks the links whose hint or id matches. Until the first hit, nothing else guides a crawl."""

        def mark(link: Link) -> Link:
            if isinstance(link, str):
                return link
            name = re.sub(r"^https?://[^/]*", "", link["node"])  # All of a site's links share the rest.
            return {**link, "promising": True} if self._finds(f"{link.get('text') or ''}\n{name}") else link

        return replace(document, neighbors=list(map(mark, document.neighbors)))

    def _finds(self, text: str) -> bool:
        return any(expression.search(text) for expression in self._expressions)


def _expression(keyword: str) -> str:
    words = keyword.replace("-", " ").split() or [""]
    if not words[0].strip("*"):
        raise InvalidInput(f"the keyword {keyword!r} would match anything")
    phrase = r"[\s\u2010-\u2015-]+".join(re.escape(word).replace(r"\*", r"\w*") for word in words)
    # Thai, Chinese and Japanese set no spaces between words.
    letter = r"[^\W\u0e00-\u0e7f\u3040-\u9fff]"
    return rf"(?:(?<!{letter})|(?!{letter})){phrase}(?:(?!{letter})|(?<!{letter}))"


class Judged:
    """The fetch function that a source and a judge make together. Either may be plain or async."""

    def __init__(
        self, source: FetchDocument, judge: Judge, workers: int, guide: Matching | None = None
    ) -> None:
        self._guide = judge if isinstance(judge, Matching) else guide
        self._source, self._judge, self._workers = source, judge, workers
        self._undecided: dict[str, Document] = {}
        self._exits = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._source_threads = Threads(0 if is_async(self._source) else self._workers)
        # One thread, so that a user's function or model need not be safe for threads.
        self._judge_thread = Threads(1)
        self._exits.callback(self._source_threads.close)
        self._exits.callback(self._judge_thread.close)
        if isinstance(self._source, AbstractAsyncContextManager):
            await self._exits.enter_async_context(self._source)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    async def __call__(self, node: str) -> Observation:
        fetched = self._undecided.pop(node, None) or await _run(self._source, node, self._source_threads)
        if not isinstance(fetched, Document):
            if isinstance(fetched, Mapping) and fetched.get("outcome", "ok") == "ok":
                fetched = {**fetched, "target": False}
            observation = observation_of(node, fetched)
            if observation.outcome != "ok":
                return observation
            fetched = Document.of(observation)
        try:
            verdict = await _run(self._judge, fetched, self._judge_thread)
        except (Postponed, HarvestError):
            self._undecided[node] = fetched
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{error!r} at {place.filename}, line {place.lineno}"
            raise SourceError(f"the judge failed on {node!r}: {cause}") from error
        if isinstance(verdict, Decision):
            verdict = verdict.target
        if isinstance(verdict, str | float) and verdict not in (0, 1):
            raise SourceError(f"the judge gave {verdict!r:.40} for {node!r}: return true or false")
        if self._guide:
            fetched = await self._judge_thread.run(self._guide.marked, fetched)
        return fetched.observation(bool(verdict))


async def _run(function: Callable[[Any], Any], argument: object, threads: Threads) -> Any:
    result = function(argument) if is_async(function) else await threads.run(function, argument)
    return await result if inspect.isawaitable(result) else result
