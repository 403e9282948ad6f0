"""The decisions that screening tools and spreadsheets leave with a record."""

import re

from harvest.formats.references.record import EarlierDecision

_INCLUDED = ("1", "true", "wahr", "vrai", "yes", "y", "include", "included", "relevant", "keep")
_EXCLUDED = (
    "0",
    "false",
    "falsch",
    "faux",
    "no",
    "n",
    "exclude",
    "excluded",
    "irrelevant",
    "not relevant",
    "drop",
)
_UNDECIDED = ("", "-1", "-", "?", "na", "n/a", "nan", "null", "none", "maybe", "undecided", "unsure")
ANSWERS = dict.fromkeys(_INCLUDED, True) | dict.fromkeys(_EXCLUDED, False) | dict.fromkeys(_UNDECIDED)

OURS = re.compile(r"^(Included|Excluded) by (.+?) on \d{4}-\d\d-\d\d(?:: (.*))?$", re.MULTILINE)
REASON = re.compile(r"\b(?:Exclusion[ -]reasons?|Reasons? for exclusion): *([^|;\n<]*)", re.IGNORECASE)
WORDED = re.compile(r"((?:in|ex)cluded?) *[-\u2013:,(] *([^?]+?)\)?", re.IGNORECASE)


def answer_key(cell: str) -> str:
    """A cell as `ANSWERS` has it. A spreadsheet may have made a decimal of 1 or 0."""
    return re.sub(r"(?<=\d)[.,]0+$", "", with_reason(cell)[0].casefold())


def with_reason(cell: str) -> tuple[str, str]:
    """The answer and the reason in a cell such as `Excluded: wrong population`."""
    return (found[1], found[2]) if (found := WORDED.fullmatch(cell)) else (cell, "")


def noted_decisions(notes: list[str]) -> tuple[EarlierDecision, ...]:
    """The decisions in a record's notes, as ASReview, Rayyan, Covidence and our own RIS write them."""
    text = "\n".join(notes)
    if ours := OURS.findall(text):
        return tuple(EarlierDecision(word == "Included", by, reason) for word, by, reason in ours)
    named = [("", word) for word in re.findall(r"ASReview_(relevant|irrelevant)", text, re.IGNORECASE)]
    for decisions in re.findall(r"RAYYAN-INCLUSION: *\{([^{}]*)\}", text):
        named += re.findall(r'"([^"]*)" *(?:=>|=&gt;|:) *"?(Included|Excluded|Maybe|true|false)', decisions)
    reason = REASON.search(text)
    if reason and not named and reason[1].strip().casefold() not in _UNDECIDED:
        named = [("", "excluded")]
    answers = ((by, ANSWERS[word.casefold()]) for by, word in named)
    why = reason[1].strip() if reason else ""
    return tuple(EarlierDecision(included, by, why if included is False else "") for by, included in answers)
