"""Starting a literature review: from a reviewer's references to seeds and imported decisions."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from harvest.crawling.fetching import announce
from harvest.errors import SourcePaused
from harvest.formats.references import Reference
from harvest.sources.openalex.api import Json, OpenAlex, Unreadable, work_id
from harvest.wire import Observation

Value = TypeVar("Value")

LOOKUPS = 8


@dataclass
class Start:
    """References, sorted by what becomes of them."""

    seeds: list[str] = field(default_factory=list)
    """The works without a decision. They are judged first."""
    decided: dict[str, tuple[Json, bool]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def look_up(source: OpenAlex, keys: list[str]) -> Iterator[tuple[str, Json | str]]:
    """Each key's work, or why there is none. This costs no allowance."""

    def one(key: str) -> tuple[str, Json | str]:
        try:
            return key, source.work(key) or f"OpenAlex has no {key}"
        except Unreadable:
            return key, "OpenAlex fails on it"

    with ThreadPoolExecutor(LOOKUPS) as pool:

        def several(start: int) -> list[tuple[str, Json | str]]:
            return list(pool.map(one, keys[start : start + LOOKUPS]))

        for start in range(0, len(keys), LOOKUPS):
            yield from patiently(partial(several, start))


def sort(
    references: Iterable[Reference], works: Mapping[str, Json | str], known: Mapping[str, bool | None]
) -> Start:
    """`known` has the labels that the session holds already, by id and by key."""
    start = Start()
    decisions: dict[str, set[bool | None]] = {}
    for reference in references:
        key, included = reference.key or "", reference.included
        work = works.get(key, "it has no DOI")
        node = key if isinstance(work, str) else work_id(work)
        if node in known:
            if included not in (None, known[node]):
                start.problems.append(
                    f"Decided otherwise in the session, which stands: {reference.description}"
                )
        elif isinstance(work, str):
            start.problems.append(f"Unresolved, as {work}: {reference.description}")
        elif included not in decisions.setdefault(node, {None}):
            decisions[node].add(included)
            start.decided[node] = (work, bool(included))
            if decisions[node] >= {True, False}:
                del start.decided[node]
                start.problems.append(f"Both included and excluded, so judged anew: {reference.description}")
    start.seeds = [node for node in decisions if node not in start.decided]
    return start


def imports(source: OpenAlex, start: Start) -> Iterator[Observation]:
    """The earlier decisions. Only included works are expanded, since a screening excludes thousands."""
    for node, (work, included) in start.decided.items():
        try:
            document = patiently(partial(source.document, work, node, expand=included))
        except Unreadable:
            start.problems.append(f"Not imported, as OpenAlex fails on its links; run again to retry: {node}")
        else:
            yield document.observation(included)


def patiently(call: Callable[[], Value]) -> Value:
    """The call's result, after any pauses that the source asks for."""
    while True:
        try:
            return call()
        except SourcePaused as pause:
            time.sleep(announce(pause))
