"""Two-column pages from pdfLaTeX with more than prose in their columns."""

import re
import shutil

import pytest

from harness.plans.sources.search import Search
from harness.plans.sources.spelling import fragments_of
from harness.plans.sources.texts import Text
from tests.needs import need
from tests.pdf import typeset
from tests.pdf.drawn import pdf, text

WORDS = "The sample was held at a constant temperature while we measured its density with some care. "


def prose(name, sentences=3):
    return f"\n\n{name}0 {WORDS * sentences} {name}1.\n\n"


def tabular(name, cells=3, wide=False):
    rows = r"\\".join(" & ".join([f"{name}{y}", *(f"{y}.{x}" for x in range(1, cells))]) for y in range(4))
    if wide:
        spread = r"@{\extracolsep{\fill}}" + "l" * cells
        return rf"\begin{{tabular*}}{{\textwidth}}{{{spread}}}{rows}\end{{tabular*}}"
    return rf"\begin{{tabular}}{{{'l' * cells}}}\hline {rows}\\\hline\end{{tabular}}"


def table(name):
    return rf"\begin{{center}}Table 1: Levels.\par\medskip {tabular(name)}\end{{center}}"


def references(name):
    items = (rf"\bibitem{{{name}{n}}} {name}{n}, J. Chem. Phys. Lett. Rev. 34, 57 (1929)." for n in range(4))
    return rf"\begin{{thebibliography}}{{9}}{''.join(items)}\end{{thebibliography}}"


def columns(left, right, top=""):
    return rf"\twocolumn[{{{top}}}]{left}\newpage {right}"


FIGURE = r"\noindent\rule{\linewidth}{4cm}\par Figure 1: Zb0."
EQUATION = r"\begin{equation} x = y - \frac{1}{2}z \end{equation}"
WRAPPED = (
    r"\begin{tabular}{lp{5cm}p{3cm}l} Za0 & 0.1 & 0.2 & 0.3\\"
    rf"Za1 & {WORDS} & 1.2 & 1.3\\ Za2 & 2.1 & 2.2 & 2.3\end{{tabular}}\vspace{{20pt}}"
)
SENTENCES = "".join(rf"Za{n} is the level that we found & {n}.1 & {n}.2\\" for n in range(4))
# The names are in the alphabet's order when the page is read as it should be.
LAYOUTS = {
    "a table beside references": columns(table("Za") + EQUATION + prose("Zb", 8), references("Zc")),
    "references beside a table": columns(references("Za"), table("Zb")),
    "a table beside prose": columns(table("Za") + prose("Zb"), prose("Zc", 6)),
    "prose beside a table": columns(prose("Za", 6), table("Zb") + prose("Zc")),
    "a table beside a figure": columns(table("Za") + WORDS * 4, FIGURE + prose("Zc")),
    "a table beside a last word": columns(table("Za") + prose("Zb"), "Zc0."),
    "a table atop each column": columns(table("Za") + prose("Zb"), table("Zc") + prose("Zd")),
    "a table under each column": columns(prose("Za") + table("Zb"), prose("Zc") + table("Zd")),
    "two tables and no more": columns(table("Za"), table("Zb")),
    "a short last page": columns(prose("Za", 2), prose("Zb", 0)),
    "plain headings at one height": columns(rf"Za0\bigskip{prose('Zb')}", rf"Zc0\bigskip{prose('Zd')}"),
    "a wide table": columns(prose("Zb"), prose("Zc"), tabular("Za", 6, wide=True) + r"\vspace{20pt}"),
    "a wide table over two narrow ones": columns(
        table("Zb") + prose("Zc"), table("Zd"), tabular("Za", 6, wide=True) + r"\vspace{20pt}"
    ),
    "a wide table alone": columns(r"\mbox{}", "", tabular("Za", 6, wide=True)),
    "a wide table with a wrapped cell": columns(prose("Zb"), prose("Zc"), WRAPPED),
    "a wide table of sentences": columns(
        prose("Zb"), prose("Zc"), rf"\begin{{tabular}}{{p{{9cm}}ll}}{SENTENCES}\end{{tabular}}\vspace{{20pt}}"
    ),
}


@pytest.fixture(scope="module", params=["10pt", "11pt"])
def pages(request, read, tmp_path_factory):
    need(shutil.which("pdflatex"), "pdflatex (apt-get install texlive-latex-base)")
    folder = tmp_path_factory.mktemp("columns")
    paper = typeset.pdflatex(folder, "".join(LAYOUTS.values()), f"{request.param},twocolumn")
    return {name: page.markdown for name, page in zip(LAYOUTS, read(paper), strict=True)}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_columns_come_one_after_the_other_and_tables_keep_their_rows(pages, layout):
    assert re.findall(r"Z[a-z]\d", pages[layout]) == sorted(set(re.findall(r"Z[a-z]\d", LAYOUTS[layout])))
    rows = re.findall(r"Z[a-z]\d(?: & \d\.\d)+", LAYOUTS[layout])
    assert {row.replace("&", "|") for row in rows} <= set(pages[layout].splitlines())


def test_an_equation_and_the_page_number_keep_their_places(pages):
    page = pages["a table beside references"]
    assert "x = y − (1/2)z | (1)" in page.splitlines() and page.endswith("(1929).\n\n1")


def test_a_wrapped_cell_leaves_its_row_whole(pages):
    assert re.search(r"Za1 \| The sample.* \| 1\.2 \| 1\.3\n", pages["a wide table with a wrapped cell"])


def test_a_wide_table_of_sentences_is_not_taken_for_columns(pages):
    assert "Za2 is the level that we found | 2.1 | 2.2" in pages["a wide table of sentences"].splitlines()


def test_a_table_that_is_drawn_column_by_column_is_read_as_rows(read):
    cells = [(f"The energy of the level number {n}", f"{n}.1", f"{n}.2") for n in range(5)]
    drawn = (text(row[x], 72 + 200 * x, 700 - 12 * y) for x in range(3) for y, row in enumerate(cells))
    assert read(pdf("".join(drawn)))[0].markdown.splitlines() == [" | ".join(row) for row in cells]


def test_a_sentence_that_runs_on_past_a_table_on_the_next_page_can_be_quoted(pages):
    before = "Prose.\n\nThe constant follows from\n\n7"
    search = Search(fragments_of("The constant follows from x = y − ½z Zb0 The sample was held"))
    assert Text("paper", [before, pages["a table beside references"]]).places(search) == [(1, 2)]
