"""Reading an archive within a server's limits."""

import gzip
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO

from pydantic import ValidationError
from pydantic_core import to_json

from harvest.errors import InvalidInput
from harvest.formats.archives import FORMAT, Header
from service import bounds
from service.limits import MAX_BODY, MAX_BODY_VALUES, MIB

MAX_LINE = 5 * MAX_BODY // 2
"""An event holds at most one request's body, which can grow when it is written out again: 1e15 does."""
MAX_VALUES = MAX_BODY_VALUES + 100_000
"""It also spells out the defaults that the body left out."""


def unpack(file: IO[bytes]) -> Iterator[bytes]:
    """The events, without any padding. Only when they have all been read is the archive known to be sound."""
    for number, line in enumerate(lines(file), 1):
        try:
            yield to_json(bounds.parse(line, MAX_VALUES))
        except bounds.TooLarge as cause:
            raise InvalidInput(f"the archive is damaged: event {number} {cause}") from None


def lines(file: IO[bytes]) -> Iterator[bytes]:
    """The events as they are written. Reading them finds most damage quickly, before a long replay."""
    file.seek(0)
    try:
        with gzip.open(file) as opened:
            header, count = Header.model_validate_json(opened.readline(4096)), 0
            if header.format > FORMAT:
                raise InvalidInput("the archive was written by a newer graph-harvest: upgrade this server")
            for count, line in enumerate(iter(partial(opened.readline, MAX_LINE), b""), 1):
                if not line.endswith(b"\n"):
                    cause = f"is over {MAX_LINE // MIB} MiB" if len(line) == MAX_LINE else "is cut short"
                    raise InvalidInput(f"the archive is damaged: event {count} {cause}")
                if count > header.events:
                    raise InvalidInput(f"the archive is damaged: it has more than its {header.events} events")
                yield line
    except ValidationError:
        raise InvalidInput("the body is not an archive: send what export?format=archive gave") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInput(
            "the body is not an archive, or is damaged or cut short: export it again"
        ) from None
    if count != header.events:
        raise InvalidInput(f"the archive is damaged: it has {count} of its {header.events} events")
