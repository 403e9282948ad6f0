"""Texts and sets of attributes, each held once however often it is sent, under a number. Zero is none."""

import zlib
from collections.abc import Iterable

from pydantic_core import from_json, to_json

from harvest.arrays import Ints
from harvest.engine.strings import Strings
from harvest.wire import Attributes

LONG = 4096
"""A text of more bytes is compressed. Shorter ones are hints, which repeat too often to pay for that."""
EMPTY, PACKED, JSON = b"\xfd", b"\xfe", b"\xff"
"""First bytes that UTF-8 never has."""

Content = str | Attributes | None


class Texts:
    def __init__(self) -> None:
        self._strings = Strings()
        self._strings.add([b""])

    def __len__(self) -> int:
        return len(self._strings)

    def add(self, contents: Iterable[Content]) -> Ints:
        return self._strings.add(list(map(_encoded, contents)))

    def find(self, content: Content) -> int:
        """Its number, or -1."""
        return self._strings.find(_encoded(content))

    def text(self, number: int) -> str | None:
        if not number:
            return None
        held = self._strings[number]
        return (zlib.decompress(held[1:]) if held[:1] == PACKED else held.removeprefix(EMPTY)).decode()

    def attributes(self, number: int) -> Attributes | None:
        return from_json(self._strings[number][1:], cache_strings=False) if number else None

    @property
    def nbytes(self) -> int:
        return self._strings.nbytes


def _encoded(content: Content) -> bytes:
    if not isinstance(content, str):
        return JSON + to_json(content) if content else b""
    encoded = content.encode() or EMPTY
    return PACKED + zlib.compress(encoded, 1) if len(encoded) > LONG else encoded
