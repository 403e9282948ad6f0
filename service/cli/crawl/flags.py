"""A source's options as command-line flags."""

import inspect
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from harvest.crawling.job import source_class
from harvest.crawling.options import SourceOptions, flag, is_secret
from harvest.crawling.registry import source_names
from harvest.wire.base import explain

METAVARS = {"integer": "INTEGER", "number": "NUMBER", "path": "FILE"}


def split_source(words: list[str]) -> tuple[str | None, list[str]]:
    """The source among the words that the common options left over, and the other words."""
    if words and not words[0].startswith("-"):
        return words[0], words[1:]
    names = source_names()
    for place, word in enumerate(words):
        if word in names or (":" in word and word.rpartition(":")[2].isidentifier()):
            return word, words[:place] + words[place + 1 :]
    return None, words


def parse_flags(source: str, words: list[str]) -> tuple[list[str], dict[str, Any]]:
    """The seeds, and the options that were given."""
    given = flags_command(source).make_context(f"harvest crawl {source}", list(words)).params
    seeds = list(given.pop("seeds") or ())
    options = {name: value for name, value in given.items() if value not in (None, (), [])}
    try:
        source_class(source).options_model.model_validate(options)
    except ValidationError as error:
        errors = [{**item, "loc": [flag(str(name)) for name in item["loc"][:1]]} for item in error.errors()]
        raise typer.BadParameter(explain(errors)) from None
    return seeds, options


def flags_command(source: str) -> Any:
    """A command that takes the source's seeds and options. The values stay text, for its model to check."""
    plugin = source_class(source)
    model, schemas = plugin.options_model, plugin.options_model.model_json_schema()["properties"]
    annotations = {"seeds": Annotated[list[str] | None, typer.Argument(help=plugin.seeds_help)]}
    for name, field in model.model_fields.items():
        # Other users of the machine can see a command line.
        if not (is_secret(field) and model.handling(name).env):
            annotations[name] = _annotation(model, name, field, schemas[name], f"For {source}")

    def command(**_: object) -> None: ...

    command.__annotations__ = annotations
    command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
    )
    app = typer.Typer(add_completion=False)
    app.command()(command)
    return typer.main.get_command(app)


def _annotation(
    model: type[SourceOptions], name: str, field: FieldInfo, schema: dict[str, Any], panel: str
) -> Any:
    form = schema.get("anyOf", [schema])[0]
    help, names, default = field.description or "", flag(name), schema.get("default")
    kind: Any = str
    if form.get("type") == "boolean":
        kind, names = bool, f"{names}/{flag(f'no_{name}')}"
    elif form.get("type") == "array":
        kind, form, help = list[str], form.get("items", {}), f"{help} Repeat for more."
    if variable := model.handling(name).env:
        help += f" Also {variable}."
    metavar = "|".join(map(str, form.get("enum", ()))) or METAVARS.get(
        form.get("format", form.get("type")), "TEXT"
    )
    shown = False if default in (None, False, []) else str(default)
    option = typer.Option(
        names, help=help, metavar=None if kind is bool else metavar, show_default=shown, rich_help_panel=panel
    )
    return Annotated[kind | None, option]
