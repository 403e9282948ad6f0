import pytest

from harvest import InvalidInput
from harvest.formats.references import lookup_key, read_references
from harvest.formats.seeds import read_ids

RIS = """TY  - JOUR
TI  - First
DO  - 10.1000/A
N1  - ASReview_relevant
ER  -

TY  - JOUR
UR  - https://doi.org/10.1000/b
N1  - RAYYAN-INCLUSION: {"One"=>"Excluded", "Two"=>"Excluded"}
ER  -

TY  - BOOK
T1  - No identifier
ER  -
"""
EXPECTED = [("doi:10.1000/a", True), ("doi:10.1000/b", False), (None, None)]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "seeds").write_bytes(text.encode(encoding))
        return path

    return save


def read(path):
    return [(reference.key, reference.included) for reference in read_references(path)]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (" 10.1000/ABC ", "doi:10.1000/abc"),
        ("DOI: 10.1000/abc.", "doi:10.1000/abc"),
        ("http://dx.doi.org/10.1000%2Fa%3Cb%3E?via=x", "doi:10.1000/a<b>"),
        ("Author (2020). Title (doi:10.1016/S0140-6736(20)1).", "doi:10.1016/s0140-6736(20)1"),
        ("10.1002/(SICI)1<2::AID>3.0.CO;2-#", "doi:10.1002/(sici)1<2::aid>3.0.co;2-#"),
        ("https://openalex.org/w42", "W42"),
        ("PMID: 123", "pmid:123"),
        ("A title", None),
    ],
)
def test_identifiers_as_people_write_them(text, key):
    assert lookup_key(text) == key


@pytest.mark.parametrize(
    "text",
    [
        RIS,
        "\ufeffProvider: a database\r\n\r\n" + RIS.replace("\n", "\r\n"),
        "title,doi,included\nFirst,10.1000/A,1\nSecond,https://doi.org/10.1000/b,0\nNo identifier,,\n",
        "My review\n\nTitle;DOI;Decision\nA, b;10.1000/A;Include\n;;\n"
        "B;10.1000/b;EXCLUDE\nNo identifier;;maybe",
        RIS.replace("DO  - ", "N1  - doi: ").replace("UR  - ", "AB  - After 10.1000/c\nand more\nL2  - "),
        RIS.replace("DO  - ", "KW  - sleep\nAB  - A long one\n10.1000/c\nL3  - "),
        "title,Article DOI,open,Stage 2\nA,10.1000/A,0,Included\nB,10.1000/b,1,excluded\nNo identifier,,1,\n",
        "Title\tUrl\tNotes\nA\thttps://doi.org/10.1000/A\tASReview_relevant\n"
        "B\thttps://doi.org/10.1000/b\tASReview_irrelevant\nNo identifier\t\tASReview_not_seen\n",
    ],
)
def test_exports_of_reference_managers(saved, text):
    assert read(saved(text)) == EXPECTED
    assert "No identifier" in read_references(saved(text))[-1].description


@pytest.mark.parametrize(
    "text", ["10.1000/a\n\n10.1000/b;2\n", "DOI\n10.1000/a\n10.1000/b;2", "10.1000/a, 10.1000/b;2"]
)
def test_lists_of_dois(saved, text):
    assert read(saved(text)) == [("doi:10.1000/a", None), ("doi:10.1000/b;2", None)]


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (RIS.removesuffix("ER  -\n"), "utf-8", "cut short"),
        (RIS, "utf-16", "UTF-8"),
        ("doi,included\n10.1000/a,perhaps\n", "utf-8", "line 2: 'perhaps'"),
        ("10.1000/a,1\n10.1000/b,0\n", "utf-8", "name the columns"),
        ("title,year\nA,2020\n", "utf-8", "no DOI"),
        ("", "utf-8", "no DOI"),
        ("@article{a,\n  doi = {10.1000/a}\n}\n", "utf-8", "BibTeX"),
        ("PMID- 1\nCIN - A comment. doi: 10.1000/c\n", "utf-8", "PubMed"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(saved, text, encoding, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(saved(text, encoding))


@pytest.mark.parametrize("text", ["# mine\na,b\n\n#c\n", 'Note,URL\nx,"a,b"\ny,#c\n'])
def test_ids_of_any_source(saved, text):
    assert read_ids(saved(text)) == ["a,b", "#c"]


@pytest.mark.parametrize("text", ["", "url\n"])
def test_a_file_without_ids_is_refused(saved, text):
    with pytest.raises(InvalidInput, match="no seeds"):
        read_ids(saved(text))
