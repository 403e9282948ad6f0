"""A user's own function by name, and such a function as a source."""

import hashlib
import importlib
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from harvest.client.clients import RemoteSession
from harvest.crawling.judges import FetchDocument
from harvest.crawling.options import SourceOptions
from harvest.crawling.source import Feedback, Source, Starts
from harvest.errors import InvalidInput


def load_function(name: str) -> Callable[..., Any]:
    """The function that `module:function` or `path/file.py:function` names. The current folder goes first."""
    home, _, attribute = name.rpartition(":")
    if not (home and attribute) or (home.startswith(".") and not home.endswith(".py")):
        raise InvalidInput(f"{name!r} names no function: write module:function")
    folder, dotted = Path.cwd(), home
    if home.endswith(".py"):
        if not Path(home).is_file():
            raise InvalidInput(f"cannot import {home}: there is no such file")
        folder, dotted = Path(home).absolute().parent.resolve(), Path(home).stem
        if "." in dotted:
            raise InvalidInput(f"cannot import {home}: leave the dots out of its name")
    try:
        module = _import(dotted, folder)
    except (ImportError, SyntaxError) as error:
        raise InvalidInput(f"cannot import {home}: {error}") from None
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        raise InvalidInput(f"{getattr(module, '__file__', None) or home} has no function {attribute!r}")
    return function


def _import(dotted: str, folder: Path) -> ModuleType:
    """The folder's own module, even if one of that name is installed or was imported from elsewhere."""
    # Last, so that the user's modules find each other, but never stand in for one that we import later.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    top = dotted.partition(".")[0]
    own = PathFinder.find_spec(top, [str(folder)])
    if own is None or (own.origin is None and not _holds(folder, dotted)):
        return importlib.import_module(dotted)
    usual = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else PathFinder.find_spec(top)
    if usual and own.origin and usual.origin == own.origin and top not in sys.builtin_module_names:
        return importlib.import_module(dotted)
    package = f"_harvest_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
    if package not in sys.modules and (spec := spec_from_loader(package, None, is_package=True)):
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = module_from_spec(spec)
    return importlib.import_module(f"{package}.{dotted}")


def _holds(folder: Path, dotted: str) -> bool:
    """Whether a folder without `__init__.py` has the module, and does not just share a package's name."""
    path = folder.joinpath(*dotted.split("."))
    return path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()


class FunctionOptions(SourceOptions):
    directed: bool = False
    """The function's neighbors are out-links."""


class FunctionSource(Source[FunctionOptions]):
    """Your own fetch function."""

    options_model = FunctionOptions
    labels = True

    def __init__(self, function: str, starts: Starts, feedback: Feedback) -> None:
        super().__init__(starts, feedback)
        self._name, self._fetch = function, load_function(function)

    def identity(self, options: FunctionOptions) -> list[object]:
        return [self._name, str(Path.cwd()), options.directed, *sorted(self.seeds)]

    def open(self, options: FunctionOptions, resumed: RemoteSession | None) -> FetchDocument:
        self.settings["directed"] = options.directed
        return self._fetch
