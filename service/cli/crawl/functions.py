"""A user's own function, by name."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harvest.errors import InvalidInput


def load_function(name: str) -> Callable[..., Any]:
    """The function that `module:function` or `file.py:function` names."""
    home, _, attribute = name.rpartition(":")
    if not (home and attribute) or (home.startswith(".") and not home.endswith(".py")):
        raise InvalidInput(f"{name!r} names no function: write module:function")
    is_file = home.endswith(".py")
    sys.path.insert(0, str(Path(home).resolve().parent if is_file else Path.cwd()))
    try:
        module = importlib.import_module(Path(home).stem if is_file else home)
    except ModuleNotFoundError as error:
        raise InvalidInput(f"cannot import {home}: {error}") from None
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        raise InvalidInput(f"{module.__file__} has no function {attribute!r}")
    return function
