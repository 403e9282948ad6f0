"""What a source plug-in is: the class that an entry point in the group `harvest.sources` names."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from harvest.client.clients import RemoteSession
from harvest.crawling.fetching import log
from harvest.crawling.judges import FetchDocument, Matching
from harvest.crawling.options import SourceOptions
from harvest.formats.seeds import SEED_NAMES, read_ids
from harvest.wire import Neighbor

Item = TypeVar("Item")
Options = TypeVar("Options", bound=SourceOptions)


@dataclass(frozen=True)
class Starts:
    """What the user gave to start from."""

    words: Sequence[str] = ()
    files: Sequence[Path] = ()
    topic: str | None = None
    random_seed: int | None = None
    """For whatever the source draws at random."""

    def ids(self, columns: tuple[str, ...] = SEED_NAMES) -> Iterator[str]:
        """The words, and the ids in the files: each line, or the column with one of these names."""
        yield from self.words
        for path in self.files:
            yield from read_ids(path, columns)


class Feedback:
    """How a job speaks to its user. This one writes to the log."""

    def say(self, text: str) -> None:
        log.info("%s", text)

    def counted(self, items: Iterable[Item], doing: str, total: int) -> Iterable[Item]:
        """The same items, with progress shown while they are taken."""
        return items


class Source(ABC, Generic[Options]):
    """One run of a crawl on one source. The first line of a subclass's docstring describes it to users.

    A job calls `open`, creates or resumes the session, calls `fill`, crawls, and calls `finish` and `close`.
    """

    options_model: ClassVar[type[SourceOptions]] = SourceOptions
    seeds_help: ClassVar[str] = "Ids."
    """What its seeds are."""
    asks: ClassVar[bool] = False
    """Whether a person judges, unless the user chooses another way."""
    labels: ClassVar[bool] = False
    """Whether its fetches say what is a target, so that it needs no judge."""
    workers = 8
    """Fetches at a time, unless the user says otherwise. `open` may change it."""

    def __init__(self, starts: Starts, feedback: Feedback) -> None:
        """Read and check the seeds. It makes no request, and holds nothing that needs closing."""
        self.starts, self.feedback = starts, feedback
        self.seeds = self.read_seeds()
        """The ids that the session is given after `open`, which may change them."""
        self.candidates: list[Neighbor] = []
        """Nodes to rank with the frontier, such as the results of a search. `open` may add some."""
        self.settings: dict[str, Any] = {}
        """Arguments of `Client.create` for a new session, such as `directed`. `open` sets them."""
        self.guide: Matching | None = None
        """The user's keywords, set before `open`, to mark links that the source reports on its own."""
        self.notes: list[str] = []
        """What the user should know at the end."""

    def warn(self, text: str) -> None:
        """Tell the user now, and again at the end."""
        self.feedback.say(text)
        self.notes.append(text)

    def read_seeds(self) -> list[str]:
        """The seeds in `starts`. Raises `InvalidInput` for one that cannot be."""
        return list(self.starts.ids())

    def has_starts(self, options: Options) -> bool:
        """Whether a new session would have anything to fetch."""
        return bool(self.seeds)

    def identity(self, options: Options) -> list[object]:
        """What tells this crawl from others, as JSON. A crawl without a name is named after it."""
        kept = {name: value for name, value in options.remembered().items() if name != "contact"}
        return [sorted(kept.items()), *sorted(self.seeds)]

    def owns(self, node: str) -> bool:
        """Whether this could be one of its ids. Asked of a session that does not name its source."""
        return False

    @abstractmethod
    def open(self, options: Options, resumed: RemoteSession | None) -> FetchDocument:
        """Settle the seeds and the settings, and return the function, plain or async, that fetches a node.

        `options` are this run's, over those that the session remembers. `resumed` is None for a new one.
        """

    def fill(self, session: RemoteSession) -> None:
        """Give the session, new or resumed, what is known before any pick: candidates, earlier decisions."""
        if self.candidates:
            session.add_candidates(self.candidates)

    def finish(self, session: RemoteSession) -> None:
        """The crawl has ended or was stopped by its user, and the hits are about to be written."""

    def close(self) -> None:
        """Let go of what `open` took, and add any last notes. It is called even if `open` was not."""
