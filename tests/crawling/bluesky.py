"""A stand-in for the four calls of Bluesky's public API that the source uses."""

import re
from collections import defaultdict
from urllib.parse import parse_qs, urlsplit

from tests.crawling.sites import Site


def did(name):
    return f"did:plc:{name}"


class FakeBluesky(Site):
    """An account `name` has the handle `name.test`. `fault` may answer a method in its place."""

    def __init__(self):
        super().__init__()
        self._profiles, self._lists = {}, {"follows": defaultdict(list), "followers": defaultdict(list)}
        self.fault = lambda method: None

    def add(self, name, description=None, follows=(), opted_out=False, **fields):
        labels = [{"src": did(name), "val": "!no-unauthenticated"}] if opted_out else []
        profile = {"did": did(name), "handle": f"{name}.test", "labels": labels, **fields}
        profile |= {"description": description} if description else {}
        self._profiles[did(name)] = self._profiles[f"{name}.test"] = profile
        for other in follows:
            self._lists["follows"][did(name)].append(did(other))
            self._lists["followers"][did(other)].append(did(name))

    def remove(self, name):
        del self._profiles[did(name)], self._profiles[f"{name}.test"]

    def answer(self, request):
        url = urlsplit(request.path)
        method, query = url.path.removeprefix("/xrpc/app.bsky."), parse_qs(url.query)
        limit, actors = int(query.get("limit", [50])[0]), query.get("actors", query.get("actor", []))
        if fault := self.fault(method):
            return fault
        if (
            limit > 100
            or len(actors) > 25
            or not all(re.fullmatch(r"did:\w+:\w+|[\w-]+(\.[\w-]+)+", a) for a in actors)
        ):
            return _invalid(f"Invalid app.bsky.{method} params")
        found = [self._profiles[actor.lower()] for actor in actors if actor.lower() in self._profiles]
        if method == "actor.getProfiles":
            return 200, {}, {"profiles": list(map(self._detailed, found))}
        if method == "actor.searchActors":
            names = [name for name in self._profiles if name.endswith(".test") and query["q"][0] in name]
            return 200, {}, {"actors": [self._profiles[name] for name in names[:limit]]}
        if not found:
            return _invalid(f"Actor not found: {actors[0]}")
        kind = {"graph.getFollows": "follows", "graph.getFollowers": "followers"}[method]
        newest_first, start = self._lists[kind][found[0]["did"]][::-1], int(query.get("cursor", [0])[0])
        page = [
            self._profiles[other] for other in newest_first[start : start + limit] if other in self._profiles
        ]
        following = {"cursor": str(start + limit)} if start + limit < len(newest_first) else {}
        return 200, {}, {"subject": found[0], kind: page, **following}

    def _detailed(self, profile):
        counts = {f"{kind}Count": len(lists[profile["did"]]) for kind, lists in self._lists.items()}
        return profile | counts | {"postsCount": 0}


def _invalid(message):
    return 400, {}, {"error": "InvalidRequest", "message": message}
