"""Reading a sample that was pasted, with the reader that `harvest estimate` uses for files."""

from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import Field

from harvest.formats.sizes import Degree, SampleKind, parse_sizes
from harvest.wire.answers import Answer
from harvest.wire.base import Model
from service.api.bodies import JsonRoute
from service.api.estimates import Lane

MAX_CHARACTERS = 5_000_000

Column = Annotated[str, Field(strict=True, min_length=1, max_length=200)]

router = APIRouter(prefix="/v1", tags=["Estimates"], route_class=JsonRoute)
_reader = Lane()


class SampleText(Model):
    """The other fields are the options of `harvest estimate`. A column is given by its name or its number."""

    text: Annotated[str, Field(strict=True, max_length=MAX_CHARACTERS)]
    """Sizes, a histogram or links, as a table or as JSON."""
    kind: SampleKind | None = None
    degree: Degree | None = None
    size: Column | None = None
    count: Column | None = None
    ends: tuple[Column, Column] | None = None


class SampleReading(Answer):
    counts: dict[str, int]
    """The number of sets of each observed size, as `set-sizes` takes them."""
    reading: str
    """How each column was read."""


@router.post("/estimates/read", response_model=SampleReading)
async def read_sample(
    request: Annotated[SampleText, Body(examples=[{"text": "size,count\n1,5120\n2,880\n"}])],
) -> Response:
    """The counts in a table as people save or paste it. A text that could be two things is refused."""

    def read() -> SampleReading:
        sample = parse_sizes(source="the sample", **dict(request))
        counts = {str(size): count for size, count in sorted(sample.counts.items())}
        return SampleReading(counts=counts, reading=sample.reading)

    return await _reader.run(read)
