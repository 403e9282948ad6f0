"""Zstandard, with a checksum in every frame."""

import threading

import zstandard

from service.errors import CannotOpen


class _Contexts(threading.local):
    """Making one takes longer than a short text does, and threads cannot share it."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def compress(content: bytes) -> bytes:
    return _contexts.compressor.compress(content)


def decompress(frame: bytes) -> bytes:
    try:
        return _contexts.decompressor.decompress(frame)
    except (zstandard.ZstdError, MemoryError):  # A damaged header can claim any size.
        raise CannotOpen("the session's rows in the database are damaged: restore a backup") from None
