"""A session as one file: a header line and then its events, as gzipped JSON Lines."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Literal

import zstandard
from pydantic import BaseModel

FORMAT = 1
BLOCK = 2**20


class Header(BaseModel):
    archive: Literal["graph-harvest"]
    format: int
    events: int = 0


def pack(payloads: Iterable[bytes], count: int) -> Iterator[bytes]:
    header = Header(archive="graph-harvest", format=FORMAT, events=count)
    packer = zlib.compressobj(level=3, wbits=16 + zlib.MAX_WBITS)
    yield packer.compress(header.model_dump_json().encode() + b"\n")
    yield from filter(None, (packer.compress(payload + b"\n") for payload in payloads))
    yield packer.flush()


class MemoryLog:
    """The events of a session that has no journal, compressed, so that it can be archived all the same."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._tail = bytearray()

    def append(self, payload: bytes) -> None:
        self._tail += payload + b"\n"
        if len(self._tail) > BLOCK:
            self._blocks.append(zstandard.compress(self._tail, 1))
            self._tail = bytearray()

    def __iter__(self) -> Iterator[bytes]:
        for block in self._blocks:
            yield from zstandard.decompress(block).splitlines()
        yield from bytes(self._tail).splitlines()
