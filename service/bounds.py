"""Parsing JSON from outside, within bounds on the memory that this takes."""

import json
from typing import Any

import numpy as np

from service.limits import MAX_FIELDS

MARKS = b",[{"


class TooLarge(Exception):
    """Its message goes after the name of what was parsed."""


def parse(content: bytes | bytearray, max_values: int) -> Any:
    """The value. Raises `TooLarge`, `RecursionError`, or `ValueError` if it is no JSON."""
    if _has_more_values(content, max_values):
        raise TooLarge(f"has over {max_values:,} JSON values")
    return json.loads(content.decode("utf-8-sig"), object_hook=_narrow)


def _narrow(fields: dict[str, Any]) -> dict[str, Any]:
    """Validation stops at a list's first bad item, but builds an error for every bad field of an object."""
    if len(fields) > MAX_FIELDS:
        raise TooLarge(f"has an object of over {MAX_FIELDS:,} fields")
    return fields


def _has_more_values(content: bytes | bytearray, limit: int) -> bool:
    """Counts the commas and opening brackets outside strings, without building anything for each."""
    if len(content) <= limit or sum(map(content.count, MARKS)) <= limit:
        return False
    text = np.frombuffer(content.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = text[~np.logical_xor.accumulate(text == ord('"'))].tobytes()
    return sum(map(outside.count, MARKS)) > limit
