"""A source's options. One model gives the command-line flags, the JSON schema and what a session keeps."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, get_args

from pydantic import ConfigDict, Field, SecretStr
from pydantic.fields import FieldInfo

from harvest.client.headers import USER_AGENT
from harvest.wire.base import Model, validated


@dataclass(frozen=True)
class Handling:
    """Where an option's value may come from and go to. Put it in the field's `Annotated`.

    A field whose type holds `SecretStr` needs none: it is always local, and never remembered.
    """

    env: str | None = None
    """The environment variable that gives it. A secret that has one gets no flag."""
    local: bool = False
    """It names a file, or an address that gets a secret, so only whoever runs the crawler may set it."""
    remembered: bool = True
    """False for what one run does once, such as a search for seeds."""


Searches = Annotated[list[Annotated[str, Field(min_length=1, max_length=300)]], Handling(remembered=False)]
"""Queries for a source's own search, whose results become candidates."""


class SourceOptions(Model):
    """The base of each source's options. Every field has a default, and a docstring as its help."""

    model_config = ConfigDict(frozen=True)

    contact: str | None = Field(None, min_length=1, max_length=200, pattern=r"^[ -~]*$")
    """Your e-mail address or URL, which is sent in the User-Agent."""

    @property
    def user_agent(self) -> str:
        return f"{USER_AGENT} ({self.contact})" if self.contact else USER_AGENT

    @classmethod
    def handling(cls, name: str) -> Handling:
        """How the option with this name is treated."""
        field = cls.model_fields[name]
        marked = next((mark for mark in field.metadata if isinstance(mark, Handling)), Handling())
        return Handling(marked.env, local=True, remembered=False) if is_secret(field) else marked

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Self:
        """The given values over those of the environment, checked. Raises `InvalidInput`."""
        variables = {name: os.environ.get(cls.handling(name).env or "") for name in cls.model_fields}
        return validated(cls, **{name: value for name, value in variables.items() if value} | dict(given))

    @classmethod
    def public_schema(cls) -> dict[str, Any]:
        """The JSON schema of the options that a form may offer, which are all but the local ones."""
        schema = cls.model_json_schema()
        shown = {name: field for name, field in schema["properties"].items() if not cls.handling(name).local}
        return schema | {"properties": shown}

    def remembered(self) -> dict[str, Any]:
        """The values that were set and that a session may keep, as JSON."""
        names = {name for name in self.model_fields_set if self.handling(name).remembered}
        return self.model_dump(mode="json", include=names)


def is_secret(field: FieldInfo) -> bool:
    def holds_secret(annotation: object) -> bool:
        return annotation is SecretStr or any(map(holds_secret, get_args(annotation)))

    return holds_secret(field.annotation)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
