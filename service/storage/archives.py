"""A session as one file: a header line and then its events, as gzipped JSON Lines."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Literal

from pydantic import BaseModel, ValidationError

from harvest.errors import InvalidInput

FORMAT = 1
MAX_LINE = 128 * 2**20
"""An event holds at most one request's body, which can grow a few times when it is written out again."""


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


def unpack(file: IO[bytes]) -> Iterator[bytes]:
    """The events. Only when they have all been read is the archive known to be sound."""
    file.seek(0)
    try:
        with gzip.open(file) as lines:
            header, count = Header.model_validate_json(lines.readline(4096)), 0
            if header.format > FORMAT:
                raise InvalidInput("the archive was written by a newer graph-harvest: upgrade this server")
            for count, line in enumerate(iter(partial(lines.readline, MAX_LINE), b""), 1):
                if not line.endswith(b"\n"):
                    raise InvalidInput(f"the archive is damaged: event {count} is cut short or too long")
                yield line[:-1]
    except ValidationError:
        raise InvalidInput("the body is not an archive: send what export?format=archive gave") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInput(
            "the body is not an archive, or is damaged or cut short: export it again"
        ) from None
    if count != header.events:
        raise InvalidInput(f"the archive is damaged: it has {count} of its {header.events} events")


def verify(file: IO[bytes]) -> None:
    """Find damage quickly, before a long replay."""
    for _ in unpack(file):
        pass
