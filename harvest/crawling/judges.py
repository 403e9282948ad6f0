"""What counts as a target. A source gives documents; a judge turns each into an observation."""

import inspect
import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Self
from unicodedata import normalize
from urllib.parse import unquote

from harvest.crawling.fetching import Postponed, is_async, observation_of
from harvest.crawling.keywords import Keyword
from harvest.crawling.threads import Threads
from harvest.errors import HarvestError, InvalidInput, SourceError
from harvest.text.tokens import fold
from harvest.wire import Attributes, Link, Neighbor, Observation
from harvest.wire.base import MAX_TEXT_LENGTH

CACHED_LINKS = 20_000


@dataclass(frozen=True)
class Document:
    """A fetched paper, page or account, not yet judged. Fields that `Observation` has mean the same here."""

    node: str
    title: str
    text: str
    """The title, a blank line, and the abstract or the page's text."""
    attributes: Attributes = field(default_factory=dict)
    neighbors: list[Link] = field(default_factory=list)
    in_neighbors: list[Link] | None = None
    degree: int | None = None
    same_as: str | None = None
    more: str | None = None
    cost: int | None = None
    html: str | None = None
    """A page's markup, for the judge alone."""
    target: bool | None = None
    """A label that the source has settled, so that no judge is asked."""
    amend: Callable[[Observation], Observation] | None = None
    """The source's last word on the observation, once the label is in it."""

    @classmethod
    def of(cls, observation: Observation) -> Self:
        """What the observation shows, without its label."""
        text = observation.text or ""
        shown = {name: value for name, value in observation if name in _REPORTED}
        shown.update(title=text.partition("\n\n")[0], text=text, attributes=observation.attributes or {})
        return cls(**shown)

    def observation(
        self, target: bool | None, by: str | None = None, reason: str | None = None
    ) -> Observation:
        """The report of this fetch, with a label or as `unlabelled`."""
        fields = {name: getattr(self, name) for name in _REPORTED} | {"text": self.text[:MAX_TEXT_LENGTH]}
        fields |= (
            {"outcome": "unlabelled"} if target is None else {"target": target, "by": by, "reason": reason}
        )
        observation = observation_of(
            self.node, {name: value for name, value in fields.items() if value is not None}
        )
        return self.amend(observation) if self.amend else observation


_REPORTED = Document.__annotations__.keys() - {"title", "html", "target", "amend"}
_PAGED = ("neighbors", "in_neighbors", "degree", "more", "cost")


@dataclass(frozen=True)
class Decision:
    """What a judge may return in place of true or false. A `target` of None leaves the label for later."""

    target: bool | None
    by: str | None = None
    reason: str | None = None


Judge = Callable[[Document], object]
FetchDocument = Callable[..., Any]
"""Like a fetch function, but it may give a `Document`. The target of an observation is ignored."""


class Matching:
    """A judge that looks for any of these keywords and regular expressions, in any letter case."""

    def __init__(self, keywords: Iterable[str] = (), patterns: Iterable[str] = ()) -> None:
        self._keywords = list(map(Keyword, keywords))
        try:
            self._patterns = [re.compile(normalize("NFC", pattern), re.I) for pattern in patterns]
        except re.error as error:
            raise InvalidInput(f"the pattern {error.pattern!r} is no regular expression: {error}") from None
        # A site shows its menu on every page.
        self._promises = lru_cache(CACHED_LINKS)(self._link_matches)

    def __call__(self, document: Document) -> bool:
        return self._finds(document.text)

    def marked(self, document: Document) -> Document:
        """The document with its links marked as promising where their hint or id matches."""
        return replace(document, **self.marks(document))

    def marks(self, fetched: Document | Observation) -> dict[str, Any]:
        """The lists of links, marked, by the name of their field."""
        lists = {"neighbors": fetched.neighbors, "in_neighbors": fetched.in_neighbors}
        return {name: list(map(self._mark, links)) for name, links in lists.items() if links}

    def _mark(self, link: Link) -> Link:
        hint: Neighbor = link if isinstance(link, dict) else {"node": link}
        return (
            {**hint, "promising": True} if self._promises(str(hint["node"]), hint.get("text") or "") else link
        )

    def _link_matches(self, node: str, text: str) -> bool:
        name = unquote(re.sub(r"^https?://[^/]*", "", node))  # All of a site's links share the rest.
        return self._finds(text) or self._finds(name) or ("_" in name and self._finds(name.replace("_", " ")))

    def _finds(self, text: str) -> bool:
        folded = fold(text) if self._keywords else ""
        if any(keyword.is_in(folded) for keyword in self._keywords):
            return True
        plain = normalize("NFC", text.replace("\xad", "")) if self._patterns else ""
        return any(pattern.search(plain) for pattern in self._patterns)


class Judged:
    """The fetch function that a source and a judge make together. Either may be plain or async.

    `guide` marks the promising links. A judge that is a `Matching` is its own guide.
    """

    def __init__(
        self, source: FetchDocument, judge: Judge, workers: int, guide: Matching | None = None
    ) -> None:
        self._source, self._judge, self._workers = source, judge, workers
        self.__wrapped__ = source  # So that the loop can tell whether it takes a cursor.
        self._guide = judge if isinstance(judge, Matching) else guide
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

    async def __call__(self, node: str, cursor: str | None = None) -> Observation:
        if cursor is not None:
            return await self._page(node, cursor)
        fetched = self._undecided.pop(node, None) or await self._document(node)
        if isinstance(fetched, Observation):
            return fetched
        decision = await self._decide(fetched) if fetched.target is None else Decision(fetched.target)
        if self._guide:
            fetched = self._guide.marked(fetched)
        return fetched.observation(decision.target, decision.by, decision.reason)

    async def _document(self, node: str) -> Document | Observation:
        """A document, unless there is nothing to judge."""
        fetched = await _call(self._source, self._source_threads, node)
        if isinstance(fetched, Document):
            return fetched
        if isinstance(fetched, Mapping) and fetched.get("outcome", "ok") == "ok":
            fetched = {**fetched, "target": False}
        observation = observation_of(node, fetched)
        return observation if observation.outcome in ("gone", "retry") else Document.of(observation)

    async def _page(self, node: str, cursor: str) -> Observation:
        """More links of a node that was judged already."""
        fetched = await _call(self._source, self._source_threads, node, cursor=cursor)
        if isinstance(fetched, Document):
            fetched = {name: getattr(fetched, name) for name in _PAGED}
        page = observation_of(node, fetched, cursor)
        marks = self._guide.marks(page) if self._guide else {}
        return page.model_copy(update={"target": None, **marks})

    async def _decide(self, document: Document) -> Decision:
        if type(self._judge) is Matching:  # It never waits, and a thread would cost more than it does.
            return Decision(self._judge(document))
        try:
            answer = await _call(self._judge, self._judge_thread, document)
        except (Postponed, HarvestError):
            self._undecided[document.node] = document
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{error!r} at {place.filename}, line {place.lineno}"
            raise SourceError(f"the judge failed on {document.node!r}: {cause}") from error
        if not isinstance(answer, Decision):
            return Decision(_label(answer, document.node))
        return (
            answer if answer.target is None else replace(answer, target=_label(answer.target, document.node))
        )


async def _call(function: Callable[..., Any], threads: Threads, argument: object, **named: str) -> Any:
    call = partial(function, argument, **named)
    result = call() if is_async(function) else await threads.run(call)
    return await result if inspect.isawaitable(result) else result


def _label(answer: Any, node: str) -> bool:
    """An answer that can only mean yes or no. Python would take a score, -1 or "no" for a yes."""
    if hasattr(answer, "item"):  # One value of numpy, pandas or torch.
        with suppress(ValueError, TypeError, RuntimeError):
            answer = answer.item()
    is_empty = isinstance(answer, str | list | tuple | set | dict) and not answer
    is_bit = isinstance(answer, int | float) and answer in (0, 1)
    if answer is None or is_empty or is_bit or isinstance(answer, re.Match):
        return bool(answer)
    raise SourceError(f"the judge gave {answer!r:.40} for {node!r}: return true or false")
