"""A PostgreSQL database, which any number of servers share, directly or through PgBouncer."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, urlencode

from sqlalchemy import URL, Connection, create_engine, func, select

from harvest.errors import HarvestError
from service.storage.databases.base import CONNECTIONS, SPARE, Commit, Database, Result, Work
from service.storage.migrations import migrate

SETTINGS = {
    "synchronous_commit": "on",
    "lock_timeout": "5s",
    # These two take its row locks from a frozen replica.
    "idle_in_transaction_session_timeout": "20s",
    "tcp_user_timeout": "20s",
}
OPTION = re.compile(r"(?:^|\s)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)")
MIGRATION_LOCK = int.from_bytes(b"harvest")


class PostgreSQL(Database):
    clock = "extract(epoch FROM clock_timestamp())::float8"

    def __init__(self, url: URL) -> None:
        if not find_spec("psycopg"):
            raise HarvestError("PostgreSQL needs its driver: pip install 'graph-harvest[postgres]'")
        settings, url = _take_settings(url)
        # Each transaction makes its own settings: a pooler refuses or drops those of a connection.
        self._configure = select(*(func.set_config(name, value, True) for name, value in settings.items()))
        patience = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "20000"}
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**patience, **url.query}),
            connect_args={"prepare_threshold": None},  # A pooler may run the next transaction elsewhere.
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

    def read(self) -> Connection:
        return self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    def write(self, work: Callable[[Connection], Result]) -> Result:
        with self.engine.begin() as connection:
            connection.execute(self._configure)
            return work(connection)

    @contextmanager
    def hold(self) -> Iterator[tuple[Connection, Commit]]:
        def commit(work: Work) -> None:
            work(connection)
            connection.commit()

        with self.engine.connect() as connection:
            connection.execute(self._configure)
            yield connection, commit

    def upgrade(self, create: bool) -> None:
        def work(connection: Connection) -> None:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            migrate(connection, create)

        self.write(work)


def back_up(url: URL, file: Path) -> None:
    if not (program := shutil.which("pg_dump")):
        raise HarvestError("a backup of PostgreSQL needs pg_dump: install PostgreSQL's client programs")
    query = dict(_take_settings(url)[1].query)
    # Every user of a machine can read a command line, so the password goes in the environment.
    password = str(query.pop("password", url.password or ""))
    address = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    done = subprocess.run(
        [
            program,
            "--format=custom",
            f"--file={file}",
            f"{address}?{urlencode(query, True, quote_via=quote)}",
        ],
        env={**os.environ, "PGPASSWORD": password} if password else None,
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        raise HarvestError(done.stderr.strip())


def _take_settings(url: URL) -> tuple[dict[str, str], URL]:
    """`SETTINGS` as the URL's `options` override them, and the URL without those."""
    settings = dict(SETTINGS)

    def take(option: re.Match[str]) -> str:
        name = option[1].replace("-", "_").lower()
        if name not in SETTINGS:
            return option[0]
        settings[name] = option[2].replace("\\", "")
        return ""

    others = OPTION.sub(take, " ".join(url.normalized_query.get("options", ()))).strip()
    url = url.difference_update_query(["options"])
    return settings, url.update_query_dict({"options": others} if others else {})
