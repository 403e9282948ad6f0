"""Reading and writing one session's log."""

import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from sqlalchemy import Connection, Double, bindparam, exc, insert, literal_column, select, update

from harvest.engine.expiry import Summary
from service.errors import Unavailable
from service.storage import payloads
from service.storage.databases.base import BATCH_BYTES, Commit, Database, reported
from service.storage.databases.statements import Statement
from service.storage.room import Room
from service.storage.schema import answers, sessions

ANSWER_SECONDS = 86400
DRAFT_SECONDS = 600
"""An import that has stored nothing for this long is taken to have died with its server."""

_ANSWER = Statement(
    select(answers.c.key, answers.c.fingerprint, answers.c.body).where(
        answers.c.session == bindparam("serial"), answers.c.key == bindparam("key")
    )
)
_ADD_ANSWERS = Statement(insert(answers))
_ADVANCE = Statement(
    update(sessions)
    .where(sessions.c.serial == bindparam("session"))
    .values({column: bindparam(column) for column in ("version", "name", "summary", "nbytes")})
)


class Head(NamedTuple):
    """Where a session's log ends, and the database's time when that was read."""

    serial: int
    version: int
    now: float


class StoredAnswer(NamedTuple):
    """What a request with an idempotency key was told."""

    key: str
    fingerprint: bytes
    body: bytes


class Listing(NamedTuple):
    """What a listing shows of a session without opening it."""

    info: Summary
    nbytes: int

    def columns(self) -> dict[str, Any]:
        return {
            "name": self.info.name,
            "summary": self.info.model_dump_json().encode(),
            "nbytes": self.nbytes,
        }


def read(
    connect: Callable[[], AbstractContextManager[Connection]], head: Head, after: int
) -> Iterator[bytes]:
    """The events up to `head`. No connection is held between two of them: what is logged never changes."""
    while after < head.version:
        with reported(), connect() as connection:
            page = payloads.read_page(connection, head.serial, after + 1, head.version)
        after += len(page)
        for pieces in map(payloads.split, page):
            if len(pieces) > 1:
                with reported(), connect() as connection:
                    pieces = [payloads.join(connection, head.serial, pieces)]
            yield pieces[0]


class Log:
    """A session's log, which no other server can write to meanwhile."""

    def __init__(self, head: Head, connection: Connection, commit: Commit, room: Room) -> None:
        self.head, self._connection, self._commit, self._room = head, connection, commit, room

    def events(self, after: int) -> Iterator[bytes]:
        return read(lambda: nullcontext(self._connection), self.head, after)

    def answer(self, key: str) -> StoredAnswer | None:
        row = _ANSWER.first(self._connection, serial=self.head.serial, key=key)
        return StoredAnswer(*row) if row else None

    def append(self, events: Sequence[bytes], given: Collection[StoredAnswer], listing: Listing) -> None:
        """Commit, and return once that is durable."""
        serial, version, now = self.head
        rows = payloads.pack(self._connection, serial, events)
        advanced = {"session": serial, "version": version + len(events), **listing.columns()}

        def work(connection: Connection) -> None:
            rows.insert(connection, serial, version + 1)
            _add_answers(connection, serial, given, now + ANSWER_SECONDS)
            _ADVANCE.run(connection, [advanced])

        with self._room.watching(sum(map(len, events))):
            self._commit(work)


class Draft:
    """A new session's log. It is stored in batches, to let others write, and hidden until it is whole."""

    def __init__(self, database: Database, room: Room) -> None:
        self.serial: int | None = None
        """Set once something is stored."""
        self.published = False
        self._database, self._room = database, room
        self._now = literal_column(database.clock, Double)
        self._pending: list[bytes] = []
        self._nbytes = self._version = 0

    def add(self, event: bytes) -> None:
        if self._nbytes > BATCH_BYTES:
            self._store({"hidden_until": self._now + DRAFT_SECONDS}, None)
        self._pending.append(event)
        self._nbytes += len(event)

    def publish(self, listing: Listing, answer: StoredAnswer | None) -> int | None:
        """Make it a session, and return its serial number; None if its id is taken."""
        try:
            self._store({"id": listing.info.id, "hidden_until": None, **listing.columns()}, answer)
        except Unavailable as error:
            if isinstance(error.__cause__, exc.IntegrityError):
                return None
            raise
        self.published = True
        return self.serial

    def _store(self, columns: dict[str, Any], answer: StoredAnswer | None) -> None:
        self._room.require(self._nbytes)
        with reported(), self._database.read() as connection:
            rows = payloads.pack(connection, self.serial or 0, self._pending)
        version = self._version + len(rows.events)

        def work(connection: Connection) -> int:
            if (serial := self.serial) is None:
                first = insert(sessions).values({**hidden(), "version": version, **columns})
                serial = connection.execute(first).inserted_primary_key[0]  # type: ignore[index]
            else:
                ours = sessions.c.serial == serial, sessions.c.hidden_until > 0
                if not connection.execute(
                    update(sessions).where(*ours).values(version=version, **columns)
                ).rowcount:
                    raise Unavailable("the import stood still for too long, and was given up")
            rows.insert(connection, serial, self._version + 1)
            _add_answers(connection, serial, [answer] if answer else [], None)
            return serial

        with self._room.watching(self._nbytes):
            self.serial = self._database.write(work)
        self._pending, self._nbytes, self._version = [], 0, version


def hidden() -> dict[str, Any]:
    """The columns of a session that nobody can name, and that is to be cleared away."""
    return {"id": f"-{uuid.uuid4().hex}", "name": None, "summary": b"", "hidden_until": 0}


def _add_answers(
    connection: Connection, serial: int, given: Collection[StoredAnswer], expires_at: float | None
) -> None:
    _ADD_ANSWERS.run(
        connection, [{"session": serial, "expires_at": expires_at, **answer._asdict()} for answer in given]
    )
