"""Finding a keyword in a text, by the tokenizer's idea of where a word begins and ends."""

import shlex

import regex

from harvest.errors import InvalidInput
from harvest.text.tokens import MAX_WORD_LENGTH, fold, words

_GAP = r"[\s\u200b\p{Dash}]+"
_SPELLINGS = {"*": rf"\w{{0,{MAX_WORD_LENGTH}}}", "'": "['\u2019]", "\u2019": "['\u2019]"}
_LIST = regex.compile(r"(?<!\d)[,\uff0c]|,(?!\d)|[;|\u3001]|\sOR\s")
_QUERY = regex.compile(r'\s(?:AND|NOT)\s|^".*"$')
CONTEXT = 10
"""Enough characters for a letter with all its marks."""


class Keyword:
    """A whole word or phrase, in which `*` stands for any letters."""

    def __init__(self, text: str) -> None:
        parts = [part for part in regex.split(_GAP, fold(text)) if part]
        if not "".join(parts).strip("*"):
            raise InvalidInput(f"the keyword {text!r} would match anything")
        phrase = regex.sub(r"\*+", "*", " ".join(parts))
        self._literal = max(regex.split(r"[ *'\u2019]", phrase), key=len)
        """What any match holds. Most texts lack it, and that is quick to see."""
        self._is_prefix, self._is_suffix = phrase.endswith("*"), phrase.startswith("*")
        spelled = (
            _SPELLINGS.get(sign, _GAP if sign == " " else regex.escape(sign)) for sign in phrase.strip("*")
        )
        self._expression = regex.compile("".join(spelled))

    def is_in(self, folded: str) -> bool:
        """Whether it occurs in a text that has been through `fold`."""
        return self._literal in folded and any(
            (self._is_suffix or _is_boundary(folded, found.start()))
            and (self._is_prefix or _is_boundary(folded, found.end()))
            for found in self._expression.finditer(folded, overlapped=True)
        )


def _is_boundary(text: str, place: int) -> bool:
    """Whether cutting the text here leaves its words as they are."""
    before, after = text[max(place - CONTEXT, 0) : place], text[place : place + CONTEXT]
    return words(before) + words(after) == words(before + after)


def refuse_query(keyword: str) -> None:
    """Raise `InvalidInput` for a list or a query, which as one phrase would silently find nothing."""
    if _LIST.search(keyword):
        each = " ".join(
            f"--keyword {shlex.quote(part.strip())}" for part in _LIST.split(keyword) if part.strip()
        )
        raise InvalidInput(
            f"{keyword!r} would be sought as one phrase. Write {each}, or use --pattern if you mean that"
        )
    if _QUERY.search(keyword):
        raise InvalidInput(
            f"{keyword!r} would be sought as it stands, quotes, AND and NOT too: use --pattern or --judge"
        )
