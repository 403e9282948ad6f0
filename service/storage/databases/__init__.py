"""All that differs between SQLite and PostgreSQL: connections, locks, the clock, disk space and backups."""

from pathlib import Path

import platformdirs
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from harvest.errors import InvalidInput
from service.storage.databases import postgresql, sqlite
from service.storage.databases.base import Database, reported


def connect(url: str | None, owner: str, create: bool = True) -> Database:
    """The database at a URL, migrated to this release. `owner` is this server's URL.

    Without a URL it is a file in the user's data folder. Without `create`, one that is named must exist.
    """
    create = create or not url
    place = _locate(url, must_exist=not create)
    database = sqlite.SQLite(place, owner) if isinstance(place, Path) else postgresql.PostgreSQL(place)
    try:
        with reported():
            database.upgrade(create)
    except BaseException:
        database.close()
        raise
    return database


def back_up(url: str | None, file: Path) -> None:
    """Write the database as of one moment into an empty file, while servers go on using it."""
    place = _locate(url, must_exist=True)
    with reported():
        if isinstance(place, Path):
            sqlite.back_up(place, file)
        else:
            postgresql.back_up(place, file)


def _locate(url: str | None, must_exist: bool) -> Path | URL:
    refusal = InvalidInput("the database must be given as sqlite:///FILE or postgresql://USER@HOST/NAME")
    path = platformdirs.user_data_path("graph-harvest") / "harvest.db"
    if url:
        try:
            parsed = make_url(url)
        except (ArgumentError, ValueError):
            raise refusal from None
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            return parsed
        if parsed.get_backend_name() != "sqlite" or not parsed.database or parsed.database == ":memory:":
            raise refusal
        path = Path(parsed.database).expanduser().resolve()
    if must_exist and not path.is_file():
        raise InvalidInput(f"there is no database at {path}: check --database")
    return path
