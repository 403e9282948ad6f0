"""The sessions' logs, on either database."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    Double,
    Select,
    bindparam,
    delete,
    exc,
    insert,
    literal_column,
    select,
    update,
)

from harvest.wire import SessionInfo
from service.errors import NoSuchSession, Unavailable
from service.storage.databases import Commit, connect
from service.storage.schema import answers, events, sessions

ANSWER_SECONDS = 86400
PAGE = 256

_EVENTS = (
    select(events.c.payload)
    .where(
        events.c.session == bindparam("serial"),
        events.c.number.between(bindparam("first"), bindparam("last")),
    )
    .order_by(events.c.number)
)
_ANSWER = select(answers.c.key, answers.c.fingerprint, answers.c.body).where(
    answers.c.session == bindparam("serial"), answers.c.key == bindparam("key")
)
_ADD_EVENTS, _ADD_ANSWERS = insert(events), insert(answers)
_ADVANCE = update(sessions).where(sessions.c.serial == bindparam("session"))


class Head(NamedTuple):
    """Where a session's log ends, and the database's time when that was read."""

    serial: int
    version: int
    now: float


class Answer(NamedTuple):
    """What a request with an idempotency key was told."""

    key: str
    fingerprint: bytes
    body: bytes


class Log:
    """A session's log, which no other server can write to meanwhile."""

    def __init__(self, head: Head, connection: Connection, commit: Commit) -> None:
        self.head, self._connection, self._commit = head, connection, commit

    def events(self, after: int) -> list[bytes]:
        return _events(self._connection, self.head.serial, after + 1, self.head.version)

    def answer(self, key: str) -> Answer | None:
        row = self._connection.execute(_ANSWER, {"serial": self.head.serial, "key": key}).first()
        return Answer(*row) if row else None

    def append(self, payloads: list[bytes], given: Collection[Answer], info: SessionInfo) -> None:
        """Commit, and return once that is durable."""
        serial, version, now = self.head
        row = {
            "session": serial,
            "version": version + len(payloads),
            "summary": _summary(info),
            "name": info.name,
        }

        def work(connection: Connection) -> None:
            _add_events(connection, serial, version + 1, payloads)
            _add_answers(connection, serial, given, now + ANSWER_SECONDS)
            connection.execute(_ADVANCE, row)

        self._commit(work)


class Store:
    """Every method raises `Unavailable` when the database fails."""

    def __init__(self, url: str | None, owner: str) -> None:
        self._database = connect(url, owner)
        self._now = literal_column(self._database.clock, Double)
        row = select(sessions.c.serial, sessions.c.version).where(sessions.c.id == bindparam("id"))
        self._head = row.add_columns(self._now)
        # The clock is read outside the subquery, and so after any wait for the lock.
        self._locked_head = select(row.with_for_update().subquery(), self._now)
        try:
            with _reported():
                self._database.upgrade()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def now(self) -> float:
        with _reported(), self._database.read() as connection:
            return float(connection.execute(select(self._now)).scalar_one())

    def create(
        self, info: SessionInfo, payloads: Iterable[bytes], version: int, answer: Answer | None
    ) -> int | None:
        """Store a new session of `version` events, and return its serial number; None if its id is taken."""

        def work(connection: Connection) -> int:
            row = {"id": info.id, "name": info.name, "version": version, "summary": _summary(info)}
            serial: int = connection.execute(insert(sessions), row).inserted_primary_key[0]  # type: ignore[index]
            _add_events(connection, serial, 1, payloads)
            _add_answers(connection, serial, [answer] if answer else [], None)
            return serial

        with _reported():
            try:
                return self._database.write(work)
            except exc.IntegrityError:
                return None

    def head(self, session_id: str) -> Head:
        with _reported(), self._database.read() as connection:
            return _head(connection, self._head, session_id)

    def events(self, head: Head, after: int = 0) -> Iterator[bytes]:
        """The log up to `head`. No connection is held between pages: what is logged never changes."""
        for first in range(after + 1, head.version + 1, PAGE):
            with _reported(), self._database.read() as connection:
                page = _events(connection, head.serial, first, min(first + PAGE - 1, head.version))
            yield from page

    @contextmanager
    def locked(self, session_id: str) -> Iterator[Log]:
        with _reported(), self._database.hold() as (connection, commit):
            yield Log(_head(connection, self._locked_head, session_id), connection, commit)

    def summaries(self, before: int | None, limit: int, name: str | None) -> list[tuple[int, SessionInfo]]:
        """Sessions as of their latest writes, newest first, each with its serial number."""
        query = select(sessions.c.serial, sessions.c.summary).order_by(sessions.c.serial.desc()).limit(limit)
        if before is not None:
            query = query.where(sessions.c.serial <= min(before, 2**31 - 1))
        if name is not None:
            query = query.where(sessions.c.name == name)
        with _reported(), self._database.read() as connection:
            rows = connection.execute(query).all()
        return [(serial, SessionInfo.model_validate_json(summary)) for serial, summary in rows]

    def delete(self, session_id: str) -> None:
        statement = delete(sessions).where(sessions.c.id == session_id)
        if not self._write(lambda connection: connection.execute(statement).rowcount):
            raise NoSuchSession
        with _reported():
            self._database.scrub()

    def forget_old_answers(self) -> None:
        statement = delete(answers).where(answers.c.expires_at < self.now())
        self._write(lambda connection: connection.execute(statement).rowcount)

    def _write(self, work: Callable[[Connection], int]) -> int:
        with _reported():
            return self._database.write(work)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise Unavailable(f"the database failed: {cause}") from error
    except exc.TimeoutError as error:
        raise Unavailable("every connection to the database is busy") from error


def _summary(info: SessionInfo) -> bytes:
    return info.model_dump_json().encode()


def _head(connection: Connection, query: Select[*tuple[Any, ...]], session_id: str) -> Head:
    if row := connection.execute(query, {"id": session_id}).first():
        return Head(*row)
    raise NoSuchSession


def _events(connection: Connection, serial: int, first: int, last: int) -> list[bytes]:
    payloads = list(connection.scalars(_EVENTS, {"serial": serial, "first": first, "last": last}))
    if len(payloads) <= last - first:
        raise Unavailable("part of the session's log is missing: it was deleted, or the database is damaged")
    return payloads


def _add_events(connection: Connection, serial: int, first: int, payloads: Iterable[bytes]) -> None:
    numbered = enumerate(payloads, first)
    rows = ({"session": serial, "number": number, "payload": payload} for number, payload in numbered)
    while page := list(islice(rows, PAGE)):
        connection.execute(_ADD_EVENTS, page)


def _add_answers(
    connection: Connection, serial: int, given: Collection[Answer], expires_at: float | None
) -> None:
    if given:
        rows = [{"session": serial, "expires_at": expires_at, **answer._asdict()} for answer in given]
        connection.execute(_ADD_ANSWERS, rows)
