"""The library's exceptions."""


class HarvestError(Exception):
    """The base of every error that this library raises on purpose."""


class InvalidInput(HarvestError, ValueError):
    """The input was refused whole, and nothing changed. The message names the place and the cause."""


class NotFound(HarvestError, LookupError):
    """There is no such session."""


class ServiceError(HarvestError):
    """The server refused a call, or stayed out of reach. `status` is its HTTP status, if it gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class SourceError(HarvestError):
    """Raised by a fetch function when no later fetch can work (a bad key, say). The crawl stops."""


class SourcePaused(HarvestError):
    """Raised by a fetch function when the whole source is unavailable. The crawl waits; no node fails."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds
