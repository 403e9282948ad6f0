"""A user's own function by name, and such a function as a source."""

import hashlib
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from harvest.client.clients import RemoteSession
from harvest.crawling.judges import FetchDocument
from harvest.crawling.options import SourceOptions
from harvest.crawling.source import Feedback, Source, Starts
from harvest.errors import InvalidInput

_folders: set[Path] = set()
"""Those that functions were loaded from."""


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
    # It stays, for what the user's functions import later, but last, so that it hides nothing from us.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    _folders.add(folder)
    importlib.invalidate_caches()
    top = dotted.partition(".")[0]
    if _holds(folder, dotted) and not _is_from(folder, top):
        package = f"_harvest_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
        spec = ModuleSpec(package, None)
        spec.submodule_search_locations = [str(folder)]
        sys.modules.setdefault(package, module_from_spec(spec))
        dotted = f"{package}.{dotted}"
    with _first(folder):
        return importlib.import_module(dotted)


@contextmanager
def _first(folder: Path) -> Iterator[None]:
    """Meanwhile, the folder's modules find each other, and not those of the same name in another folder."""
    tops = {name.partition(".")[0] for name in list(sys.modules)} if len(_folders) > 1 else set()
    own = [top for top in tops if _holds(folder, top)]
    taken = {top for top in own for other in _folders - {folder} if _is_from(other, top)}
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in taken}
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.modules.update(hidden)


def _is_from(folder: Path, top: str) -> bool:
    """Whether `import top` gives what is in the folder."""
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return any(Path(place) in (folder / top, folder / f"{top}.py") for place in places)


def _holds(folder: Path, dotted: str) -> bool:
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

    def owns(self, node: str) -> bool:
        return True

    def open(self, options: FunctionOptions, resumed: RemoteSession | None) -> FetchDocument:
        self.settings["directed"] = options.directed
        return self._fetch
