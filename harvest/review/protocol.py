"""How a review searches citations. The session keeps it, for later runs and for the report."""

import re
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from harvest.wire import Follow, SessionInfo

KEY = "review.protocol"

Direction = Literal["both", "backward", "forward", "none"]
SeedReferences = Literal["included", "all"]


class Years(NamedTuple):
    """A span of publication years, with both ends. Either may be open."""

    first: int | None = None
    last: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `2010-2020`, `2010-`, `-2020`, `2015` or `all`. Raises `ValueError`."""
        found = re.fullmatch(r"(\d{4})?(?: *([-\u2013:]) *(\d{4})?)?|all", text.strip())
        if not found:
            raise ValueError("write years as 2010-2020, 2010-, -2020 or all")
        first, last = (int(year) if year else None for year in (found[1], found[3] if found[2] else found[1]))
        if first and last and first > last:
            raise ValueError("the first year is after the last")
        return cls(first, last)

    def admits(self, year: int | None) -> bool:
        """A record without a year is left for the screener to judge."""
        return year is None or (self.first or year) <= year <= (self.last or year)

    def __str__(self) -> str:
        return f"{self.first or ''}-{self.last or ''}" if any(self) else "all"


class ReviewProtocol(BaseModel):
    snowball: Direction = "both"
    snowball_from: SeedReferences = "included"
    depth: int | None = None
    """The most rounds of citation searching."""
    years: Years = Years()

    @classmethod
    def kept_in(cls, info: SessionInfo) -> Self:
        """The session's protocol. One that names none is read from its setting `follow`."""
        if KEY in info.metadata:
            return cls.model_validate_json(info.metadata[KEY])
        seeds: SeedReferences = "all" if info.follow == "all" else "included"
        return cls(snowball="none" if info.follow == "none" else "both", snowball_from=seeds)

    def metadata(self) -> dict[str, str]:
        return {KEY: self.model_dump_json()}

    @property
    def follow(self) -> Follow:
        return "none" if self.snowball == "none" else "all" if self.snowball_from == "all" else "targets"

    @property
    def backward(self) -> bool:
        return self.snowball in ("both", "backward")

    @property
    def forward(self) -> bool:
        return self.snowball in ("both", "forward")

    def goes_on_from(self, round: int) -> bool:
        """Whether the citations of a record are searched that was found in this round. The pool's is 0."""
        return self.snowball != "none" and (self.depth is None or round < self.depth)
