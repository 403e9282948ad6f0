"""Whether the database takes writes. Asking first spares the reopening that a failed commit costs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, exc, insert, select

from service.errors import DiskFull, Unavailable
from service.storage.databases.base import BATCH_BYTES, Database, reported
from service.storage.schema import events, sessions


class Room:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._refused = 0
        """The size of the latest write that did not fit, until one of that size would."""
        self._failed = False
        """Whether a commit has failed, and no trial has worked since."""

    def require(self, nbytes: int) -> None:
        """Raise `Unavailable` if a write of this size is bound to fail."""
        with reported():
            if not self._database.has_room(nbytes):
                self._refused = nbytes
                raise DiskFull
            if self._failed:
                self._database.write(lambda connection: _try_writing(connection, min(nbytes, BATCH_BYTES)))
        if nbytes >= self._refused:
            self._refused, self._failed = 0, False

    def check(self) -> None:
        """Raise `Unavailable` if the latest write to be refused would still be."""
        self.require(self._refused)

    @contextmanager
    def watching(self, nbytes: int) -> Iterator[None]:
        """Notes a commit's failure: a quota, a failing disk or a remote one shows itself in no other way."""
        try:
            with reported():
                yield
        except Unavailable as error:
            if not isinstance(error.__cause__, exc.IntegrityError):
                self._refused, self._failed = nbytes, True
            raise


def _try_writing(connection: Connection, nbytes: int) -> None:
    """Take up room as an event would, and leave nothing behind. Real events are numbered from 1."""
    if serial := connection.scalar(select(sessions.c.serial).limit(1)):
        connection.execute(insert(events).values(session=serial, number=0, payload=os.urandom(nbytes)))
        connection.execute(delete(events).where(events.c.session == serial, events.c.number == 0))
