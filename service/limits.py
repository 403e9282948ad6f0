"""How much one server takes on."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from harvest.errors import InvalidInput

MIB = 2**20

MAX_BODY = 32 * MIB
MAX_BODY_VALUES = 3_000_000
"""A parsed JSON value can take fifty times its bytes, so the body's size alone does not bound memory."""
MAX_FIELDS = 100_000
MAX_ARCHIVE = 4096 * MIB
MAX_QUEUE = 256
"""The calls that may wait for one session."""
MAX_REQUESTS = 1024
MAX_TRANSFERS = 16
"""The exports and imports under way. Each holds a view of much of a session."""
MAX_BUFFERED = 8 * MAX_BODY
"""The bytes of all the bodies that are being received or served."""


@dataclass(frozen=True)
class Limits:
    cache_mib: int = 2048
    session_mib: int = 2048
    idle_seconds: float = 900
    encoders: tuple[str, ...] = ()
    """Those that sessions may use besides the default. A caller must not choose what is downloaded."""

    @classmethod
    def from_environment(cls, *encoders: str) -> Self:
        """For a server inside another command, which has none of the options of `harvest serve`."""
        return cls(
            int(_setting("HARVEST_CACHE_MIB", cls.cache_mib)),
            int(_setting("HARVEST_SESSION_MIB", cls.session_mib)),
            _setting("HARVEST_IDLE_SECONDS", cls.idle_seconds),
            (*os.environ.get("HARVEST_ENCODERS", "").split(), *encoders),
        )

    @property
    def cache_bytes(self) -> int:
        return self.cache_mib * MIB

    @property
    def session_bytes(self) -> int:
        return self.session_mib * MIB


def _setting(name: str, default: float) -> float:
    with suppress(ValueError):
        if 1 <= (value := float(os.environ.get(name) or default)) < math.inf:
            return value
    raise InvalidInput(f"{name} must be a number, 1 or more")
