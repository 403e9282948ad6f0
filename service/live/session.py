"""One session in memory, kept in step with its log. Every method blocks, and they run one at a time."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from harvest.engine import events
from harvest.errors import HarvestError, InvalidInput, NotFound
from harvest.session import Session
from harvest.wire import Settings
from service import metrics
from service.errors import SessionFull, Unavailable, Unreadable
from service.storage import archives
from service.storage.store import Answer, Head, Log, Store

Result = TypeVar("Result")

LAST_DATE = 2**33
MAX_LAG = 256
"""The most events to catch up on while holding the lock. A longer replay is done without it."""
OVERHEAD = 2**16
"""The bytes that a session takes whatever it holds."""


class Key(NamedTuple):
    """An idempotency key, with a digest of the request that carried it."""

    text: str
    fingerprint: bytes

    def repeat(self, first: Answer) -> bytes:
        if first.fingerprint != self.fingerprint:
            raise InvalidInput("Idempotency-Key: it was used for a different request; give each its own key")
        return first.body


class Write(NamedTuple):
    change: Callable[[Session], BaseModel]
    key: Key | None


class LiveSession:
    def __init__(self, store: Store, session_id: str) -> None:
        self._store, self._id = store, session_id
        self._session: Session | None = None
        self._serial: int | None = None
        self._decided: list[bytes] = []
        self._clock_offset = 0.0

    @property
    def nbytes(self) -> int:
        return OVERHEAD + self._session.state.nbytes if self._session else 0

    def read(self, view: Callable[[Session], Result]) -> Result:
        with self._dropped_on_failure():
            session = self._refresh()
        return view(session)

    def write(self, writes: Sequence[Write]) -> list[bytes | Exception]:
        """Decide these calls in order and commit them together. Gives each one's answer, or its refusal."""
        try:
            with self._dropped_on_failure():
                return self._commit(writes)
        except HarvestError:
            raise
        except Exception as error:
            # One of them broke the session. Nothing was stored, so the rest can have a turn of their own.
            return [error] if len(writes) == 1 else [self.write([write])[0] for write in writes]

    def create(self, settings: Settings, key: Key | None) -> bytes:
        if first := self._first_answer(key):
            return first
        with self._dropped_on_failure():
            self._set_clock(self._store.now())
            session = Session(**dict(settings), id=self._id, clock=self._clock, journal=self._journal)
            return self._adopt(session, self._decided, key)

    def restore(self, archive: IO[bytes], max_bytes: int, key: Key | None) -> bytes:
        """Replay an archive to its end, and only then store it."""
        if first := self._first_answer(key):
            return first
        self._set_clock(self._store.now())
        archives.verify(archive)
        try:
            log = map(_plausible, archives.unpack(archive))
            session = self._replay([next(log)])
            session.catch_up(_while_below(log, session, max_bytes))
            session.info()
        except HarvestError:
            raise
        except Exception as error:
            raise InvalidInput("the archive's events are damaged, or from a newer graph-harvest") from error
        with self._dropped_on_failure():
            return self._adopt(session, archives.unpack(archive), key)

    def delete(self) -> None:
        self._session = None
        self._store.delete(self._id)

    def _commit(self, writes: Sequence[Write]) -> list[bytes | Exception]:
        while True:
            with self._store.locked(self._id) as log:
                if self._lag(log.head) <= MAX_LAG:
                    return self._decide(self._advance(log.head, log.events), log, writes)
            self._refresh()

    def _decide(self, session: Session, log: Log, writes: Sequence[Write]) -> list[bytes | Exception]:
        outcomes: list[bytes | Exception] = []
        given: dict[str, Answer] = {}
        for change, key in writes:
            try:
                if key and (first := given.get(key.text) or log.answer(key.text)):
                    outcomes.append(key.repeat(first))
                    continue
                body = to_json(change(session))
            except (InvalidInput, SessionFull) as refusal:
                outcomes.append(refusal)
                continue
            outcomes.append(body)
            if key:
                given[key.text] = Answer(*key, body)
        if self._decided or given:
            with metrics.COMMIT_SECONDS.time():
                log.append(self._decided, given.values(), session.info())
            metrics.EVENTS.inc(len(self._decided))
            self._decided = []
        return outcomes

    def _lag(self, head: Head) -> float:
        """How many events this copy lacks; infinitely many if it is no prefix of the log."""
        if self._session and self._serial == head.serial and self._session.version <= head.version:
            return head.version - self._session.version
        return math.inf

    def _refresh(self) -> Session:
        head = self._store.head(self._id)
        return self._advance(head, lambda after: self._store.events(head, after))

    def _advance(self, head: Head, payloads: Callable[[int], Iterable[bytes]]) -> Session:
        """Catch up on what other replicas have logged."""
        self._set_clock(head.now)
        try:
            if not self._session or self._lag(head) == math.inf:
                with metrics.LOAD_SECONDS.time():
                    self._session, self._serial = self._replay(map(events.decode, payloads(0))), head.serial
            elif self._session.version < head.version:
                self._session.catch_up(map(events.decode, payloads(self._session.version)))
        except ValidationError:
            raise Unreadable("the session's log is damaged, or from a newer graph-harvest: upgrade") from None
        except InvalidInput as error:  # The fault is not in the caller's request.
            raise Unreadable(f"this server cannot open the session: {error}") from None
        return self._session

    def _replay(self, log: Iterable[events.Event]) -> Session:
        return Session.replay(log, id=self._id, clock=self._clock, journal=self._journal)

    def _adopt(self, session: Session, payloads: Iterable[bytes], key: Key | None) -> bytes:
        info = session.info()
        body = to_json(info)
        self._serial = self._store.create(
            info, payloads, session.version, Answer(*key, body) if key else None
        )
        self._decided = []
        if self._serial is not None:
            self._session = session
            return body
        if first := self._first_answer(key):  # Another replica was quicker with the same key.
            return first
        raise Unavailable("a session was created and deleted while it was being created again")

    def _first_answer(self, key: Key | None) -> bytes | None:
        if key:
            with suppress(NotFound), self._store.locked(self._id) as log:
                if first := log.answer(key.text):
                    return key.repeat(first)
        return None

    @contextmanager
    def _dropped_on_failure(self) -> Iterator[None]:
        """Memory must never run ahead of the log. Only an outage before any decision leaves that certain."""
        try:
            yield
        except BaseException as error:
            if self._decided or not isinstance(error, Unavailable):
                self._session, self._decided = None, []
            raise

    def _journal(self, event: events.Event) -> None:
        self._decided.append(events.encode(event))

    def _set_clock(self, now: float) -> None:
        self._clock_offset = now - time.monotonic()

    def _clock(self) -> float:
        """The database's time, so that replicas agree on when a lease ends."""
        return time.monotonic() + self._clock_offset


def check_room(session: Session, max_bytes: int) -> None:
    if session.state.nbytes > max_bytes:
        raise SessionFull(
            f"the session has reached this server's size limit of {max_bytes // 2**20} MiB. It can still be "
            "read and exported; to let it grow, raise HARVEST_SESSION_MIB"
        )


def _plausible(payload: bytes) -> events.Event:
    event = events.decode(payload)
    if not 0 <= event.at < LAST_DATE:
        raise ValueError("the date is out of range")
    return event


def _while_below(log: Iterable[events.Event], session: Session, max_bytes: int) -> Iterator[events.Event]:
    for event in log:
        check_room(session, max_bytes)
        yield event
