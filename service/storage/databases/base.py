"""What the store asks of a database."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, exc

from service.errors import DiskFull, Unavailable
from service.limits import MIB

Result = TypeVar("Result")
Work = Callable[[Connection], Any]
Commit = Callable[[Work], Any]

CONNECTIONS = 16
SPARE = 4
"""Connections for listings, archives and the readiness check, beside one for each session at work."""
BATCH_BYTES = 2 * MIB
"""Long jobs read and write about this much at a time, which bounds their memory and the others' wait."""


class Database(ABC):
    clock: str
    """The SQL for the seconds since 1970."""
    engine: Engine

    def read(self) -> Connection:
        """A connection on which each statement sees the latest commit."""
        return self.engine.connect()

    @abstractmethod
    def write(self, work: Callable[[Connection], Result]) -> Result:
        """Do some work in a transaction, and return once that is durable."""

    @abstractmethod
    def hold(self) -> AbstractContextManager[tuple[Connection, Commit]]:
        """A connection on which FOR UPDATE keeps other servers off a row, and the `write` that ends that."""

    @abstractmethod
    def upgrade(self, create: bool) -> None:
        """Migrate the tables, or with `create` make them if there are none."""

    def has_room(self, nbytes: int) -> bool:
        """Whether this much more can be stored, as far as one can tell without trying."""
        return True

    def room_to_delete(self) -> int:
        """How many bytes of rows the next `erase` should take on."""
        return BATCH_BYTES

    def erase(self, work: Work, nbytes: int) -> None:
        """A `write` that deletes about `nbytes` of rows."""
        self.write(work)

    def shrink(self) -> bool:
        """Give a batch of unused space back to the disk. False if there is none that can be."""
        return False

    def scrub(self) -> bool:
        """Clear deleted rows out of the files, if the database leaves that to us. False if it has to wait."""
        return True

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def reported() -> Iterator[None]:
    """Turns a driver's failure into `Unavailable`."""
    try:
        yield
    except (exc.DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        if (
            getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL"
            or getattr(cause, "sqlstate", "") == "53100"
        ):
            raise DiskFull from error
        raise Unavailable("the database failed: " + str(cause).partition("\n")[0]) from error
    except exc.TimeoutError as error:
        raise Unavailable("every connection to the database is busy") from error
