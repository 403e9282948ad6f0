"""The sources that are installed. Each is loaded only when it is asked for."""

import inspect
from importlib.metadata import entry_points
from typing import Any

from harvest.crawling.fetching import log
from harvest.crawling.source import Source
from harvest.errors import InvalidInput
from harvest.wire import SourceInfo, SourceList

GROUP = "harvest.sources"


def source_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def load_source(name: str) -> type[Source[Any]]:
    """The installed source of this name. Raises `InvalidInput` if there is none, or it is broken."""
    if name not in (names := source_names()):
        raise InvalidInput(f"there is no source {name!r}: give {', '.join(names)}, or module:function")
    try:
        source = entry_points(group=GROUP)[name].load()
    except Exception as error:
        raise InvalidInput(f"the source {name!r} cannot be loaded: {error!r}") from error
    if not (isinstance(source, type) and issubclass(source, Source)):
        raise InvalidInput(f"the entry point {name!r} names no subclass of harvest.sources.Source")
    return source


def installed_sources() -> SourceList:
    """Every source that loads. A broken one is logged, and does not hide the others."""
    sources = []
    for name in source_names():
        try:
            source = load_source(name)
        except InvalidInput as error:
            log.warning("%s", error)
            continue
        summary = inspect.cleandoc(source.__doc__ or "").partition("\n")[0]
        schema = source.options_model.public_schema()
        sources.append(SourceInfo(name=name, description=summary, seeds=source.seeds_help, options=schema))
    return SourceList(sources=sources)
