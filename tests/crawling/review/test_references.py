import io

import openpyxl
import pytest

from harvest import InvalidInput
from harvest.formats.references.files import parse_references
from harvest.formats.references.identifiers import lookup_key
from harvest.formats.references.names import surname_first
from harvest.formats.references.record import Reference

CHAPTER = Reference(
    title="Sleep in mice & men",
    abstract="Half of them, 50%, slept. Others did not.",
    authors=("Müller, Jörg", "van Dijk, Anna"),
    year=2019,
    type="book-chapter",
    venue="Rest",
    volume="7",
    pages="11-19",
    doi="10.1000/w_1",
    pmid="123",
)
ONE_RECORD = {
    "ris": """Provider: a database
1.
TY  - CHAP
T1  - Sleep in <i>mice</i>
&amp; men
AU  - Müller, Jörg
van Dijk, Anna
N2  - Half of them, 50%, slept.
  Others did not.
Y1  - 2019/05//
T2  - Rest
VL  - 7
SP  - 11
EP  - 19
L1  - https://example.org/doi/10.1000/W_1.pdf
AN  - 123
ER  -
""",
    "web of science": """FN Clarivate Analytics Web of Science
VR 1.0
PT B
AU Muller, J
   van Dijk, A
AF Müller, Jörg
   van Dijk, Anna
TI Sleep in mice
   & men
SO Rest
DT Article; Book Chapter
AB Half of them, 50%, slept. Others did not.
CR Smith J, 2020, DOI 10.1000/w3
   Jones K, 2001, DOI 10.1000/w4
PY 2019
VL 7
BP 11
EP 19
DI 10.1000/w_1
PM 123
ER

EF
""",
    "web of science table": "PT\tAF\tTI\tSO\tDT\tAB\tCR\tPY\tVL\tBP\tEP\tDI\tPM\n"
    "B\tMüller, Jörg; van Dijk, Anna\tSleep in mice & men\tRest\tBook Chapter\t"
    'Half of them, 50%, slept. Others did not.\t"Smith" J, DOI 10.1000/w3\t'
    "2019\t7\t11\t19\t10.1000/w_1\t123\t\n",
    "nbib": """
PMID- 123
DP  - 2019 May
TI  - Sleep in mice
      & men
BTI - Rest
VI  - 7
PG  - 11-19
LID - S0048(17)309 [pii]
LID - 10.1000/w_1 [doi]
AB  - Half of them, 50%, slept.
      Others did not.
FAU - Müller, Jörg
AU  - Müller J
FAU - van Dijk, Anna
AU  - van Dijk A
CIN - A comment. doi: 10.1000/w3. PMID: 456
""",
    "endnote": """%0 Book Section
%A Müller, Jörg
%A van Dijk, Anna
%T Sleep in mice & men
%B Rest
%D 2019
%V 7
%P 11-19
%R doi:10.1000/w_1
%M 123
%X Half of them, 50%, slept.
Others did not.
""",
    "bibtex": r"""% Exported
@InCollection{key,
  Title = {{Sleep} in \emph{mice} \& men},
  author = {M{\"u}ller, J\"{o}rg and van Dijk, Anna and others},
  abstract = {Half of them, 50%, slept.
     Others did not.},
  booktitle = "Rest", year = 2019, volume = {7}, pages = {11--19},
  doi = {10.1000/w\_1}, pmid = {123},
  funding = {One}, funding = {Two, see 10.1000/w3},
}
""",
    "csv": "Item Type,Author,Title,Publication Title,Publication Year,Volume,Pages,Abstract Note,DOI,Extra,"
    'Cited DOI\nbookSection,"Müller, Jörg; van Dijk, Anna",Sleep in mice & men,Rest,2019,7,11\u201319,'
    '"Half of them, 50%, slept.\nOthers did not.",10.1000/w_1,PMID: 123,10.1000/w3\n',
}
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


def parsed(text, encoding="utf-8"):
    return parse_references(text.encode(encoding), "file")


def keyed(text):
    return [(record.keys, {one.included for one in record.decisions}) for record in parsed(text)]


def ris(*lines):
    [record] = parsed("\n".join(["TY  - JOUR", "TI  - A title", *lines, "ER  - "]))
    return record


@pytest.mark.parametrize("format", ONE_RECORD)
def test_each_format_gives_the_whole_record_and_nothing_that_it_cites(format):
    def without_address(text):
        return [Reference.of_node(one.text, one.attributes() | {"url": ""}) for one in parsed(text)]

    text = ONE_RECORD[format]
    assert without_address(text) == [CHAPTER]
    joined = "\ufeff" + text.replace("\n", "\r\n")
    assert without_address(joined + joined) == [CHAPTER, CHAPTER]


def test_a_workbook_gives_the_records_of_its_sheets():
    book = openpyxl.Workbook()
    book.active.append(["Searched in May"])
    for row in [
        ["My review"],
        [],
        ["Title", "Year", "PMID", "Included"],
        ["A\nB", 2019, 123, True],
        ["C", None, 5],
    ]:
        (book["Hits"] if "Hits" in book else book.create_sheet("Hits")).append(row)
    book.save(saved := io.BytesIO())
    first, second = parse_references(saved.getvalue(), "hits.xlsx")
    assert (first.title, first.year, first.pmid, first.decisions[0].included) == ("A B", 2019, "123", True)
    assert (first.place, second.pmid, second.decisions) == ("hits.xlsx, sheet Hits, line 4", "5", ())
    with pytest.raises(InvalidInput, match="workbook"):
        parse_references(saved.getvalue()[:500], "cut.xlsx")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (" 10.1000/ABC ", "doi:10.1000/abc"),
        ("DOI: 10.1000/abc.", "doi:10.1000/abc"),
        ("http://dx.doi.org/10.1000%2Fa%3Cb%3E?via=x", "doi:10.1000/a<b>"),
        ("Author (2020). Title (doi:10.1016/S0140-6736(20)1).", "doi:10.1016/s0140-6736(20)1"),
        ("10.1002/(SICI)1<2::AID>3.0.CO;2-#", "doi:10.1002/(sici)1<2::aid>3.0.co;2-#"),
        ("https://example.org/doi/10.1000/abc/abstract;jsessionid=1", "doi:10.1000/abc"),
        ("https://example.org/articles/10.1000/a/b/full#top", "doi:10.1000/a/b"),
        ("https://example.org/content/10.1101/2020.01.01v2.full.pdf", "doi:10.1101/2020.01.01"),
        ("10.1000/abc.pdf", "doi:10.1000/abc"),
        ("10.1000/full", "doi:10.1000/full"),
        ("https://example.org/r?eid=2-s2.0&doi=10.1000%2fabc&md5=1", "doi:10.1000/abc"),
        (
            "https://example.org/login?url=https%3A%2F%2Fx.org%3Fid%3D10.1000%252Fabc%26a%3D1",
            "doi:10.1000/abc",
        ),
        ("https://openalex.org/w42", "W42"),
        ("PMID: 123", "pmid:123"),
        ("123", "pmid:123"),
        ("http://www.ncbi.nlm.nih.gov/pubmed/123?dopt=Abstract", "pmid:123"),
        ("https://www.ncbi.nlm.nih.gov/entrez/query.fcgi?cmd=Retrieve&db=PubMed&list_uids=123", "pmid:123"),
        ("http://www.ncbi.nlm.nih.gov/sites/entrez?Db=pubmed&TermToSearch=123", "pmid:123"),
        ("http://www.ncbi.nlm.nih.gov/entrez/query.fcgi?list_uids=123&db=PubMed", "pmid:123"),
        ("https://pubmed-ncbi-nlm-nih-gov.proxy.example.org/123/", "pmid:123"),
        ("https://example.org/article/10.1000/abc/fulltext.html", "doi:10.1000/abc"),
        ("A title", None),
        ("10.1000/.", None),
    ],
)
def test_identifiers_as_people_write_them(text, key):
    assert lookup_key(text) == key


@pytest.mark.parametrize(
    ("lines", "pmid"),
    [
        (["AN  - 123", "DP  - NLM"], "123"),
        (["AN  - MEDLINE:123", "DB  - Web of Science"], "123"),
        (["N1  - Peer Reviewed. NLM UID: 456. PMID: NLM123."], "123"),
        (["DB  - Scopus", "C2  - 123"], "123"),
        (["DB  - Ovid MEDLINE(R)", "ID  - 123"], "123"),
        (["U1  - 123[pmid]"], "123"),
        (["AN  - 123", "DB  - CINAHL"], ""),
        (["ID  - 123", "C2  - 456"], ""),
        (["N1  - Comment in: Lancet. PMID: 456"], ""),
    ],
)
def test_a_pubmed_id_is_told_from_other_numbers(lines, pmid):
    assert ris(*lines).pmid == pmid


@pytest.mark.parametrize(
    "text",
    [
        RIS,
        "title,doi,included\nFirst,10.1000/A,1\nSecond,https://doi.org/10.1000/b,0\nNo identifier,,\n",
        "My review\n\nTitle;DOI;Decision\nA, b;10.1000/A;Include\n;;\n"
        "B;10.1000/b;EXCLUDE\nNo identifier;;maybe",
        RIS.replace("DO  - ", "N1  - doi: ").replace("UR  - ", "AB  - After 10.1000/c\nand more\nL2  - "),
        RIS.replace("DO  - ", "KW  - sleep\nAB  - A long one\n10.1000/c\n@misc{x}\nL3  - "),
        "title,Article DOI,open,Stage 2\nA,10.1000/A,0,Included\nB,10.1000/b,1,excluded\nNo identifier,,1,\n",
        "Title\tUrl\tNotes\nA\thttps://doi.org/10.1000/A\tASReview_relevant\n"
        "B\thttps://doi.org/10.1000/b\tExclusion reason: Wrong design;\nNo identifier\t\tASReview_not_seen\n",
        "title,doi,asreview_label,included\nA,10.1000/a,,1\nB,10.1000/b,-1,0\nNo identifier,,,\n",
        "title,doi,included,exclusion reason\nA,10.1000/a,1,\nB,10.1000/b,,mice\nNo identifier,,maybe,rats\n",
        "title,doi,Status\nA,10.1000/a,Included\nB,10.1000/b,Excluded - mice\nNo identifier,,\n",
        *(
            f"title,doi,{name}\nA,10.1000/a,1.0\nB,10.1000/b,0.0\nNo identifier,,-1\n"
            for name in ("included_label", "included_final", "included_flag")
        ),
    ],
)
def test_earlier_decisions(text):
    assert keyed(text) == [(["doi:10.1000/a"], {True}), (["doi:10.1000/b"], {False}), ([], set())]
    assert "No identifier" in parsed(text)[-1].description


def test_decisions_keep_their_screeners_and_reasons():
    note = (
        'N1  - RAYYAN-INCLUSION: {"Ann"=>"Included", "Bo"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: mice | X'
    )
    assert ris(note).decisions == ((True, "Ann", ""), (False, "Bo", "mice"))
    assert ris("N1  - Exclusion reason: Wrong design; Bo (2020)").decisions == ((False, "", "Wrong design"),)
    assert ris("N1  - Reason for exclusion: mice").decisions == ((False, "", "mice"),)
    assert parsed("title,decision\nA,Exclude (mice)")[0].decisions == ((False, "", "mice"),)


def test_comparisons_in_an_abstract_are_not_markup():
    abstract = "With 0.01<p = 0.03 in those aged >65, and a<b or b>c."
    assert ris(f'AB  - <p class="x">{abstract}<br /></p>').abstract == abstract


def test_a_range_beside_a_last_page_is_one_range():
    assert ris("SP  - 11-19", "EP  - 19").pages == "11-19"


def test_a_retraction_is_read():
    assert parsed("PMID- 1\nTI  - A\nPT  - Retracted Publication")[0].retracted
    assert parsed("title\nRETRACTED: A study")[0].retracted
    assert not parsed("PMID- 1\nTI  - Retracted papers\nPT  - Retraction of Publication")[0].retracted


@pytest.mark.parametrize(
    "text",
    [
        "10.1000/a\n\n10.1000/b;2\n",
        "DOI\n10.1000/a\n10.1000/b;2",
        "10.1000/a, 10.1000/b;2",
        "My papers\n1. doi:10.1000/a\nNg, A. (2020). A title: more. Rest, 7. https://doi.org/10.1000/b;2",
    ],
)
def test_lists_of_dois(text):
    assert [keys for keys, _ in keyed(text) if keys] == [["doi:10.1000/a"], ["doi:10.1000/b;2"]]


def test_pubmed_ids_as_a_spreadsheet_shows_them():
    cells = ["31421429.0", "31,421,429", "31 421 429", "3.1421429E+07", "3.14E+07"]
    records = parsed("title;pmid\n" + "".join(f"A;{cell}\n" for cell in cells))
    assert [record.pmid for record in records] == ["31421429"] * 4 + [""]


def test_a_list_of_pubmed_ids():
    assert [keys for keys, _ in keyed("31421429\n21553931\n")] == [["pmid:31421429"], ["pmid:21553931"]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RIS.removesuffix("ER  -\n"), "cut short"),
        (RIS.replace("ER  -\n", "", 1), "cut short"),
        ("PT J\nCR Smith J, 2020, DOI 10.1000/w3\nDI 10.1000/w1\n", "cut short"),
        ("@article{a,\n  title = {Cut\n", "line 1"),
        ("doi,included\n10.1000/a,perhaps\n", "line 2: 'perhaps'"),
        ("doi,excluded\n10.1000/a,1\n", "'excluded' may hold decisions"),
        ("10.1000/a,1\n10.1000/b,0\n", "name the columns"),
        ("", "no DOI"),
        ("RT Journal Article\nDO 10.1000/a\nCR Smith J, 2020, DOI 10.1000/w3\n", "known format"),
        ('[{"DOI": "10.1000/a", "year": 2020, "reference": [{"DOI": "10.1000/w3"}]}]', "known format"),
        ("<xml><record><year>2020</year><cites>10.1000/w3</cites></record></xml>", "known format"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parsed(text)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Michael J. Callaghan", "Callaghan, Michael J."),
        ("Ludwig van der Berg", "van der Berg, Ludwig"),
        ("Martin Luther King Jr.", "King, Martin Luther, Jr."),
        ("Adler D.G.", "Adler, D.G."),
        ("van Dijk AM", "van Dijk, AM"),
        ("Ng, A", "Ng, A"),
        ("World Health Organization", "World Health Organization"),
    ],
)
def test_names_are_written_surname_first(name, written):
    assert surname_first(name) == written
