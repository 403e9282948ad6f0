"""Authors' names."""

import re
from functools import lru_cache

from nameparser import parse

INITIALS_LAST = re.compile(r"(.*[a-z\u00df-\u024f].*?) ((?:[A-Z]\.?[ -]?){1,3})")
ORGANISATION = re.compile(
    r"\b(?:group|consortium|collaborat\w+|committee|organi[sz]ation|association|society|institute|university"
    r"|council|network|team|investigators|agency|centers?|centres?|department|ministry|task force|of|for)\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=2**14)
def surname_first(name: str) -> str:
    """As RIS wants it: `van Dijk, Anna`. Reference managers take a name without a comma for a body's."""
    if "," in name or len(name) > 200 or ORGANISATION.search(name):
        return name
    if (found := INITIALS_LAST.fullmatch(name)) and found[2] not in ("II", "III", "IV"):
        return f"{found[1]}, {found[2]}"
    parts = parse(name)
    given = " ".join(filter(None, (parts.title, parts.given, parts.middle)))
    return ", ".join(filter(None, (parts.family, given, parts.suffix))) if parts.family and given else name
