"""The options of `harvest crawl openalex`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from harvest.review.protocol import Direction, ReviewProtocol, SeedReferences, Years
from harvest.sources import Handling, SourceOptions

ONCE = Handling(remembered=False)
"""Also for the protocol, which the session keeps as it was last changed."""


class OpenAlexOptions(SourceOptions):
    pool: Annotated[list[Path], Handling(local=True, remembered=False)] = Field([])
    """An export of search results, to be screened best first. Repeat for more."""
    search: Annotated[list[Annotated[str, Field(min_length=1, max_length=1500)]], ONCE] = Field([])
    """A search of OpenAlex's titles and abstracts, whose results join the pool. Repeat for more."""
    max_results: int = Field(10_000, ge=1)
    """The most results to take of one search. They come a hundred at a time."""
    snowball: Annotated[Direction, ONCE] = "both"
    """Follow references (backward), citing works (forward), both, or none."""
    snowball_from: Annotated[SeedReferences, ONCE] = "included"
    """Whose citations to follow: those of the included papers, or of all that are screened."""
    depth: Annotated[int | None, ONCE] = Field(None, ge=0)
    """The most rounds of citation searching. By default there is no limit."""
    years: Annotated[str, ONCE] = "all"
    """The publication years to take from citations and searches: 2010-2020, 2010-, -2020 or all."""
    offline: Annotated[bool, ONCE] = False
    """Screen the pool without asking OpenAlex anything."""
    max_citing: int = Field(500, ge=0)
    """The most citing works to read for a work."""
    random_nodes: int = Field(0, ge=0, le=10_000)
    """Also fetch this many works, drawn uniformly."""
    rate: float | None = Field(None, ge=0.01)
    """The most requests a second. By default 8, or 24 with a key."""
    openalex_url: Annotated[str, Handling(env="OPENALEX_URL", local=True)] = "https://api.openalex.org"
    """The API's address. The key goes in OPENALEX_API_KEY."""
    api_key: Annotated[SecretStr | None, Handling(env="OPENALEX_API_KEY")] = None

    @field_validator("years")
    @classmethod
    def _is_span(cls, years: str) -> str:
        return str(Years.parse(years))

    def protocol(self, earlier: ReviewProtocol) -> ReviewProtocol:
        """The earlier protocol, with the changes that these options name."""
        values = dict(self) | {"years": Years.parse(self.years)}
        return earlier.model_copy(
            update={name: values[name] for name in self.model_fields_set & ReviewProtocol.model_fields.keys()}
        )
