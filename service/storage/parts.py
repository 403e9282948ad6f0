"""The rows of a session's snapshot. Each part is named by its digest, so one that is unchanged stays put."""

from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import Connection, delete, insert, select

from service.errors import DiskFull, NoSuchSession
from service.storage.compression import compress, decompress
from service.storage.databases.base import BATCH_BYTES, Database, reported
from service.storage.deletion import delete_rows
from service.storage.payloads import PAGE_ROWS
from service.storage.schema import sessions, snapshot_parts

MANIFEST = b"manifest"
"""The name of the row that lists the others."""
ROOM_FOR_LOGS = 8 * BATCH_BYTES
"""A snapshot is only a cache, and must not take the last of a disk."""

_name, _content = snapshot_parts.c.digest, snapshot_parts.c.content


class Parts:
    def __init__(self, database: Database, serial: int) -> None:
        self._database, self._serial = database, serial
        self._ours = snapshot_parts.c.session == serial

    def names(self) -> set[bytes]:
        with reported(), self._database.read() as connection:
            return set(connection.scalars(select(_name).where(self._ours)))

    def read(self, name: bytes) -> bytes | None:
        with reported(), self._database.read() as connection:
            content = connection.scalar(select(_content).where(self._ours, _name == name))
        return None if content is None else decompress(content)

    def add(self, parts: Iterable[tuple[bytes, bytes]]) -> Iterator[None]:
        """Store named parts, in place of any of the same names. Each step takes one part."""
        batch: dict[bytes, bytes] = {}
        for name, content in parts:
            batch[name] = compress(content)
            if sum(map(len, batch.values())) >= BATCH_BYTES // 2:
                self._store(batch)
                batch = {}
            yield
        if batch:
            self._store(batch)

    def remove(self, names: Collection[bytes]) -> Iterator[None]:
        listed = list(names)
        for start in range(0, len(listed), PAGE_ROWS):
            named = _name.in_(listed[start : start + PAGE_ROWS])
            yield from delete_rows(self._database, _content, self._ours, named)

    def _store(self, batch: dict[bytes, bytes]) -> None:
        rows = [{"session": self._serial, "digest": name, "content": batch[name]} for name in batch]
        is_there = select(1).where(sessions.c.serial == self._serial, sessions.c.hidden_until.is_(None))

        def work(connection: Connection) -> bool:
            if not connection.scalar(is_there):
                return False
            connection.execute(delete(snapshot_parts).where(self._ours, _name.in_(batch)))
            connection.execute(insert(snapshot_parts), rows)
            return True

        with reported():
            if not self._database.has_room(ROOM_FOR_LOGS):
                raise DiskFull
            if not self._database.write(work):
                raise NoSuchSession
