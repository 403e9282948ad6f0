"""The one tokenizer, for hints, keywords and search."""

import re
from collections.abc import Callable
from unicodedata import normalize

import regex

MAX_WORD_LENGTH = 80

# Soft hyphens, joiners and the like, and the marks that NFKC would spell as letters of a brand's name.
# The zero-width space stays, since it parts words.
_INVISIBLE = regex.compile(r"[[\p{Default_Ignorable_Code_Point}™℠]--\u200b]", regex.V1)
# These scripts set no spaces between words, so each letter with its marks stands for one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(
    rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[[\p{{L}}\p{{N}}]--{_UNSPACED}]\p{{M}}]{{0,{MAX_WORD_LENGTH - 1}}}"
    r"|[\p{L}\p{N}]\p{M}{0,8}",
    regex.V1,
)
_ASCII_WORD = re.compile(rf"[a-z0-9]{{1,{MAX_WORD_LENGTH}}}")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+")


def fold(text: str) -> str:
    """The text in one spelling: NFKC, without letter case and without invisible characters."""
    if text.isascii():
        return text.lower()
    folded = normalize("NFKC", normalize("NFKC", _INVISIBLE.sub("", text)).casefold())
    return folded.replace("i\u0307", "i")  # what the Turkish İ folds to


def words(text: str) -> list[str]:
    """The folded words, in order. A word is a run of letters and digits, with their combining marks."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(fold(text))


def searcher(query: str) -> Callable[[str], bool]:
    """A test of whether a text holds all the words of the query, whatever their accents.

    A word may be part of a longer one, but it never ends between a letter and its mark.
    """
    parts = words(unaccented(query)) or fold(query).split()
    patterns = [regex.compile(regex.escape(part) + r"(?!\p{M})") for part in parts]

    def matches(text: str) -> bool:
        text = unaccented(text)
        return all(pattern.search(text) for pattern in patterns)

    return matches


def unaccented(text: str) -> str:
    """Folded, and without the marks of scripts whose writers often leave them out."""
    text = fold(text)
    return text if text.isascii() else normalize("NFC", _ACCENTS.sub("", normalize("NFD", text)))
