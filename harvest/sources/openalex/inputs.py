"""What a reviewer gives to a run, and the distinct papers in it."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from harvest.formats.references.files import read_references
from harvest.formats.references.lists import identified
from harvest.formats.references.record import Reference
from harvest.review.duplicates import ReferenceIndex
from harvest.review.provenance import DIRECT
from harvest.sources.openalex.api import Work


class Input(NamedTuple):
    """A file, or the ids on the command line."""

    name: str
    """What the report calls it. The same name on a later run is the same source."""
    references: list[Reference]
    are_seeds: bool

    def marks(self) -> Iterator[str]:
        """What tells these records from others, for the name of a session that was given none."""
        for record in self.references:
            answers = {decision.included for decision in record.decisions}
            yield f"{next(iter(record.keys), None)} {answers.pop() if len(answers) == 1 else None}"
        if not any(record.keys for record in self.references):
            yield from (record.title for record in self.references)


def given_ids(words: Sequence[str]) -> Input:
    return Input(DIRECT, [identified(word, "") for word in words], are_seeds=True)


def read_files(paths: Sequence[Path], *, are_seeds: bool, beside: Sequence[Path] = ()) -> list[Input]:
    """Each file once, under its name; with its folder's, if another of these or of `beside` has that name."""
    others = {path.resolve() for path in beside}
    files = {path.resolve(): path for path in paths if path.resolve() not in others}
    names = Counter(path.name for path in (*files, *others))
    return [
        Input("/".join(whole.parts[-1 - (names[whole.name] > 1) :]), read_references(path), are_seeds)
        for whole, path in files.items()
    ]


@dataclass
class Paper:
    """The records of one paper in this run's files and searches."""

    reference: Reference
    sources: Counter[str] = field(default_factory=Counter)
    is_seed: bool = False
    node: str = ""
    """Its id, if OpenAlex has none for it."""
    cites: list[str] = field(default_factory=list)
    looked_up: bool = False
    is_matched: bool = False

    @property
    def is_readable(self) -> bool:
        """Whether there is anything to screen."""
        return bool(self.reference.text) or self.is_matched

    def join(self, other: "Paper") -> None:
        self.reference, self.cites = self.reference.completed(other.reference), self.cites or other.cites
        self.sources += other.sources
        self.is_seed |= other.is_seed

    def match(self, work: Work) -> None:
        own, theirs = self.reference, work.record
        # A DOI beside the right PubMed id may be mistyped.
        doi = (own.pmid and own.pmid == theirs.pmid and theirs.doi) or own.doi
        self.reference = replace(own, doi=doi, pmid=theirs.pmid or own.pmid, openalex="").completed(theirs)
        self.cites, self.looked_up, self.is_matched = work.references, True, True


def papers(inputs: Iterable[Input]) -> list[Paper]:
    """One for each set of duplicates, in the order of their first records."""
    found: list[Paper] = []
    duplicates = ReferenceIndex[int]()
    for name, references, are_seeds in inputs:
        alike: Counter[str] = Counter()
        for reference in references:
            paper = Paper(reference, Counter([name]), are_seeds)
            if (place := duplicates.find(reference)) is None:
                # The id must be the same on the next run, and differ between two bare "Editorial"s.
                content = repr((reference.text, reference.attributes()))
                alike[content] += 1
                paper.node = (
                    f"record:{hashlib.sha256(f'{content}{alike[content]}'.encode()).hexdigest()[:12]}"
                )
                place = len(found)
                found.append(paper)
            else:
                found[place].join(paper)
            duplicates.add(place, found[place].reference)
    return found
