"""The HTTP headers that the clients and the sources have in common."""

import time
from email.utils import mktime_tz, parsedate_tz

from harvest.errors import InvalidInput
from harvest.wire.base import MAX_SECONDS

USER_AGENT = "graph-harvest/1"


def bearer(secret: str | None, what: str) -> dict[str, str]:
    """The header that carries a secret, if there is one. Checked here, as httpx would quote a bad one."""
    secret = (secret or "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise InvalidInput(f"{what} may hold printable ASCII characters only")
    return {"Authorization": f"Bearer {secret}"} if secret else {}


def retry_after(value: str | None) -> float | None:
    """The seconds that a `Retry-After` value asks for, be it a number or a date."""
    try:
        date = parsedate_tz(value or "")
        seconds = mktime_tz(date) - time.time() if date else float(value or "")
    except (ValueError, OverflowError):
        return None
    return min(seconds, MAX_SECONDS) if seconds > 0 else 0.0
