"""Writing a file so that a failure loses nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

Destination = str | os.PathLike[str] | BinaryIO


@contextmanager
def opened(file: Destination) -> Iterator[BinaryIO]:
    """Where to write. An earlier file at a path is replaced only by a complete one."""
    if not isinstance(file, str | os.PathLike):
        yield file
    elif Path(file).exists() and not Path(file).is_file():
        with Path(file).open("wb") as device:
            yield device
    else:
        path = Path(file).resolve()
        partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
        try:
            with partial.open("xb") as written:
                yield written
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
