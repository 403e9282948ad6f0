"""One run of `harvest crawl`: open or start the session, crawl, and write the hits."""

import hashlib
import json
import os
import re
import signal
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from harvest.client.clients import Client, RemoteSession
from harvest.crawling.judges import Judged, Source
from harvest.crawling.loop import crawl
from harvest.errors import HarvestError, InvalidInput, NotFound, ServiceError, SourceError
from harvest.wire import SessionInfo, Update, validated
from service.cli.connection import connect, find
from service.cli.crawl.judging import Judging
from service.cli.crawl.person import Person, Quit
from service.cli.crawl.plans import Plan
from service.cli.crawl.terminal import printable, progress_shown, say, tally, warnings_shown

DEFAULT_BUDGET = 100
LEASE_SECONDS = 15
"""Short, so that a run that follows a crash soon has the dead run's nodes back."""
FORMATS = ("csv", "ris", "jsonl")
ENDINGS = {
    "budget_spent": "The budget is spent. Go on with a larger --budget, or start afresh with a new --name.",
    "exhausted": "Nothing is left to fetch. To go on, add seeds to the command, and --name {name}.",
    "needs_random_nodes": "The session needs more random nodes.",
}


class Job:
    """Whatever can be refused is refused here, before a session is made or a source is called."""

    def __init__(
        self,
        plan: Plan,
        judging: Judging,
        name: str | None,
        budget: int | None,
        strategy: str,
        workers: int | None,
        output: Path | None,
    ) -> None:
        self._plan, self._budget, self._strategy, self._workers = plan, budget, strategy, workers
        # A session that is named may exist, and know how it is judged.
        self._judging = judging if judging or name else plan.default_judging()
        self._judging.automatic()  # A bad pattern or function is refused now.
        identity = [plan.identity, str(self._judging), strategy]
        self._name = name or f"{plan.kind}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:8]}"
        validated(Update, name=self._name, budget=budget)

        self._output = output or Path(re.sub(r"[^\w-]+", "-", self._name).strip("-") + "-hits.csv")
        self._format = self._output.suffix.lower().removeprefix(".")
        if self._format not in FORMATS:
            raise InvalidInput("--output: end the file's name in .csv, .ris or .jsonl")
        if self._output.is_dir() or not os.access(self._output.resolve().parent, os.W_OK):
            raise InvalidInput(f"--output: {self._output} cannot be written; does its folder exist?")
        if self._output.exists() and any(map(self._output.samefile, plan.starts.files)):
            raise InvalidInput(f"the hits would replace the seeds in {self._output}: choose another --output")

    def run(self, server: str | None, database: str | None, as_json: bool) -> int:
        """Returns the exit status."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        status = 0
        with warnings_shown(), connect(server, database) as client:
            with closing(self._plan):
                session, source = self._open(client)
                try:
                    self._crawl(session, source)
                except Quit:
                    say("")
                except KeyboardInterrupt:
                    say("")
                    status = 130
                except ServiceError:
                    raise
                except Exception:
                    with suppress(HarvestError, OSError):
                        if session.info().found:
                            self._write_hits(session)
                            say(f"The hits so far are in {self._output}.")
                    raise
            info = session.info()
            if info.status == "exhausted" and info.spent + info.imported == info.gone:
                raise SourceError("no seed could be fetched: check them, and run the command again")
            self._write_hits(session)
            self._conclude(info, as_json)
        return status

    def _open(self, client: Client) -> tuple[RemoteSession, Source]:
        plan = self._plan
        try:
            session = find(client, self._name)
        except NotFound:
            if not plan.has_starts():
                raise InvalidInput("give some seeds, or the --name of a crawl to resume") from None
            self._judging = self._judging or plan.default_judging()
            source = plan.prepare(None)
            session = client.create(
                DEFAULT_BUDGET if self._budget is None else self._budget,
                plan.seeds,
                name=self._name,
                strategy=self._strategy,
                directed=plan.directed,
                lease_seconds=LEASE_SECONDS,
                random_nodes=plan.random_nodes,
                metadata=plan.metadata | self._judging.metadata(),
            )
            say(f"Started {self._name}. Stop with Ctrl-C; the same command resumes.")
            return session, source

        if not all(plan.owns(node.node) for node in session.nodes(limit=1).items):
            raise InvalidInput(f"the session {self._name!r} is no {plan.kind} crawl: choose another --name")
        self._judging = self._resumed_judging(Judging.kept_in(session.info().metadata))
        source = plan.prepare(session)
        session.add_seeds(plan.seeds)
        say(f"Resuming {self._name}: {tally(session.update(budget=self._budget))}.")
        return session, source

    def _resumed_judging(self, kept: Judging) -> Judging:
        if self._judging:
            if kept and kept != self._judging:
                say(f"{self._name} began with {kept}. The labels given so far stay as they are.")
            return self._judging
        if kept.function:  # What a server says is no reason to run code.
            raise InvalidInput(f"{self._name} is judged by a function: add {kept}")
        return kept or self._plan.default_judging()

    def _crawl(self, session: RemoteSession, source: Source) -> None:
        for observation in self._plan.imports():
            session.observe(observation)
        ask = self._judging.ask
        judge = Person(session) if ask else self._judging.automatic()
        # While a person reads one, the next is fetched. More would be picked before their answers are in.
        workers = self._workers or (2 if ask else self._plan.workers)
        with nullcontext() if ask else progress_shown(session):
            crawl(session, Judged(source, judge, workers) if judge else source, workers)

    def _write_hits(self, session: RemoteSession) -> None:
        session.export(self._output, self._format, target=True)

    def _conclude(self, info: SessionInfo, as_json: bool) -> None:
        notes = self._plan.notes
        if info.parked:
            notes.append(
                f"{info.parked} kept failing and were set aside. Give one as a seed to try it again."
            )
        if as_json:
            print(json.dumps(info.model_dump(mode="json") | {"output": str(self._output), "notes": notes}))
            return
        counts = {"imported": info.imported, "gone": info.gone, "skipped": info.excluded}
        others = "".join(f", {count} {what}" for what, count in counts.items() if count)
        ending = ENDINGS.get(info.status, "Stopped. The same command resumes.").format(name=repr(self._name))
        summary = f"{self._name}: {tally(info)}{others}. The hits are in {self._output}."
        print(printable("\n".join([*notes, summary, ending])))
