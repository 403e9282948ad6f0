"""Bluesky as a directed graph of accounts, whose ids are their DIDs. Every call costs one unit of budget."""

import json
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from harvest.errors import SourceError
from harvest.sources import Document, Skipped
from harvest.sources.jsonapi import CallFailed, Json, JsonApi
from harvest.wire import Attributes, Neighbor, Observation

PAGE = 100
PROFILES_A_CALL = 25
OPT_OUT = "!no-unauthenticated"
LINKS = {"follows": ("graph.getFollows", "neighbors"), "followers": ("graph.getFollowers", "in_neighbors")}
"""For each list of an account, its method and the field that reports it."""


class Bookmark(NamedTuple):
    """How far one of an account's lists has been read."""

    kind: str
    cursor: str | None = None


class Bluesky:
    """The fetch function. `kinds` are the lists to read."""

    def __init__(self, api: JsonApi, url: str, kinds: Sequence[str]) -> None:
        self._api, self._url, self._kinds = api, url.rstrip("/").removesuffix("/xrpc"), kinds
        self.upcoming: Callable[[int], Iterable[str]] = lambda count: ()
        """Gives so many accounts, those likeliest to be picked next. They fill a call's spare places."""
        self._profiles: dict[str, Json | None] = {}
        """Those that were read but not yet picked. None stands for an account that is gone."""
        self._unreported_calls = 0
        self._lock = threading.Lock()

    def __call__(self, node: str, cursor: str | None = None) -> Document | Observation:
        with self._lock:  # Calls side by side would read the same profiles.
            return self._account(node) if cursor is None else self._page(node, cursor)

    def look_up(self, actors: Sequence[str]) -> dict[str, Json | None]:
        """The profile, if any, for each of up to `PROFILES_A_CALL` handles or DIDs."""
        profiles = self._call("actor.getProfiles", actors=list(actors)).get("profiles", ())
        self._profiles |= {profile["did"]: profile for profile in profiles}
        named = {profile[name].lower(): profile for profile in profiles for name in ("did", "handle")}
        return {actor: named.get(actor.lower()) for actor in actors}

    def search(self, words: str) -> list[Neighbor]:
        return _hints(self._call("actor.searchActors", q=words, limit=PAGE).get("actors", ()))

    def _account(self, node: str) -> Document | Observation:
        if node not in self._profiles:
            upcoming = self.upcoming(len(self._profiles) + 2 * PROFILES_A_CALL)
            others = [other for other in upcoming if other != node and other not in self._profiles]
            self._profiles |= self.look_up([node, *others][:PROFILES_A_CALL])
        if (profile := self._profiles.pop(node)) is None:
            return Observation(node=node, outcome="gone", cost=self._take_cost())
        if has_opted_out(profile):
            raise Skipped
        counts = {kind: profile.get(f"{kind}Count") for kind in (*LINKS, "posts")}
        attributes: Attributes = {
            "title": _name(profile) or profile["handle"],
            "handle": profile["handle"],
            "url": f"https://bsky.app/profile/{profile['did']}",
        }
        lists = [Bookmark(kind) for kind in self._kinds if counts[kind] != 0]
        return Document(
            node,
            str(attributes["title"]),
            _text(profile),
            attributes | counts,
            degree=counts["follows"],
            same_as=profile["did"] if profile["did"] != node else None,
            more=_more(lists),
            cost=self._take_cost(),
        )

    def _page(self, node: str, cursor: str) -> Observation:
        """The next page of the first list, which then goes to the back, so that the lists take turns."""
        mark, *lists = (Bookmark(*fields) for fields in json.loads(cursor))
        method, field = LINKS[mark.kind]
        answer = self._call(method, actor=node, limit=PAGE, **{"cursor": mark.cursor} if mark.cursor else {})
        if not answer or has_opted_out(answer.get("subject", {})):
            return Observation(node=node, cursor=cursor, cost=self._take_cost())
        listed, following = answer.get(mark.kind, []), answer.get("cursor")
        if following and following != mark.cursor:  # A short page need not be the last.
            lists.append(Bookmark(mark.kind, following))
        links: dict[str, Any] = {field: _hints(listed)}
        return Observation(node=node, cursor=cursor, more=_more(lists), cost=self._take_cost(), **links)

    def _call(self, method: str, **query: object) -> Json:
        """The answer, which is empty if the account that was asked about is gone."""
        status, answer = self._api.get(f"{self._url}/xrpc/app.bsky.{method}", query)
        self._unreported_calls += 1
        if status == 200:
            return answer
        error, message = str(answer.get("error")), str(answer.get("message"))
        if error.startswith("Account") or "not found" in message.lower():
            return {}
        refusal = f"Bluesky refused {method}: {error}, {message!r:.200}"
        raise CallFailed(refusal) if "actor" in query else SourceError(refusal)

    def _take_cost(self) -> int:
        """The calls since the last report, the search for seeds included."""
        cost, self._unreported_calls = self._unreported_calls, 0
        return cost


def has_opted_out(profile: Json) -> bool:
    """Whether the account asks not to be shown to logged-out viewers, which the server leaves to us."""
    return any(label.get("val") == OPT_OUT and not label.get("neg") for label in profile.get("labels") or ())


def _more(lists: list[Bookmark]) -> str | None:
    return json.dumps(lists, separators=(",", ":")) if lists else None


def _hints(profiles: Iterable[Json]) -> list[Neighbor]:
    return [
        {"node": profile["did"], "text": _text(profile)} for profile in profiles if not has_opted_out(profile)
    ]


def _name(profile: Json) -> str:
    return _whole(profile.get("displayName"))


def _text(profile: Json) -> str:
    """Without the handle, most of which is the name of its server."""
    return f"{_name(profile)}\n\n{_whole(profile.get('description'))}".strip()


def _whole(text: str | None) -> str:
    """Some apps cut a profile's text in the middle of an emoji."""
    return (text or "").encode(errors="ignore").decode().strip()
