"""The kinds of publication, under the names that each format has for them."""

import rispy

from harvest.formats.tables import name_key

TYPES = {
    # Ours, which is OpenAlex's: its RIS type, then other formats' names for it.
    "conference-paper": "CPAPER, conf, inproceedings, conference, proceedings paper, proceedings article, "
    "conference proceedings, c",
    "conference-abstract": "ABST, meeting abstract",
    "book-chapter": "CHAP, echap, incollection, inbook, book section, chapter",
    "book": "BOOK, ebook, edbook, edited book, monograph, b",
    "dissertation": "THES, thesis, phdthesis, mastersthesis",
    "report": "RPRT, techreport",
    "preprint": "UNPB, unpd, unpublished, unpublished work, posted content",
    "dataset": "DATA",
    "software": "COMP, computer program",
    "standard": "STAND",
    "reference-entry": "ENCYC",
    "web-page": "ELEC, web, online",
    "article": "JOUR, ejour, journal article, j",
    "other": "GEN, generic, misc, paratext, libguides, peer review, supplementary materials",
}
_OURS = {name_key(name): ours for ours, names in TYPES.items() for name in (ours, *names.split(","))}


def work_type(names: list[str]) -> str:
    """Our name for the type. Of several, the most particular: "Article; Book Chapter" is a chapter."""
    known = {_OURS.get(name_key(part)) for name in names for part in name.split(";")}
    other = (name for name in names if name in rispy.TYPE_OF_REFERENCE_MAPPING)
    return next((ours for ours in TYPES if ours in known), next(other, ""))


def ris_type(name: str) -> str:
    """The RIS type. Reviews, letters, editorials and the like are journal articles."""
    if ours := _OURS.get(name_key(name)):
        return TYPES[ours].partition(",")[0]
    return name if name in rispy.TYPE_OF_REFERENCE_MAPPING else "JOUR"
