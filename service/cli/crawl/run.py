"""A job at the terminal: find or start its session, show the crawl, and write the hits."""

import json
import os
import re
import signal
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

from harvest.client.clients import Client, RemoteSession
from harvest.crawling.job import Job, remembered_source
from harvest.errors import HarvestError, InvalidInput, NotFound, ServiceError
from harvest.estimates.sentences import left_sentence
from harvest.estimates.wire import RemainingEstimate
from harvest.wire import SessionInfo
from service.cli.connection import connect, find
from service.cli.crawl.person import Person
from service.cli.crawl.prompt import Quit
from service.cli.crawl.terminal import printable, progress_shown, say, tally, verdicts, warnings_shown

FORMATS = ("csv", "ris", "jsonl")
ENDINGS = {
    "budget_spent": "The budget is spent. Go on with a larger --budget, or start afresh with a new --name.",
    "exhausted": "Nothing is left to fetch. To go on, add seeds to the command, and --name {name}.",
    "recall": "Stopped on that advice. To go on, raise --stop-at-recall or leave it out.",
    "needs_random_nodes": "The session needs more random nodes.",
}


def run(
    job_for: Callable[[str], Job],
    source: str | None,
    name: str | None,
    by: str | None,
    output: Path | None,
    server: str | None,
    database: str | None,
    as_json: bool,
    encoders: list[str],
) -> int:
    """Run the job for the source, or for the one that the session remembers. Returns the exit status."""
    with warnings_shown(), ExitStack() as stack:
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        # As late as can be, so that a mistake is refused before a database is made.
        may_start = source is not None
        client = cache(
            lambda: stack.enter_context(connect(server, database, create=may_start, encoders=encoders))
        )
        if source is None:
            if name is None:
                raise InvalidInput("give a source, or the --name of a crawl to resume")
            source = remembered_source(find(client(), name))
        job = job_for(source)
        output = _checked(output or Path(re.sub(r"[^\w-]+", "-", job.name).strip("-") + "-hits.csv"), job)
        with closing(job):
            session = _open(job, client())
            status = _crawl(job, session, output, by)
            # Before the source finishes, since it may have closed the pool for this run alone.
            remaining = session.estimate_remaining(job.recall)
            job.finish()
        _write_hits(session, output)
        _conclude(job, session.info(), remaining, output, as_json)
    return status


def _checked(output: Path, job: Job) -> Path:
    if output.suffix[1:].lower() not in FORMATS:
        raise InvalidInput("--output: end the file's name in .csv, .ris or .jsonl")
    if output.is_dir() or not os.access(output.resolve().parent, os.W_OK):
        raise InvalidInput(f"--output: {output} cannot be written; does its folder exist?")
    if output.exists() and any(map(output.samefile, job.input_files())):
        raise InvalidInput(f"the hits would replace the seeds in {output}: choose another --output")
    return output


def _open(job: Job, client: Client) -> RemoteSession:
    try:
        session = find(client, job.name)
    except NotFound:
        session = job.start(client)
        say(f"Started {job.name}. Stop with Ctrl-C; the same command resumes.")
    else:
        job.resume(session)
        say(f"Resuming {job.name}: {tally(session.info())}.")
    return session


def _crawl(job: Job, session: RemoteSession, output: Path, by: str | None) -> int:
    try:
        job.fill()
        if job.criteria.ask:
            job.run(Person(session, job.recall, by))
        else:
            with progress_shown(session, job.recall):
                job.run()
    except Quit:
        say("")
    except KeyboardInterrupt:
        say("")
        return 130
    except ServiceError:
        raise
    except Exception:
        with suppress(HarvestError, OSError):
            if session.info().found:
                _write_hits(session, output)
                say(f"The hits so far are in {output}.")
        raise
    return 0


def _write_hits(session: RemoteSession, output: Path) -> None:
    session.export(output, output.suffix[1:].lower(), target=True)


def _conclude(job: Job, info: SessionInfo, remaining: RemainingEstimate, output: Path, as_json: bool) -> None:
    notes = job.source.notes
    if info.encoder_error:
        notes.append(f"The crawl went by words alone: {info.encoder_error}")
    if info.parked:
        notes.append(f"{info.parked} kept failing and were set aside. Give one as a seed to try it again.")
    if as_json:
        more = {"output": str(output), "notes": notes, "remaining": remaining.model_dump(mode="json")}
        print(json.dumps(info.model_dump(mode="json") | more))
        return
    counts = {"imported": info.imported, "gone": info.gone, "skipped": info.excluded}
    others = "".join(f", {count} {what}" for what, count in counts.items() if count)
    reason = "recall" if job.has_recall else info.status
    ending = ENDINGS.get(reason, "Stopped. The same command resumes.").format(name=repr(job.name))
    summary = f"{job.name}: {tally(info)}{others}. The hits are in {output}."
    left = [left_sentence(remaining), *verdicts(remaining), *remaining.notes] if remaining.on_offer else []
    print(printable("\n".join([*notes, summary, *left, ending])))
