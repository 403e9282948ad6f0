"""The statements that every call runs. SQLAlchemy spends ten times as long on one as SQLite does."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Insert, Select, Update
from sqlalchemy.dialects import sqlite


class Statement:
    """It goes straight to SQLite's driver, so its values must need no conversion."""

    def __init__(self, statement: Select[*tuple[Any, ...]] | Insert | Update) -> None:
        self._statement = statement
        self._sqlite = str(statement.compile(dialect=sqlite.dialect(paramstyle="named")))

    def first(self, connection: Connection, **parameters: object) -> Sequence[Any] | None:
        if connection.dialect.name != "sqlite":
            return connection.execute(self._statement, parameters).first()
        rows: list[Sequence[Any]] = connection.connection.execute(self._sqlite, parameters).fetchall()
        return rows[0] if rows else None

    def run(self, connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        """Once for each row of parameters."""
        if rows and connection.dialect.name == "sqlite":
            connection.connection.executemany(self._sqlite, rows)
        elif rows:
            connection.execute(self._statement, rows)
