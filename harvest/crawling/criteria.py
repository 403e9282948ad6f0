"""The user's choice of what counts as a target."""

import shlex
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from harvest.crawling.functions import load_function
from harvest.crawling.judges import Judge, Matching
from harvest.crawling.keywords import refuse_query
from harvest.errors import InvalidInput
from harvest.wire.base import MAX_NOTE_LENGTH


@dataclass(frozen=True)
class Criteria:
    """False if nothing is chosen. Beside a function or a person, keywords only guide the links."""

    keywords: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    function: str | None = None
    ask: bool = False

    def __post_init__(self) -> None:
        if self.function and self.ask:
            raise InvalidInput("choose one way to tell a target: --judge or --ask")

    def __bool__(self) -> bool:
        return any(asdict(self).values())

    def __str__(self) -> str:
        words = [f"--keyword {shlex.quote(keyword)}" for keyword in self.keywords]
        words += [f"--pattern {shlex.quote(pattern)}" for pattern in self.patterns]
        words += ["--ask"] if self.ask else [f"--judge {self.function}"] if self.function else []
        return " ".join(words)

    def guided_as(self, earlier: Self) -> Self:
        """With the keywords that guided an earlier run's function or person, unless it has its own."""
        if self.keywords or self.patterns or not (earlier.function or earlier.ask):
            return self
        return replace(self, keywords=earlier.keywords, patterns=earlier.patterns)

    def check(self) -> None:
        """Raise `InvalidInput` for a keyword, pattern or function that cannot be what the user meant."""
        for keyword in self.keywords:
            refuse_query(keyword)
        self.matching()
        self.judge()

    def topic(self) -> str | None:
        """What the keywords say of the subject, for a session that is given no topic."""
        return ", ".join(self.keywords).replace("*", "")[:MAX_NOTE_LENGTH] or None

    def matching(self) -> Matching | None:
        return Matching(self.keywords, self.patterns) if self.keywords or self.patterns else None

    def judge(self) -> Judge | None:
        """What gives the labels, unless a person or the source does."""
        if self.function:
            return load_function(self.function)
        return None if self.ask else self.matching()
