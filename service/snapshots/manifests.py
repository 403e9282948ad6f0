"""An image as stored parts, and a manifest that lists them.

Buffers are cut into parts of a fixed size. Most of a large session is arrays that only grow, so a snapshot
has to copy and write only the few parts that have changed since the one before.
"""

from collections.abc import Collection, Iterator

import numpy as np
from pydantic import BaseModel
from pydantic_core import from_json, to_json
from xxhash import xxh3_128_digest as digest

from service.limits import MIB
from service.snapshots.objects import Buffer, Image
from service.snapshots.sessions import ENGINE
from service.storage.parts import MANIFEST, Parts

PART_BYTES = MIB // 4
ZEROS = digest(bytes(PART_BYTES))
"""An array's spare room. It is neither stored nor touched, so it takes no memory either."""


class Contents(BaseModel):
    """One buffer."""

    nbytes: int
    parts: list[str]


class Manifest(BaseModel):
    engine: str
    buffers: list[Contents]
    """The image's, and last its structure as JSON."""


class Capture:
    """An image that no longer depends on its session: it has copies of the parts that are not yet stored."""

    def __init__(self, image: Image, stored: Collection[bytes]) -> None:
        self._structure, self._stored = image.structure, stored
        self._new: dict[bytes, bytes] = {}
        self._buffers = list(map(self._take, image.buffers))

    def write(self, parts: Parts) -> Iterator[None]:
        """The steps that store it. The snapshot before stays whole until this one is."""
        structure = np.frombuffer(to_json(self._structure, inf_nan_mode="constants"), np.uint8)
        manifest = Manifest(engine=ENGINE, buffers=[*self._buffers, self._take(structure)])
        del structure, self._structure
        yield from parts.add(self._new.popitem() for _ in range(len(self._new)))
        yield from parts.add([(MANIFEST, to_json(manifest))])
        used = {bytes.fromhex(name) for buffer in manifest.buffers for name in buffer.parts}
        yield from parts.remove(set(self._stored) - used - {MANIFEST})

    def _take(self, buffer: Buffer) -> Contents:
        names = []
        for piece in _pieces(buffer):
            name = digest(piece.data)
            if name != ZEROS and name not in self._stored:
                self._new[name] = piece.tobytes()
            names.append(name.hex())
        return Contents(nbytes=len(buffer), parts=names)


def write_ahead(buffers: list[Buffer], parts: Parts) -> Iterator[None]:
    """Store a session's arrays while it goes on changing them, so that its first capture copies little."""
    pieces = (piece.tobytes() for buffer in buffers for piece in _pieces(buffer))
    return parts.add((name, piece) for piece in pieces if (name := digest(piece)) != ZEROS)


def read(parts: Parts) -> Image | None:
    """None if there is no snapshot that this engine made."""
    listing = parts.read(MANIFEST)
    if listing is None or (manifest := Manifest.model_validate_json(listing)).engine != ENGINE:
        return None
    buffers = [np.zeros(contents.nbytes, np.uint8) for contents in manifest.buffers]
    for buffer, contents in zip(buffers, manifest.buffers, strict=True):
        for piece, name in zip(_pieces(buffer), map(bytes.fromhex, contents.parts), strict=True):
            if name != ZEROS:
                content = parts.read(name)
                if content is None and parts.read(MANIFEST) != listing:
                    return read(parts)  # Another replica has just replaced it.
                if content is None or digest(content) != name:
                    raise ValueError("a part is missing or has changed")
                piece.data[:] = content
    return Image(from_json(buffers.pop().tobytes()), buffers)


def _pieces(buffer: Buffer) -> Iterator[Buffer]:
    return (buffer[start : start + PART_BYTES] for start in range(0, len(buffer), PART_BYTES))
