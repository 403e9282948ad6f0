"""Field types and limits that all wire types share."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic_core import core_schema

from harvest.errors import InvalidInput

MAX_ID_LENGTH = 4096
MAX_BATCH = 1000
MAX_NEIGHBORS = 250_000
MAX_TEXT_LENGTH = 1_000_000
MAX_NOTE_LENGTH = 10_000
MAX_SECONDS = 366 * 86400

# Pydantic puts a union member's tag into an error's location; `explain` takes these out again.
PLAIN, DETAILED = "<plain>", "<detailed>"

BROKEN_TEXT = (
    "the text holds a lone surrogate, which is half of an emoji or another character: "
    "cut text between whole characters"
)

Checked = TypeVar("Checked", bound=BaseModel)


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def one_of(message: str, *choices: core_schema.CoreSchema) -> GetPydanticSchema:
    """A union that fails with one plain message instead of one for each member."""
    schema = core_schema.union_schema(
        list(choices), mode="left_to_right", custom_error_type="invalid", custom_error_message=message
    )
    return GetPydanticSchema(lambda _type, _handler: schema)


def native(value: Any) -> Any:
    """numpy's scalars as Python's own, which strict fields need. It does not import numpy, which is slow."""
    return value.item() if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0 else value


INTEGER_AS_TEXT = core_schema.no_info_after_validator_function(
    str,
    core_schema.no_info_before_validator_function(
        native, core_schema.int_schema(strict=True, gt=-(10**100), lt=10**100)
    ),
    serialization=core_schema.simple_ser_schema("str"),
)

NodeId = Annotated[
    str,
    one_of(
        f"a node id is an integer, or 1 to {MAX_ID_LENGTH} characters without NUL or lone surrogates",
        core_schema.str_schema(strict=True, min_length=1, max_length=MAX_ID_LENGTH, pattern=r"^[^\x00]*$"),
        INTEGER_AS_TEXT,
    ),
]
NodeIds = Annotated[list[NodeId], Field(max_length=MAX_NEIGHBORS, fail_fast=True)]
Flag = Annotated[bool, Field(strict=True), BeforeValidator(native)]
Count = Annotated[int, Field(strict=True, ge=0, le=10**12), BeforeValidator(native)]
BatchSize = Annotated[int, Field(strict=True, ge=1, le=MAX_BATCH)]
Name = Annotated[str, Field(strict=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Note = Annotated[str, Field(strict=True, max_length=MAX_NOTE_LENGTH)]
Seconds = Annotated[float, Field(strict=True, ge=0, le=MAX_SECONDS)]


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """The first few of pydantic's errors as `place: cause`. The input itself is never echoed."""

    def sentence(error: Mapping[str, Any]) -> str:
        steps = (step for step in error["loc"] if step not in (PLAIN, DETAILED))
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in steps)
        cause = (
            BROKEN_TEXT if error["type"] == "string_unicode" else error["msg"].removeprefix("Value error, ")
        )
        return f"{place.removeprefix('.')}: {cause}" if place else str(cause)

    return "; ".join(map(sentence, islice(errors, 5)))


def validated(model: type[Checked], **fields: object) -> Checked:
    """The model built from a caller's arguments, or `InvalidInput`."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(explain(error.errors())) from None
