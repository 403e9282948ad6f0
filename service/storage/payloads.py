"""Events as rows: compressed, with each long text stored once for its session.

A `text` or `attributes` field is cut out of the event's JSON and replaced by its number in the table `texts`,
between two NULs, which JSON never holds. Reading puts back the very same bytes.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, Connection, Integer, Select, bindparam, func, insert, select

from service.errors import Unavailable
from service.storage.compression import compress, decompress
from service.storage.databases.base import BATCH_BYTES
from service.storage.databases.statements import Statement
from service.storage.schema import events, texts

SHARED_BYTES = 100
"""A shorter field takes less room in place than a row of its own would."""
COMPRESSED_BYTES = 400
PAGE_ROWS = 1024

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_FIELD = re.compile(rb'("(?:text":%b|attributes":\{(?:[^"{}]++|%b)*+\}))' % (_STRING, _STRING))
_PLAIN = re.compile(rb"\s*\{")
"""Release 1 stored an imported event as it came, with any white space before it."""

_SERIAL = bindparam("serial", type_=Integer)
_KEYS: BindParameter[Any] = bindparam("keys", expanding=True)
_RANGE = events.c.session == _SERIAL, events.c.number.between(bindparam("first"), bindparam("last"))
_SIZES = select(func.length(events.c.payload)).where(*_RANGE).order_by(events.c.number)
_EVENTS = select(events.c.payload).where(*_RANGE).order_by(events.c.number)
_NUMBERS = select(texts.c.digest, texts.c.number).where(texts.c.session == _SERIAL, texts.c.digest.in_(_KEYS))
_TEXTS = select(texts.c.number, texts.c.content).where(texts.c.session == _SERIAL, texts.c.number.in_(_KEYS))
_LAST_TEXT = select(func.max(texts.c.number)).where(texts.c.session == _SERIAL)
_ADD_EVENTS, _ADD_TEXTS = Statement(insert(events)), Statement(insert(texts))


class Rows(NamedTuple):
    """Events that are ready to be stored, with the texts that they are the first to hold."""

    events: list[bytes]
    texts: list[dict[str, Any]]

    def insert(self, connection: Connection, serial: int, first: int) -> None:
        _ADD_TEXTS.run(connection, [{"session": serial, **text} for text in self.texts])
        numbered = enumerate(self.events, first)
        _ADD_EVENTS.run(connection, [{"session": serial, "number": n, "payload": p} for n, p in numbered])


def pack(connection: Connection, serial: int, payloads: Sequence[bytes]) -> Rows:
    """The rows for a session's next events. Nothing else may add to it until they are inserted."""
    pieces = [_FIELD.split(payload) for payload in payloads]
    fields = {field: _digest(field) for each in pieces for field in each[1::2] if len(field) >= SHARED_BYTES}
    numbers = dict(_look_up(connection, _NUMBERS, serial, list(fields.values())))
    rows = Rows([], [])
    if new := [(field, digest) for field, digest in fields.items() if digest not in numbers]:
        last = connection.scalar(_LAST_TEXT, {"serial": serial}) or 0
        for number, (field, digest) in enumerate(new, last + 1):
            numbers[digest] = number
            rows.texts.append({"number": number, "digest": digest, "content": compress(field)})
    for each in pieces:
        each[1::2] = [
            b"\0%d\0" % numbers[fields[field]] if field in fields else field for field in each[1::2]
        ]
        payload = b"".join(each)
        rows.events.append(compress(payload) if len(payload) >= COMPRESSED_BYTES else payload)
    return rows


def read_page(connection: Connection, serial: int, first: int, last: int) -> list[bytes]:
    """Stored events from number `first` on: at least one, and as many more as make a batch."""
    span = {"serial": serial, "first": first, "last": min(last, first + PAGE_ROWS - 1)}
    if span["last"] > first:
        span["last"] = first + fitting(connection.scalars(_SIZES, span).all(), BATCH_BYTES) - 1
    page = list(connection.scalars(_EVENTS, span))
    if not page or len(page) <= span["last"] - first:
        raise _missing()
    return page


def split(stored: bytes) -> list[bytes]:
    """A stored event's JSON in pieces. Every second one is a text's number."""
    return (stored if _PLAIN.match(stored) else decompress(stored)).split(b"\0")


def join(connection: Connection, serial: int, pieces: list[bytes]) -> bytes:
    """The event that `split` gave these pieces of."""
    numbers = list(map(int, pieces[1::2]))
    wanted = list(set(numbers))
    fields = {number: decompress(content) for number, content in _look_up(connection, _TEXTS, serial, wanted)}
    if len(fields) < len(wanted):
        raise _missing()
    pieces[1::2] = map(fields.__getitem__, numbers)
    return b"".join(pieces)


def fitting(sizes: Sequence[int], room: int) -> int:
    """How many of the first rows fit in `room` bytes. The very first always does."""
    for count, size in enumerate(sizes):
        if (room := room - size) < 0:
            return max(count, 1)
    return len(sizes)


def _digest(field: bytes) -> bytes:
    return hashlib.sha256(field).digest()[:16]


def _look_up(connection: Connection, query: Select[Any, Any], serial: int, keys: list[Any]) -> Iterator[Any]:
    for start in range(0, len(keys), PAGE_ROWS):
        yield from connection.execute(
            query, {"serial": serial, "keys": keys[start : start + PAGE_ROWS]}
        ).all()


def _missing() -> Unavailable:
    return Unavailable("part of the session's log is missing: it was deleted, or the database is damaged")
