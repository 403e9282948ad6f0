"""One session in memory, kept in step with its log. Every method blocks, and they run one at a time."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from harvest.engine import events
from harvest.errors import HarvestError, InvalidInput, NotFound
from harvest.session import Session
from harvest.wire import Batch, Receipt, Settings
from service import metrics
from service.errors import CannotOpen, DiskFull, SessionFull, Unavailable
from service.live.pacing import Pacer, run_until
from service.snapshots.keeper import Keeper
from service.storage import archives
from service.storage.logs import Draft, Head, Listing, Log, StoredAnswer
from service.storage.parts import Parts
from service.storage.store import Store

Result = TypeVar("Result")

LAST_DATE = 2**33
MAX_LAG = 256
"""The most events to catch up on while holding the lock. A longer replay is done without it."""
OVERHEAD = 2**16
"""The bytes that a session takes whatever it holds."""
REMEMBERED_POLLS = 256


class Key(NamedTuple):
    """An idempotency key, with a digest of the request that carried it."""

    text: str
    fingerprint: bytes

    def repeat(self, first: StoredAnswer) -> bytes:
        if first.fingerprint != self.fingerprint:
            raise InvalidInput("Idempotency-Key: it was used for a different request; give each its own key")
        return first.body


class Write(NamedTuple):
    change: Callable[[Session], BaseModel]
    key: Key | None
    nbytes: int
    """The size of its request."""


class DatabaseClock:
    """The database's time, so that replicas agree on when a lease ends."""

    _offset = 0.0

    def __call__(self) -> float:
        return time.monotonic() + self._offset

    def set(self, now: float) -> None:
        self._offset = now - time.monotonic()


class LiveSession:
    def __init__(self, store: Store, pacer: Pacer, session_id: str) -> None:
        self._store, self._pacer, self._id = store, pacer, session_id
        self._session: Session | None = None
        self._decided: list[bytes] = []
        self._clock = DatabaseClock()
        self._journal = self._note  # One object for good, as a snapshot knows it by its identity.
        self._serial: int | None = None
        self._keeper = Keeper(self._clock, self._journal)
        self._empty_polls: dict[str, StoredAnswer] = {}
        """Their answers are not stored. At worst, a late repeat elsewhere takes leases that then run out."""

    @property
    def nbytes(self) -> int:
        return OVERHEAD + self._session.core.nbytes if self._session else 0

    def unsaved(self, idle: bool) -> float:
        """The seconds of work that a new snapshot would keep; zero while that is not worth its cost."""
        session = self._session  # The event loop asks this, while a call's thread may be dropping it.
        return self._keeper.unsaved if session and self._keeper.is_due(session, idle) else 0

    def capture(self) -> Iterable[None]:
        """The steps that write a snapshot of this moment. They need no turn of the session's."""
        if not self._session or self._serial is None:
            return ()
        with metrics.SNAPSHOT_SECONDS.time():
            return self._keeper.capture(self._session, Parts(self._store.database, self._serial))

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
            self._clock.set(self._store.now())
            session = Session(**dict(settings), id=self._id, clock=self._clock, journal=self._journal)
            with self._store.drafting() as draft:
                draft.add(self._decided.pop())
                return self._publish(session, draft, key)

    def restore(self, archive: IO[bytes], max_bytes: int, key: Key | None) -> bytes:
        """Replay an archive into a new session, which appears only once all of that has worked."""
        if first := self._first_answer(key):
            return first
        self._clock.set(self._store.now())
        with self._pacer.paced(archives.lines(archive)) as lines:
            deque(lines, 0)
        with self._store.drafting() as draft, self._pacer.paced(archives.unpack(archive)) as payloads:
            try:
                log = _stored(payloads, draft)
                with self._keeper.working():
                    session = self._replay([next(log)])
                    session.catch_up(_while_below(log, session, max_bytes))
                session.info()
            except HarvestError:
                raise
            except Exception as error:
                raise InvalidInput(
                    "the archive's events are damaged, or from a newer graph-harvest"
                ) from error
            return self._publish(session, draft, key)

    def delete(self) -> None:
        steps = self._store.delete(self._id)
        self._session = None
        with suppress(Unavailable):  # The session is gone all the same, and the store's `tidy` does the rest.
            run_until(steps, self._pacer.stopping)

    def _commit(self, writes: Sequence[Write]) -> list[bytes | Exception]:
        while True:
            with self._store.locked(self._id) as log:
                if self._lag(log.head) <= MAX_LAG:
                    return self._decide(self._advance(log.head, log.events), log, writes)
            self._refresh()

    def _decide(self, session: Session, log: Log, writes: Sequence[Write]) -> list[bytes | Exception]:
        outcomes: list[bytes | Exception] = []
        given: dict[str, StoredAnswer] = {}
        polls: dict[str, StoredAnswer] = {}
        for change, key, nbytes in writes:
            decided = len(self._decided)
            try:
                if key and (first := self._earlier_answer(key, log, given | polls)):
                    outcomes.append(key.repeat(first))
                    continue
                self._store.room.require(nbytes + sum(map(len, self._decided)))
                with self._keeper.working():
                    answer = change(session)
            except (InvalidInput, SessionFull, DiskFull) as refusal:
                outcomes.append(refusal)
                continue
            outcomes.append(body := to_json(answer))
            if key:
                is_empty = len(self._decided) == decided and _is_poll(answer)
                (polls if is_empty else given)[key.text] = StoredAnswer(*key, body)
        if self._decided or given:
            with metrics.COMMIT_SECONDS.time():
                log.append(self._decided, given.values(), _listing(session))
            metrics.EVENTS.inc(len(self._decided))
            self._decided = []
        self._empty_polls |= polls  # Only now: they may speak of what the others decided.
        while len(self._empty_polls) > REMEMBERED_POLLS:
            del self._empty_polls[next(iter(self._empty_polls))]
        return outcomes

    def _earlier_answer(self, key: Key, log: Log, pending: dict[str, StoredAnswer]) -> StoredAnswer | None:
        return pending.get(key.text) or log.answer(key.text) or self._empty_polls.get(key.text)

    def _lag(self, head: Head) -> float:
        """How many events the session in memory lacks; infinitely many if it is of another log."""
        if self._session and self._serial == head.serial and self._session.core.version <= head.version:
            return head.version - self._session.core.version
        return math.inf

    def _refresh(self) -> Session:
        head = self._store.head(self._id)
        if self._lag(head) < math.inf:
            return self._catch_up(head)
        self._session, self._empty_polls = None, {}
        with metrics.LOAD_SECONDS.time():
            self._session, self._serial = (
                self._keeper.read(Parts(self._store.database, head.serial)),
                head.serial,
            )
            return self._catch_up(
                self._store.head(self._id)
            )  # The snapshot may be newer than the first head.

    def _catch_up(self, head: Head) -> Session:
        with ExitStack() as turns:
            return self._advance(
                head, lambda after: turns.enter_context(self._pacer.paced(self._store.events(head, after)))
            )

    def _advance(self, head: Head, payloads: Callable[[int], Iterable[bytes]]) -> Session:
        """Take in the events that the session in memory lacks."""
        self._clock.set(head.now)
        lag = self._lag(head)
        if self._session and not lag:
            return self._session
        session, self._session = self._session, None  # Until it is known to have taken them all in.
        try:
            with self._keeper.working():
                if session and lag < math.inf:
                    session.catch_up(map(events.decode, payloads(session.core.version)))
                else:
                    session = self._replay(map(events.decode, payloads(0)))
        except ValidationError:
            raise CannotOpen("the session's log is damaged, or from a newer graph-harvest: upgrade") from None
        except InvalidInput as error:  # The fault is not in the caller's request.
            raise CannotOpen(f"this server cannot open the session: {error}") from None
        self._session, self._serial = session, head.serial
        return session

    def _replay(self, log: Iterable[events.Event]) -> Session:
        return Session.replay(log, id=self._id, clock=self._clock, journal=self._journal)

    def _publish(self, session: Session, draft: Draft, key: Key | None) -> bytes:
        body = to_json(session.info())
        self._serial = draft.publish(_listing(session), StoredAnswer(*key, body) if key else None)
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

    def _note(self, event: events.Event) -> None:
        self._decided.append(events.encode(event))


def check_room(session: Session, max_bytes: int) -> None:
    if session.core.nbytes > max_bytes:
        raise SessionFull(
            f"the session has reached this server's size limit of {max_bytes // 2**20} MiB. It can still be "
            "read and exported; to let it grow, raise HARVEST_SESSION_MIB"
        )


def _is_poll(answer: BaseModel) -> bool:
    return isinstance(answer, Batch) or (isinstance(answer, Receipt) and not answer.results)


def _listing(session: Session) -> Listing:
    return Listing(session.core.summary(), session.core.nbytes)


def _stored(payloads: Iterable[bytes], draft: Draft) -> Iterator[events.Event]:
    for payload in payloads:
        event = events.decode(payload)
        if not 0 <= event.at < LAST_DATE:
            raise ValueError("the date is out of range")
        draft.add(payload)
        yield event


def _while_below(log: Iterable[events.Event], session: Session, max_bytes: int) -> Iterator[events.Event]:
    for event in log:
        check_room(session, max_bytes)
        yield event
