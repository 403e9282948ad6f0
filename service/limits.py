"""How much one server takes on."""

from dataclasses import dataclass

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
"""The exports and imports under way. Each holds a copy of much of a session."""
MAX_BUFFERED = 8 * MAX_BODY
"""The bytes of all the bodies that are being received or served."""


@dataclass(frozen=True)
class Limits:
    cache_mib: int = 2048
    session_mib: int = 2048
    idle_seconds: float = 900

    @property
    def cache_bytes(self) -> int:
        return self.cache_mib * MIB

    @property
    def session_bytes(self) -> int:
        return self.session_mib * MIB
