"""DOIs, PubMed ids and OpenAlex ids, as people and databases write them."""

import re
from urllib.parse import unquote

DOI = re.compile(r"\b10\.\d{1,9}(?:\.\d+){0,3}/\S{1,300}")
ADDRESS = re.compile(r"(?:https?://|\bwww\.|\bdoi\.org/)\S+", re.IGNORECASE)
PUBLISHER_TAIL = re.compile(
    r"(?:/(?:abstract|full|fulltext(?:\.html)?|e?pdf|pdfdirect|html?|meta|summary|references"
    r"|suppinfo|asset/.*)"
    r"|(?:v\d+)?\.(?:full(?:-text)?|abstract|long|short)|\.pdf(?:\+html)?"
    r"|;jsessionid=.*|[?&]\w+=.*|/)$"
)
WORK = re.compile(r"(?:(?:https?://)?(?:api\.)?openalex\.org/(?:works/)?)?(W\d+)", re.IGNORECASE)
NCBI = r"ncbi[.-]nlm[.-]nih[.-]gov[\w.:-]{0,100}/"
"""Also as a library's proxy rewrites it."""
PMID = re.compile(
    r"(?:\b(?:PMID|PubMed ID|MEDLINE)[:=/\s]{0,3}(?:NLM)?"
    rf"|pubmed[.-]{NCBI}|pubmed\.gov/|{NCBI}(?:m/)?pubmed/?(?:\?term=)?"
    r"|db=pubmed\S{0,100}(?:list_uids|TermToSearch)=|list_uids=(?=\S{0,100}db=pubmed)"
    r"|europepmc\.org/(?:abstract|article)/MED/|\b(?=\d+ ?\[pmid\]))([1-9]\d{0,8})\b",
    re.IGNORECASE,
)
BARE_PMID = re.compile(r"([1-9]\d{0,7})(?:[.,]0+)?")
"""A spreadsheet may have made a decimal of it."""


def find_doi(text: str) -> str:
    """The DOI in a text, in lower case: bare, in an address or its query, or in a citation. Or ""."""
    address = ADDRESS.search(text)
    # A library's proxy wraps one address in another, and so escapes it twice.
    parts = re.split(r"[?&]|(?<!-)#", unquote(unquote(address[0]))) if address else []
    for part in (*parts, re.sub(r"\S*%2[Ff]\S*", lambda word: unquote(word[0]), text[:2000])):
        if found := DOI.search(part):
            return _trimmed(found[0].lower().replace("\\_", "_"))
    return ""


def _trimmed(doi: str) -> str:
    """Without the punctuation of the sentence around it, and without the page that a publisher adds."""
    while True:
        shorter = doi.rstrip(".,;\"'}")
        if shorter[-1] in ")]>" and sum(map(shorter.count, ")]>")) > sum(map(shorter.count, "([<")):
            shorter = shorter[:-1]
        prefix, _, suffix = shorter.partition("/")
        shorter = f"{prefix}/{PUBLISHER_TAIL.sub('', suffix)}"
        if shorter == doi:
            return doi if suffix else ""
        doi = shorter


def find_pmid(text: str, *, bare: bool = False) -> str:
    """The PubMed id that a text names or links to, or "". With `bare`, a number alone is one too."""
    found = (bare and BARE_PMID.fullmatch(text.strip())) or PMID.search(text)
    return found[1] if found else ""


def find_work(text: str) -> str:
    """The OpenAlex id that a text is, or ""."""
    found = WORK.fullmatch(text.strip())
    return found[1].upper() if found else ""


def lookup_key(text: str) -> str | None:
    """The identifier in a text as OpenAlex looks it up: `W...`, `doi:...` or `pmid:...`."""
    if work := find_work(text):
        return work
    if doi := find_doi(text):
        return f"doi:{doi}"
    return f"pmid:{pmid}" if (pmid := find_pmid(text, bare=True)) else None
