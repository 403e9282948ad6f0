"""A graph of objects as JSON values and byte buffers, and back. No class needs code of its own for this.

It is no pickle: a stored image can name only the classes that `_resolve` allows, and can call nothing but
their `__new__` and `__setstate__`. Values are handled a column at a time (all the `at` fields of a list of
records, say), so that the loops run in C.

A column is `[kind, ...]`. Tuples and other immutable values stand in their columns. A mutable object may be
shared, or be part of a cycle, so it is stored once in a group of its class, and columns hold its number.
"""

import importlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache, partial
from itertools import chain, compress, islice, repeat
from operator import itemgetter
from random import Random
from types import BuiltinMethodType, MethodType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Buffer = NDArray[np.uint8]
Column = list[Any]

PACKAGES = ("harvest.", "estimation.", "scipy.sparse.")
PLAIN = {type(None), bool, int, float, str}
CONTAINERS = (OrderedDict, dict, list, set, deque)
"""The mutable ones. A subclass is filled through the first of these that it derives from."""
OTHER_CLASSES = (Counter, defaultdict, int, float, tuple, frozenset, np.ndarray, np.random.Generator, Random)
METHODS = (MethodType, BuiltinMethodType)
SMALL_BYTES = 2**16
"""Arrays below this size share the first buffer."""


class Unsavable(Exception):
    """An object is of a class that an image may not name."""


class Image(NamedTuple):
    structure: Any
    """JSON values, which share nothing that can change with the objects."""
    buffers: list[Buffer]
    """The arrays' own memory, not copied."""


def flatten(root: object, outside: Mapping[str, object]) -> Image:
    """The image of all that `root` refers to, but for the `outside` objects, of which it keeps the names."""
    return _Flattener(outside).image(root)


def rebuild(image: Image, outside: Callable[[str], object]) -> Any:
    """The objects of an image, with what `outside` gives for each name. They take over its buffers."""
    return _Builder(image.buffers).root(image.structure, outside)


class _Flattener:
    def __init__(self, outside: Mapping[str, object]) -> None:
        self._outside = outside
        self._numbers = {id(each): number for number, each in enumerate(outside.values())}
        self._count = len(outside)
        self._groups: list[tuple[type, list[Any]]] = []
        self._buffers: list[Buffer] = []
        self._small = bytearray()

    def image(self, root: object) -> Image:
        column = self._column([root])
        # Describing one group finds further ones, which this loop then reaches.
        groups = [[_name(kind), len(objects), self._group(kind, objects)] for kind, objects in self._groups]
        small = np.frombuffer(self._small, np.uint8)
        return Image([list(self._outside), groups, column], [small, *self._buffers])

    def _column(self, values: Sequence[Any]) -> Column:
        kinds = set(map(type, values))
        if kinds <= PLAIN:
            return ["plain", values]
        if len(kinds) > 1:
            tag_of = dict.fromkeys(PLAIN, 0) | {kind: tag for tag, kind in enumerate(kinds - PLAIN, 1)}
            tags = list(map(tag_of.__getitem__, map(type, values)))
            parts = (list(compress(values, map(tag.__eq__, tags))) for tag in range(len(kinds - PLAIN) + 1))
            return ["mixed", tags, list(map(self._column, parts))]
        [kind] = kinds
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            fields = (list(map(itemgetter(place), values)) for place in range(len(values[0])))
            return ["records", _name(kind), list(map(self._column, fields))]
        if kind in (tuple, frozenset):
            return ["collections", _name(kind), self._items(values)]
        if issubclass(kind, Enum):
            return ["members", _name(kind), [member.name for member in values]]
        if issubclass(kind, np.number | np.bool_):
            return ["scalars", np.dtype(kind).str, [scalar.item() for scalar in values]]
        if kind is bytes:
            return ["bytes", list(map(bytes.hex, values))]
        if issubclass(kind, type):
            return ["classes", list(map(_name, values))]
        if kind in METHODS and not any(id(method) in self._numbers for method in values):
            return [
                "methods",
                self._column([method.__self__ for method in values]),
                [m.__name__ for m in values],
            ]
        if kind is np.ndarray:
            owners, layouts = zip(*map(_layout, values), strict=True)
            return ["arrays", self._references(kind, owners), layouts]
        return ["references", self._references(kind, values)]

    def _references(self, kind: type, objects: Sequence[Any]) -> list[int]:
        if new := {id(each): each for each in objects if id(each) not in self._numbers}:
            self._numbers.update(zip(new, range(self._count, self._count + len(new)), strict=True))
            self._count += len(new)
            self._groups.append((kind, list(new.values())))  # That also keeps their ids from being reused.
        return list(map(self._numbers.__getitem__, map(id, objects)))

    def _group(self, kind: type, objects: list[Any]) -> Any:
        if kind is np.ndarray:
            return list(map(self._place, objects))
        if kind is np.random.Generator:
            return [generator.bit_generator.state for generator in objects]
        group: dict[str, Any] = {}
        if issubclass(kind, dict):
            group["entries"] = self._entries(objects)
        elif issubclass(kind, CONTAINERS):
            group["items"] = self._items(objects)
        if issubclass(kind, defaultdict | deque):
            setting = "maxlen" if issubclass(kind, deque) else "default_factory"
            group["setting"] = self._column([getattr(each, setting) for each in objects])
        if hasattr(kind, "__setstate__"):
            group["states"] = self._column([each.__getstate__() for each in objects])
        elif kind not in CONTAINERS:
            group["attributes"] = self._entries(list(map(_attributes, objects)))
        return group

    def _items(self, collections: Sequence[Any]) -> Any:
        return [list(map(len, collections)), self._column(list(chain.from_iterable(collections)))]

    def _entries(self, mappings: Sequence[Any]) -> Any:
        values = list(chain.from_iterable(mapping.values() for mapping in mappings))
        return [self._items(mappings), self._column(values)]

    def _place(self, owner: NDArray[Any]) -> tuple[int, int, int]:
        """The buffer that holds this array's bytes, with their start and end there."""
        content = owner.ravel("A").view(np.uint8)
        if len(content) >= SMALL_BYTES:
            self._buffers.append(content)
            return len(self._buffers), 0, len(content)
        self._small += content.data
        return 0, len(self._small) - len(content), len(self._small)


class _Builder:
    def __init__(self, buffers: list[Buffer]) -> None:
        self._buffers = buffers
        self._objects: list[Any] = []

    def root(self, structure: Any, outside: Callable[[str], object]) -> Any:
        names, described, column = structure
        self._objects += map(outside, names)
        groups = []
        for name, count, group in described:
            objects = self._empty(kind := _resolve(name), count, group)
            self._objects += objects
            if isinstance(group, dict):
                groups.append((kind, objects, group))
        # Keys are hashed only once they have their attributes, and `__setstate__` sees full containers.
        for _, objects, group in groups:
            if "attributes" in group:
                for each, attributes in zip(objects, self._entries(group["attributes"]), strict=True):
                    for name, value in attributes:
                        object.__setattr__(each, name, value)
        for kind, objects, group in groups:
            if issubclass(kind, CONTAINERS):
                self._fill(kind, objects, group)
        for _, objects, group in reversed(groups):
            if "states" in group:
                for each, state in zip(objects, self._values(group["states"]), strict=True):
                    each.__setstate__(state)
        return self._values(column)[0]

    def _empty(self, kind: Any, count: int, group: Any) -> list[Any]:
        if kind is np.ndarray:
            # A copy is aligned, and lets the shared buffer go.
            return [
                self._buffers[at] if at else self._buffers[0][start:end].copy() for at, start, end in group
            ]
        if kind is np.random.Generator:
            generators = [np.random.default_rng() for _ in group]
            for generator, state in zip(generators, group, strict=True):
                generator.bit_generator.state = state
            return generators
        return list(map(kind.__new__, repeat(kind, count)))

    def _fill(self, kind: type, objects: list[Any], group: dict[str, Any]) -> None:
        if "setting" in group:
            for each, setting in zip(objects, self._values(group["setting"]), strict=True):
                if isinstance(each, deque):
                    deque.__init__(each, maxlen=setting)
                else:
                    each.default_factory = setting
        base: Any = next(base for base in CONTAINERS if issubclass(kind, base))
        contents = self._entries(group["entries"]) if "entries" in group else self._items(group["items"])
        add = getattr(base, "update", None) or base.extend
        for each, content in zip(objects, contents, strict=True):
            add(each, content)

    def _values(self, column: Column) -> list[Any]:
        match column:
            case ["plain", values]:
                return list(values)
            case ["mixed", tags, parts]:
                return list(map(next, map([iter(self._values(part)) for part in parts].__getitem__, tags)))
            case ["records", name, fields]:
                return list(
                    map(partial(tuple.__new__, _resolve(name)), zip(*map(self._values, fields), strict=True))
                )
            case ["collections", "builtins:tuple" | "builtins:frozenset" as name, items]:
                return list(map(_resolve(name), self._items(items)))
            case ["members", name, members]:
                return list(map(_resolve(name).__members__.__getitem__, members))
            case ["scalars", dtype, values]:
                return list(np.array(values, dtype))
            case ["bytes", values]:
                return list(map(bytes.fromhex, values))
            case ["classes", names]:
                return list(map(_resolve, names))
            case ["methods", owners, names]:
                return list(map(_method, self._values(owners), names))
            case ["arrays", owners, layouts]:
                return [
                    _view(self._objects[owner], *layout)
                    for owner, layout in zip(owners, layouts, strict=True)
                ]
            case ["references", numbers]:
                return list(map(self._objects.__getitem__, numbers))
        raise ValueError("a column is of no known kind")

    def _items(self, described: Any) -> Iterator[Iterable[Any]]:
        """Each collection's items, which must be read before the next one's."""
        lengths, column = described
        return map(islice, repeat(iter(self._values(column))), lengths)

    def _entries(self, described: Any) -> Iterator[Iterable[tuple[Any, Any]]]:
        (lengths, keys), values = described
        return map(islice, repeat(zip(self._values(keys), self._values(values), strict=True)), lengths)


def _attributes(each: object) -> dict[str, Any]:
    state: Any = each.__getstate__() or {}
    return state if isinstance(state, dict) else {**(state[0] or {}), **state[1]}  # A class with slots.


def _method(owner: object, name: str) -> Any:
    method = getattr(owner, name)
    if (
        not (type(owner) is Random or type(owner).__module__.startswith(PACKAGES))
        or type(method) not in METHODS
    ):
        raise Unsavable(name)
    return method


def _layout(array: NDArray[Any]) -> tuple[NDArray[Any], Any]:
    """The array that owns this one's memory, and where this one lies in it. So views stay views."""
    if array.dtype.kind not in "biuf":
        raise Unsavable(f"an array of {array.dtype}")
    owner = array.base if isinstance(array.base, np.ndarray) else array
    if not (owner.flags.forc and array.size):
        owner = array = array.copy()
    start = array.__array_interface__["data"][0] - owner.__array_interface__["data"][0]
    return owner, (array.dtype.str, array.shape, array.strides, start)


def _view(memory: Buffer, dtype: str, shape: list[int], strides: list[int], start: int) -> NDArray[Any]:
    if np.dtype(dtype).kind not in "biuf":
        raise Unsavable(f"an array of {dtype}")
    return np.ndarray(shape, dtype, memory, start, strides)


@cache
def _name(kind: type) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    if _resolve(name) is not kind:
        raise Unsavable(name)
    return name


def _resolve(name: str) -> Any:
    module, _, attribute = name.partition(":")
    for kind in (*CONTAINERS, *OTHER_CLASSES):
        if (kind.__module__, kind.__qualname__) == (module, attribute):
            return kind
    found = vars(importlib.import_module(module)).get(attribute) if module.startswith(PACKAGES) else None
    if not (isinstance(found, type) and found.__module__ == module):
        raise Unsavable(name)
    return found
