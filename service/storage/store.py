"""The stored sessions, on either database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import ColumnElement, Connection, Double, bindparam, literal_column, select, update

from harvest.engine.expiry import Summary
from service.errors import NoSuchSession, Unavailable
from service.storage import logs
from service.storage.databases import connect
from service.storage.databases.base import reported
from service.storage.databases.statements import Statement
from service.storage.deletion import delete_rows, purge
from service.storage.logs import Draft, Head, Listing, Log
from service.storage.room import Room
from service.storage.schema import answers, sessions

SCRUB_TRIES = 25
"""How often a deletion tries to get past the readers of an earlier moment, before leaving that to `tidy`."""


class Store:
    """Every method raises `Unavailable` when the database fails."""

    def __init__(self, url: str | None, owner: str, create: bool = True) -> None:
        self.database = connect(url, owner, create)
        self.room = Room(self.database)
        self.untidy = True
        """Whether something deleted may still be in the database's files."""
        self._now = literal_column(self.database.clock, Double)
        row = select(sessions.c.serial, sessions.c.version).where(sessions.c.id == bindparam("id"))
        self._head = Statement(row.add_columns(self._now))
        # The clock is read outside the subquery, and so after any wait for the lock. The lock is the kind
        # that lets a snapshot's rows refer to the session meanwhile.
        self._locked_head = Statement(select(row.with_for_update(key_share=True).subquery(), self._now))
        self._clock_offset: float | None = None

    def close(self) -> None:
        self.database.close()

    def now(self) -> float:
        with reported(), self.database.read() as connection:
            return float(connection.execute(select(self._now)).scalar_one())

    @contextmanager
    def drafting(self) -> Iterator[Draft]:
        """A new session's log. Unless it gets published, nothing of it is kept."""
        draft = Draft(self.database, self.room)
        try:
            yield draft
        finally:
            if draft.serial is not None and not draft.published:
                self.untidy = True
                with suppress(Unavailable):  # It may have been published after all, by a commit in doubt.
                    self._hide(sessions.c.serial == draft.serial, sessions.c.hidden_until.is_not(None))

    def head(self, session_id: str) -> Head:
        with reported(), self.database.read() as connection:
            return _head(connection, self._head, session_id)

    def events(self, head: Head, after: int = 0) -> Iterator[bytes]:
        """The JSON of each event after number `after`, up to `head`."""
        return logs.read(self.database.read, head, after)

    @contextmanager
    def locked(self, session_id: str) -> Iterator[Log]:
        with reported(), self.database.hold() as (connection, commit):
            yield Log(_head(connection, self._locked_head, session_id), connection, commit, self.room)

    def listings(self, before: int | None, limit: int, name: str | None) -> list[tuple[int, Listing]]:
        """Sessions as of their latest writes, newest first, each with its serial number."""
        query = select(sessions.c.serial, sessions.c.summary, sessions.c.nbytes)
        query = query.where(sessions.c.id.not_like("-%")).order_by(sessions.c.serial.desc()).limit(limit)
        if before is not None:
            query = query.where(sessions.c.serial <= min(before, 2**31 - 1))
        if name is not None:
            query = query.where(sessions.c.name == name)
        with reported(), self.database.read() as connection:
            rows = connection.execute(query).all()
        return [(serial, Listing(Summary.model_validate_json(info), size)) for serial, info, size in rows]

    def delete(self, session_id: str) -> Iterator[None]:
        """Hide a session at once, and give the steps that clear its rows away. `tidy` does any left."""
        serial = self.head(session_id).serial
        self._hide(sessions.c.serial == serial)
        return self._clear([serial], SCRUB_TRIES)

    def tidy(self) -> Iterator[None]:
        """The steps that finish deletions, and forget abandoned imports and old answers."""
        now, steady = self.now(), time.monotonic()
        self._clock_offset = now - steady if self._clock_offset is None else self._clock_offset
        # A clock that jumps ahead must not make recent answers look old.
        expired = min(now, steady + self._clock_offset)
        self.untidy = False
        with reported(), self.database.read() as connection:
            hidden = list(
                connection.scalars(select(sessions.c.serial).where(sessions.c.hidden_until < expired))
            )
        hidden = [n for n in hidden if self._hide(sessions.c.serial == n, sessions.c.hidden_until < expired)]
        yield from self._clear(hidden, 1)
        yield from delete_rows(self.database, answers.c.body, answers.c.expires_at < expired)

    def _hide(self, *wanted: ColumnElement[bool]) -> int:
        statement = update(sessions).where(*wanted).values(logs.hidden())
        with reported():
            self.database.room_to_delete()
            return self.database.write(lambda connection: connection.execute(statement).rowcount)

    def _clear(self, serials: list[int], tries: int) -> Iterator[None]:
        cleared = False
        try:
            for serial in serials:
                yield from purge(self.database, serial)
            while tries and not cleared:
                with reported():
                    cleared, tries = self.database.scrub(), tries - 1
                yield
        finally:
            self.untidy |= not cleared


def _head(connection: Connection, query: Statement, session_id: str) -> Head:
    if row := query.first(connection, id=session_id):
        return Head(*row)
    raise NoSuchSession
