"""The ways in which the service, rather than a session, turns a call down."""

from harvest.errors import HarvestError, NotFound


class Unavailable(HarvestError):
    """The database failed or is out of reach. A write is then either wholly stored or not at all."""


class DiskFull(Unavailable):
    def __init__(self) -> None:
        super().__init__("the database's disk is full: make room there, or delete a session")


class ServerStopping(Unavailable):
    def __init__(self) -> None:
        super().__init__("the server is stopping: repeat the call with the same Idempotency-Key")


class Busy(HarvestError):
    """Too many calls are waiting for one session."""


class SessionFull(HarvestError):
    """The session has reached its size limit."""


class CannotOpen(HarvestError):
    """What is stored comes from a later release, is damaged, or names a learner that is not installed."""


class NoSuchSession(NotFound):
    def __init__(self) -> None:
        super().__init__("there is no session with this id: GET /v1/sessions lists them")
