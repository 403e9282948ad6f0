"""The options that say what counts as a target."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self

from harvest.crawling.judges import Judge, Matching
from harvest.errors import InvalidInput
from service.cli.crawl.functions import load_function

KEY = "crawl.judging"


@dataclass(frozen=True)
class Judging:
    """False if no option is given."""

    keywords: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    function: str | None = None
    ask: bool = False

    def __post_init__(self) -> None:
        if bool(self.keywords or self.patterns) + bool(self.function) + self.ask > 1:
            raise InvalidInput("choose one way to tell a target: --keyword or --pattern, --judge, or --ask")

    def __bool__(self) -> bool:
        return any(asdict(self).values())

    def __str__(self) -> str:
        words = [f"--keyword {shlex.quote(keyword)}" for keyword in self.keywords]
        words += [f"--pattern {shlex.quote(pattern)}" for pattern in self.patterns]
        return "--ask" if self.ask else f"--judge {self.function}" if self.function else " ".join(words)

    @classmethod
    def kept_in(cls, metadata: Mapping[str, str]) -> Self:
        return cls(**json.loads(metadata.get(KEY, "{}")))

    def metadata(self) -> dict[str, str]:
        return {KEY: json.dumps(asdict(self), ensure_ascii=False)}

    def automatic(self) -> Judge | None:
        if self.function:
            return load_function(self.function)
        return Matching(self.keywords, self.patterns) if self.keywords or self.patterns else None
