"""A SQLite file, owned by one process."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
from sqlalchemy import URL, Connection, Engine, create_engine, event

from harvest.errors import HarvestError
from service.errors import DiskFull
from service.storage.databases.base import BATCH_BYTES, CONNECTIONS, SPARE, Commit, Database, Result, Work
from service.storage.databases.disk import Disk
from service.storage.migrations import migrate

PAGE = 4096
WRITING = (
    "auto_vacuum = INCREMENTAL",  # A new file takes this only before its first write.
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS a plain fsync leaves the data in the drive's cache.
    "foreign_keys = ON",
    "secure_delete = ON",
    f"wal_autocheckpoint = {BATCH_BYTES // PAGE}",  # The reserve must be able to take in the log.
    f"journal_size_limit = {2 * BATCH_BYTES}",
)


class DatabaseInUse(HarvestError):
    """Another process serves this SQLite file, at `url`."""

    def __init__(self, path: Path, url: str) -> None:
        super().__init__(f"{path} is in use by the server at {url}: stop it, or choose another --database")
        self.url = url


class SQLite(Database):
    """It needs no row locks, so a slow session never holds up the others."""

    clock = "(julianday('now') - 2440587.5) * 86400"

    def __init__(self, path: Path, owner: str) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        self._ownership = filelock.FileLock(f"{path}-lock", thread_local=False)
        self._address = Path(f"{path}-server")
        try:
            self._ownership.acquire(blocking=False)
        except filelock.Timeout:
            raise DatabaseInUse(path, self._address.read_text()) from None
        self._disk = Disk(path)
        self._disk.release_reserve()
        self._address.write_text(owner)
        self.engine = _connect(path, CONNECTIONS + SPARE, "query_only = ON")
        # Older SQLite releases can lose commits when several connections write and checkpoint.
        self._writer = _connect(path, 1, *WRITING)
        self._may_rewrite = True
        self._turn, self._writing = threading.Condition(), False
        self._waiting: list[tuple[Work, Future[Any]]] = []

    def write(self, work: Callable[[Connection], Result]) -> Result:
        done: Future[Result] = Future()
        with self._turn:
            self._waiting.append((work, done))
            self._turn.wait_for(lambda: done.done() or not self._writing)
            if done.done():
                return done.result()
            # All the writes that arrived during the previous sync share the next one.
            group, self._waiting, self._writing = self._waiting, [], True
        try:
            self._commit(group)
        finally:
            with self._turn:
                self._writing = False
                self._turn.notify_all()
        return done.result()

    @contextmanager
    def hold(self) -> Iterator[tuple[Connection, Commit]]:
        with self.read() as connection:
            yield connection, self.write

    def upgrade(self, create: bool) -> None:
        with self._writer.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver begins none for CREATE TABLE.
            migrate(connection, create)
        self.scrub()

    def has_room(self, nbytes: int) -> bool:
        if self._disk.fits(nbytes):
            return True
        self._empty_log()
        return self._disk.fits(nbytes, reusable=PAGE * self._pragma("freelist_count"))

    def room_to_delete(self) -> int:
        if not self._disk.fits(4 * BATCH_BYTES):
            self._disk.release_reserve()
            if not self._empty_log():
                raise DiskFull
        return min(BATCH_BYTES, self._disk.free() // 4)

    def erase(self, work: Work, nbytes: int) -> None:
        # Overwriting a row takes as much room in the log. Without that, it goes when the file shrinks.
        overwrite = "ON" if 2 * nbytes < self._disk.free() else "FAST"
        self._pragma(f"secure_delete = {overwrite}")
        try:
            self.write(work)
        finally:
            self._pragma("secure_delete = ON")

    def shrink(self) -> bool:
        if not (self._pragma("auto_vacuum") and self._pragma("freelist_count")):
            return False
        self.write(lambda _: None)  # Lets the waiting writers go first.
        self._run(f"PRAGMA incremental_vacuum({1 + self.room_to_delete() // PAGE})")
        return True

    def scrub(self) -> bool:
        if self._may_rewrite and not self._pragma("auto_vacuum"):
            self._rewrite()
        emptied = self._empty_log()
        self._disk.keep_reserve()
        return emptied

    def close(self) -> None:
        super().close()
        self._writer.dispose()
        self._address.unlink(missing_ok=True)
        self._ownership.release()

    def _commit(self, group: list[tuple[Work, Future[Any]]]) -> None:
        try:
            with self._writer.begin() as connection:
                results = [work(connection) for work, _ in group]
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for (_, done), result in zip(group, results, strict=True):
                done.set_result(result)

    def _rewrite(self) -> None:
        """A file of revision 1 can shrink only once it has been rewritten. A failure leaves it as it was."""
        used = PAGE * (self._pragma("page_count") - self._pragma("freelist_count"))
        if self._empty_log() and self._disk.fits(used, reusable=used):
            self._may_rewrite = False
            with suppress(sqlite3.OperationalError):
                self._pragma("auto_vacuum = INCREMENTAL")
                self._run("VACUUM")

    def _empty_log(self) -> bool:
        """Copy the write-ahead log into the file. A reader or a full disk can prevent it."""
        self._pragma("busy_timeout = 20")  # Every writer waits meanwhile.
        try:
            return not self._pragma("wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:
            return False
        finally:
            self._pragma("busy_timeout = 5000")

    def _pragma(self, pragma: str) -> int:
        with closing(self._writer.raw_connection()) as connection:
            rows = connection.execute(f"PRAGMA {pragma}").fetchall()
        return rows[0][0] if rows else 0

    def _run(self, statement: str) -> None:
        # `execute` would stop `incremental_vacuum` after its first page.
        with closing(self._writer.raw_connection()) as connection:
            connection.executescript(statement)


def back_up(path: Path, file: Path) -> None:
    # SQLite's backup API starts again at every commit, and so never ends on a busy server.
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("SELECT 1 FROM sessions LIMIT 1").fetchall()
        connection.execute("VACUUM INTO ?", [str(file)])


def _connect(path: Path, connections: int, *pragmas: str) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)), pool_size=connections, max_overflow=0, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    return engine
