from dataclasses import replace

import pytest

from harvest.formats.references.record import Reference
from harvest.review.duplicates import ReferenceIndex

PAPER = Reference(
    title="Café visits & sleep in older adults: a cohort study",
    authors=("Müller, Jörg", "Ng, A"),
    year=2020,
    venue="Rest",
    volume="7",
    pages="11-19",
    doi="10.1000/a",
    pmid="1",
)
BARE = replace(PAPER, doi="", pmid="")
EDITORIAL = replace(BARE, title="Editorial")
OTHER = Reference(title="Soil fauna of restored lakeshore wetlands", authors=("Li, W.",), year=2020)


def found(known, other):
    duplicates = ReferenceIndex()
    duplicates.add("known", known)
    return duplicates.find(other) == "known"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (PAPER, Reference(doi="10.1000/a")),
        (PAPER, replace(PAPER, doi="10.1000/mistyped")),
        (PAPER, replace(PAPER, title="[Kaffeehausbesuche und Schlaf älterer Menschen]")),
        (PAPER, Reference(title="CAFE VISITS AND SLEEP IN OLDER ADULTS - A COHORT STUDY.")),
        (PAPER, replace(BARE, authors=("Jörg Muller",), year=2019, pages="1-9")),
        (PAPER, replace(BARE, title="Café visits & sleep in older adults")),
        (PAPER, replace(BARE, title=f"RETRACTED: {PAPER.title} [Review] [12 refs]", volume="")),
        (PAPER, replace(BARE, doi="10.2307/archive")),
        (EDITORIAL, replace(EDITORIAL, doi="10.1000/e")),
        (Reference(title="Sleep and memory", year=2020), Reference(title="Sleep and Memory", year=2020)),
    ],
)
def test_one_paper(a, b):
    assert found(a, b) and found(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (Reference(title="Editorial", year=2020), Reference(title="Editorial", year=2020)),
        (
            Reference(title="Reply to the Letter to the Editor"),
            Reference(title="Reply to the letter to the editor"),
        ),
        (EDITORIAL, replace(EDITORIAL, pages="201")),
        (replace(EDITORIAL, doi="10.1000/e"), replace(EDITORIAL, doi="10.1000/f")),
        (Reference(title="Hip fractures"), Reference(title="Hip fractures")),
        (PAPER, replace(BARE, authors=("Li, W.",))),
        (PAPER, replace(BARE, year=2015)),
        (PAPER, replace(BARE, volume="6", pages="S12")),
        (PAPER, replace(BARE, doi="10.1101/preprint", volume="", pages="")),
        (
            replace(BARE, title=f"{PAPER.title}, part 1"),
            replace(BARE, title=f"{PAPER.title}, part 2", pages="20"),
        ),
        (PAPER, replace(OTHER, doi=PAPER.doi)),
        (PAPER, replace(OTHER, doi=PAPER.doi, authors=())),
        (PAPER, replace(PAPER, title=f"Long-term {PAPER.title}", doi="10.1000/b")),
        (PAPER, replace(BARE, year=2019, venue="Meeting Abstracts", volume="", pages="")),
        (Reference(), Reference()),
    ],
)
def test_two_papers(a, b):
    assert not found(a, b) and not found(b, a)
