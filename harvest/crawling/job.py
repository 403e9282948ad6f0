"""One run of a source on a session. It knows no terminal, so a server can run it too."""

import hashlib
import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harvest.client.clients import Client, RemoteSession, every
from harvest.crawling.criteria import Criteria
from harvest.crawling.functions import FunctionSource
from harvest.crawling.judges import Decision, Judge, Judged
from harvest.crawling.loop import crawl
from harvest.crawling.options import SourceOptions, flag
from harvest.crawling.recipe import Recipe
from harvest.crawling.registry import load_source
from harvest.crawling.source import Feedback, Source, Starts
from harvest.crawling.stopping import UntilRecall
from harvest.errors import InvalidInput, SourceError
from harvest.estimates.wire import RemainingQuery
from harvest.wire import SessionInfo, Settings, validated

DEFAULT_BUDGET = 100
LEASE_SECONDS = 15
"""Short, so that a run that follows a crash soon has the dead run's nodes back."""


def source_class(name: str) -> type[Source[Any]]:
    """The class behind an installed source's name, or behind `module:function`."""
    return FunctionSource if ":" in name else load_source(name)


def remembered_source(session: RemoteSession) -> str:
    """The name of the installed source that the session was crawled with."""
    info = session.info()
    name = Recipe.kept_in(info.metadata).source
    if name is None:
        raise InvalidInput(f"{info.name or info.id} does not say what its source is: name the source too")
    if ":" in name:
        raise InvalidInput(f"{info.name or info.id} is fetched by a function: add {shlex.quote(name)}")
    return name


class Job:
    """Call `start` or `resume`, then `fill`, `run`, `finish` and `close`. Making it refuses what it can.

    `options` are the source's own, by name. `settings` are arguments of `Client.create`, such as `name`,
    `budget` and `strategy`; a resumed session takes only `budget` from them. The topic is in `starts`.
    """

    def __init__(
        self,
        source: str,
        options: Mapping[str, object] | None = None,
        starts: Starts | None = None,
        criteria: Criteria | None = None,
        *,
        workers: int | None = None,
        feedback: Feedback | None = None,
        stop_at_recall: float | None = None,
        **settings: Any,
    ) -> None:
        starts, self._feedback = starts or Starts(), feedback or Feedback()
        self._source_name, self._given, self._workers = source, dict(options or {}), workers
        self._stops = stop_at_recall is not None
        self.recall = (
            validated(RemainingQuery, recall=stop_at_recall) if self._stops else RemainingQuery()
        ).recall
        """The share of the targets that is sought."""
        self.has_recall = False
        """Whether the run ended for that reason."""
        self.source: Source[Any] = (
            FunctionSource(source, starts, self._feedback)
            if ":" in source
            else load_source(source)(starts, self._feedback)
        )
        self.options: SourceOptions = self.source.options_model.of(self._given)
        self.criteria = criteria or Criteria()
        if not settings.get("name"):  # A session that is named may exist, and know how it is judged.
            self.criteria = self.criteria or self._default_criteria()
        self.criteria.check()

        shared = {"topic": starts.topic, "random_seed": starts.random_seed}
        settings |= {name: value for name, value in shared.items() if value is not None}
        self.name: str = settings.get("name") or self._default_name(settings)
        self._settings: dict[str, Any] = settings | {"name": self.name}
        validated(Settings, **{"budget": DEFAULT_BUDGET} | self._settings)

    def start(self, client: Client) -> RemoteSession:
        """Open the source, and create the session."""
        source = self.source
        if not source.has_starts(self.options):
            raise InvalidInput("give some seeds, or the --name of a crawl to resume")
        self.criteria = self.criteria or self._default_criteria()
        self._open(None)
        settings: dict[str, Any] = {"budget": DEFAULT_BUDGET, "lease_seconds": LEASE_SECONDS}
        settings |= {"topic": self.criteria.topic()} | source.settings | self._settings
        settings["metadata"] = settings.get("metadata", {}) | self._recipe(self.criteria).metadata()
        self.session = client.create(seeds=source.seeds, **settings)
        return self.session

    def resume(self, session: RemoteSession) -> RemoteSession:
        """Open the source with what the session remembers, and give the session any new seeds and budget."""
        kept = Recipe.kept_in(session.info().metadata)
        if not self._fits(kept, session):
            raise InvalidInput(f"the session {self.name!r} is no {self._kind()} crawl: choose another --name")
        self.options = self._resumed_options(kept)
        self.criteria = self._resumed_criteria(kept.criteria)
        self._workers = self._workers or kept.workers
        self._open(session)
        # The same command names its seeds again, and must not pay again for those that are gone.
        is_under_way = self.source.seeds and _has_fetched(session)
        gone = {node.node for node in every(session.nodes, outcome="gone")} if is_under_way else set()
        session.add_seeds([seed for seed in self.source.seeds if seed not in gone])
        changes: dict[str, Any] = {
            name: value for name, value in self._settings.items() if name in ("budget", "topic")
        }
        if not kept.source:  # It is older than this, or was made in another way.
            changes["metadata"] = self._recipe(kept.criteria or self.criteria).metadata()
        session.update(**changes)
        self.session = session
        return session

    def fill(self) -> None:
        """Give the session what the source knows before any pick. Call it before `run`."""
        self.source.fill(self.session)

    def run(self, person: Judge | None = None) -> SessionInfo:
        """Crawl until the budget or the frontier runs out, or the advice for `stop_at_recall` is to stop.

        If the criteria say to ask, `person` judges. Without one, the labels are left for later.
        """
        ask = self.criteria.ask
        judge = (person or (lambda _: Decision(None))) if ask else self.criteria.judge()
        # While a person reads one, the next is fetched. More would be picked before their answers are in.
        workers = self._workers or (2 if ask else self.source.workers)
        fetch = Judged(self._fetch, judge, workers, self.source.guide) if judge else self._fetch
        until = UntilRecall(self.session, self.recall)
        info = crawl(until if self._stops else self.session, fetch, workers)
        self.has_recall = until.is_reached and info.status != "exhausted"
        if info.status == "exhausted" and not _has_fetched(self.session):
            raise SourceError("no seed could be fetched: check them, and run the command again")
        return info

    def finish(self) -> None:
        """Let the source see the session once more, however the run was ended."""
        self.source.finish(self.session)

    def close(self) -> None:
        self.source.close()

    def input_files(self) -> list[Path]:
        """The files of seeds, and those that the options name."""
        values = [
            item for _, value in self.options for item in (value if isinstance(value, list) else [value])
        ]
        return [
            *self.source.starts.files,
            *(path for path in values if isinstance(path, Path) and path.exists()),
        ]

    def _open(self, resumed: RemoteSession | None) -> None:
        self.source.guide = self.criteria.matching()
        self._fetch = self.source.open(self.options, resumed)

    def _kind(self) -> str:
        return self._source_name.rpartition(":")[2]

    def _default_name(self, settings: Mapping[str, Any]) -> str:
        identity = [
            self.source.identity(self.options),
            str(self.criteria),
            settings.get("strategy", "default"),
        ]
        identity += [[name, settings[name]] for name in ("topic", "random_seed") if name in settings]
        return f"{self._kind()}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:8]}"

    def _default_criteria(self) -> Criteria:
        if not (self.source.asks or self.source.labels):
            raise InvalidInput("say what counts as a target, with --keyword, --pattern, --judge or --ask")
        return Criteria(ask=self.source.asks)

    def _recipe(self, criteria: Criteria) -> Recipe:
        options = self.options.remembered()
        recipe = Recipe(source=self._source_name, options=options, workers=self._workers, criteria=criteria)
        return recipe.signed() if any(self.options.handling(name).local for name in options) else recipe

    def _fits(self, kept: Recipe, session: RemoteSession) -> bool:
        if kept.source and ":" not in kept.source + self._source_name:
            return kept.source == self._source_name
        return all(self.source.owns(node.node) for node in session.nodes(limit=1).items)

    def _resumed_options(self, kept: Recipe) -> SourceOptions:
        model = self.source.options_model
        names = (kept.options.keys() & model.model_fields.keys()) - self.options.model_fields_set
        earlier = {name: kept.options[name] for name in sorted(names) if model.handling(name).remembered}
        local = [name for name in earlier if model.handling(name).local]
        if local and not kept.is_own():
            flags = " ".join(f"{flag(name)} {shlex.quote(str(earlier[name]))}" for name in local)
            raise InvalidInput(
                f"{self.name} was set up by another user or machine. If you trust it, add {flags}"
            )
        return model.of(earlier | self._given)

    def _resumed_criteria(self, kept: Criteria) -> Criteria:
        if not self.criteria:
            if kept.function:
                raise InvalidInput(
                    f"{self.name} is judged by a function: add --judge {shlex.quote(kept.function)}"
                )
            return kept or self._default_criteria()
        criteria = self.criteria.guided_as(kept)
        if kept and kept != criteria:
            self._feedback.say(f"{self.name} began with {kept}. The labels given so far stay as they are.")
        return criteria


def _has_fetched(session: RemoteSession) -> bool:
    return any(session.nodes(outcome=outcome, limit=1).items for outcome in ("ok", "unlabelled"))
