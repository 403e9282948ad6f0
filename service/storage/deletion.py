"""Deleting many rows a batch at a time, so that others can write meanwhile and a full disk is no obstacle."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Column, ColumnElement, delete, func, select, tuple_

from service.storage.databases.base import Database, reported
from service.storage.payloads import PAGE_ROWS, fitting
from service.storage.schema import answers, events, sessions, snapshot_parts, texts

ROW_BYTES = 4096
"""Deleting a row may rewrite a page of an index, however short the row is."""


def purge(database: Database, serial: int) -> Iterator[None]:
    """Delete a hidden session. Each step takes one batch."""
    for content in (snapshot_parts.c.content, answers.c.body, events.c.payload, texts.c.content):
        for _ in delete_rows(database, content, content.table.c.session == serial):
            yield
            yield from _shrink(database)
    with reported():
        statement = delete(sessions).where(sessions.c.serial == serial)
        database.erase(lambda connection: connection.execute(statement), 0)
    yield from _shrink(database)


def _shrink(database: Database) -> Iterator[None]:
    with reported():
        while database.shrink():
            yield


def delete_rows(database: Database, content: Column[bytes], *wanted: ColumnElement[bool]) -> Iterator[None]:
    """Delete the wanted rows of the table whose large column is `content`. Each step takes one batch."""
    key = content.table.primary_key.columns.values()
    # The latest rows lie at the end of a SQLite file, which can then shrink without moving them first.
    query = select(func.length(content), *key).where(*wanted).order_by(*(column.desc() for column in key))

    def delete_batch() -> bool:
        with reported():
            with database.read() as connection:
                rows: Any = connection.execute(query.limit(PAGE_ROWS)).all()
            if rows:
                sizes = [ROW_BYTES + row[0] for row in rows]
                count = fitting(sizes, database.room_to_delete())
                statement = delete(content.table).where(*wanted, tuple_(*key) >= tuple(rows[count - 1][1:]))
                database.erase(lambda connection: connection.execute(statement), sum(sizes[:count]))
        return bool(rows)

    while delete_batch():
        yield
