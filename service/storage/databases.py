"""All that differs between SQLite and PostgreSQL: connections, locks and the clock."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import filelock
import platformdirs
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from harvest.errors import HarvestError, InvalidInput
from service.storage.migrations import migrate

Result = TypeVar("Result")
Work = Callable[[Connection], Any]
Commit = Callable[[Work], Any]

CONNECTIONS = 16
SPARE = 4
"""Connections for listings, archives and the readiness check, beside one for each session at work."""


class DatabaseInUse(HarvestError):
    """Another process serves this SQLite file, at `url`."""

    def __init__(self, path: Path, url: str) -> None:
        super().__init__(f"{path} is in use by the server at {url}: stop it, or choose another --database")
        self.url = url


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
    def upgrade(self) -> None:
        """Create or migrate the tables."""

    def scrub(self) -> None:
        """Clear deleted rows out of the files, where the database does not see to that itself."""

    def close(self) -> None:
        self.engine.dispose()


class SQLite(Database):
    """One process owns the file. It needs no row locks, so a slow session never holds up the others."""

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
        self._address.write_text(owner)
        self.engine = self._connect(path, CONNECTIONS + SPARE, "query_only = ON")
        # Older SQLite releases can lose commits when several connections write and checkpoint.
        self._writer = self._connect(
            path, 1, "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"
        )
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

    def upgrade(self) -> None:
        with self._writer.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver begins none for CREATE TABLE.
            migrate(connection)

    def scrub(self) -> None:
        with self._writer.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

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

    @staticmethod
    def _connect(path: Path, connections: int, *pragmas: str) -> Engine:
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            pool_size=connections,
            max_overflow=0,
            hide_parameters=True,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: Any, _record: object) -> None:
            for pragma in pragmas:
                connection.execute(f"PRAGMA {pragma}")

        return engine


class PostgreSQL(Database):
    clock = "extract(epoch FROM clock_timestamp())::float8"

    # The last two take its row locks from a frozen replica. The URL's own options come later, and win.
    OPTIONS = (
        "-c synchronous_commit=on -c lock_timeout=5s "
        "-c idle_in_transaction_session_timeout=20s -c tcp_user_timeout=20s"
    )
    MIGRATION_LOCK = int.from_bytes(b"harvest")

    def __init__(self, url: URL) -> None:
        if not find_spec("psycopg"):
            raise HarvestError("PostgreSQL needs its driver: pip install 'graph-harvest[postgres]'")
        options = " ".join([self.OPTIONS, *url.normalized_query.get("options", ())])
        patience = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "20000"}
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**patience, **url.query, "options": options}),
            isolation_level="READ COMMITTED",
            pool_size=CONNECTIONS,
            max_overflow=SPARE,
            pool_timeout=5,
            pool_pre_ping=True,
            pool_use_lifo=True,
            hide_parameters=True,
            insertmanyvalues_page_size=16,  # Keeps a statement of large events under the limit of 1 GiB.
        )
        # Otherwise psycopg sends rows in a pipeline. A replica that froze there would never count as idle,
        # and would keep its lock for good.
        self.engine.dialect.use_insertmanyvalues_wo_returning = True

    def write(self, work: Callable[[Connection], Result]) -> Result:
        with self.engine.begin() as connection:
            return work(connection)

    @contextmanager
    def hold(self) -> Iterator[tuple[Connection, Commit]]:
        def commit(work: Work) -> None:
            work(connection)
            connection.commit()

        with self.engine.connect() as connection:
            yield connection, commit

    def upgrade(self) -> None:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({self.MIGRATION_LOCK})")
            migrate(connection)


def connect(url: str | None, owner: str) -> Database:
    """The database at a URL; by default a file in the user's data folder. `owner` is this server's URL."""
    if not url:
        return SQLite(platformdirs.user_data_path("graph-harvest") / "harvest.db", owner)
    refusal = InvalidInput("the database must be given as sqlite:///FILE or postgresql://USER@HOST/NAME")
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise refusal from None
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return PostgreSQL(parsed)
    if parsed.get_backend_name() == "sqlite" and parsed.database and parsed.database != ":memory:":
        return SQLite(Path(parsed.database).expanduser().resolve(), owner)
    raise refusal
