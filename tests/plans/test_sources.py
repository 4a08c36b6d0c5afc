"""Quotations as models write them, against sources as parsers spell them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.claims.pack import bundled_packs, load_pack
from harness.pdf.client import PdfClient
from harness.pdf.document import Page, ParsedPdf
from harness.plans.parser import parse_plan
from harness.plans.sources.citations import MAX_QUOTATIONS, check_citations
from harness.plans.sources.library import Library
from harness.plans.sources.quotes import quotes_in
from harness.plans.sources.search import Search
from harness.plans.sources.spelling import fragments_of, pieces_of
from harness.runs.misquotes import warnings_of
from tests.scenes import write_files

PAGES = [
    "Acta 61, 5497 (2013)\n\nOn copper\n\nWe study the metal.",
    "5498 Smith\n\nWe use the EAM1 potential, with a cutoff of 500 eV. It's not shifted.\n\nThe forces fall",
    "Acta 61 5499\n\nFigure 2. A slab.\n\nbelow a tolerance that is small.",
]


class Parsed:
    """Stands for the parser. The "PDF" is its own pages, with a form feed between them."""

    def parse(self, data):
        texts = enumerate(data.decode().split("\f"), start=1)
        pages = [Page(number=n, markdown=text, warnings=[] if text else ["A scan."]) for n, text in texts]
        return ParsedPdf(sha256="", parser="", pages=pages, page_count=len(pages))


@pytest.fixture
def check(pack):
    def check(*method, files=None, parser=None):
        write_files(pack / "agent_view", {"paper/paper.pdf": "\f".join(PAGES)} if files is None else files)
        return check_citations(method, Library(load_pack(pack), parser or Parsed()))

    return check


def holds(source, quotation):
    return Search(fragments_of(quotation)).finds(pieces_of(source))


@pytest.mark.parametrize(
    "form",
    [
        'EAM1 (paper p. {page}: "{words}")',
        "EAM1 (page {page}, “{words}”)",
        "EAM1 (pp. {page}–{page}: '{words}')",
        'EAM1 — *"{words}"* (paper, p.{page})',
        'EAM1 ("{words}", p. {page})',
        'EAM1, paper (p. {page}): \\"{words}\\"',
        'EAM1, paper p. {page} ("{words}")',
        '| Potential | EAM1 | p. {page} | "{words}" |',
        'LAMMPS\'s "eam/alloy" style, `pair "x y z"` [paper.pdf, Sec. 2.1, p. {page}: ‘{words}’]',
        'EAM1 (paper, section "Details of the model", p. {page}: "{words}"; assumed to be the 2001 file)',
    ],
)
def test_a_quotation_is_held_to_its_page_however_it_is_cited(check, form):
    cases = [
        (2, "we use the EAM1 potential"),
        (1, "we use the EAM1 potential"),
        (2, "we use a new potential"),
    ]
    method = [form.format(page=page, words=words) for page, words in cases]
    citations = check(*method)
    assert [c.finding for c in citations] == ["found", "elsewhere", "absent"]
    assert [(c.setting, c.quotation) for c in citations] == [(m, c[1]) for m, c in zip(method, cases)]  # noqa: B905
    assert citations[1].remark == "It is on page 2 of paper.pdf, not on page 1."


@pytest.mark.parametrize(
    ("setting", "findings"),
    [
        ('(pp. 1-3: "a cutoff of 500 eV")', ["found"]),
        ('(p. 5498: "a cutoff of 500 eV")', ["found"]),
        ('(pp. 5497-98: "a cutoff of 500 eV")', ["found"]),
        ('(p. 224106-2: "a cutoff of 500 eV")', ["found"]),
        ('(p. 5499: "a cutoff of 500 eV")', ["elsewhere"]),
        ('(p. 9: "a cutoff of 500 eV")', ["elsewhere"]),
        ('(p. 2: "The forces fall below a tolerance")', ["found"]),
        ('(p. 3: "The forces fall below a tolerance")', ["found"]),
        ('(p. 2: "400 eV")', ["absent"]),
        ('(p. 2: "It\'s not shifted" and "the EAM2 file"; p. 1: "the metal")', ["found", "absent", "found"]),
        ("(p. 2: 'It's not shifted')", ["found"]),
        ('(the claim: "squares from 1 to 10")', ["found"]),
        ('(the question on total: "The sum of the squares")', ["found"]),
        ('(paper p. 1: "squares from 1 to 10")', ["elsewhere"]),
        ('(assets/data.txt: "1 2 3")', ["found"]),
        ('(data.txt: "1 2 4")', ["absent"]),
        ('500 eV ("a cutoff of 400 eV")', ["absent"]),
        ('No shift: paper p. 2 says "a cutoff of 400 eV"', ["absent"]),
        ('500 eV (Computational details: "a cutoff of 400 eV")', ["absent"]),
        ('Equation of state: "third order Birch Murnaghan"', []),
        ('Smearing (not given on p. 2: "Gaussian smearing of any width")', []),
        ('Units: "metal" (paper p. 2)', []),
        ('"very tight" settings (assumed)', []),
        ('(assumed: the paper does not say "Gaussian smearing of any width")', []),
        ('(LAMMPS manual p. 3: "the default is a cutoff of none")', []),
        ("a 5' end and a 3' end, of 2\" and 4\" (paper p. 2)", []),
    ],
)
def test_what_counts_as_a_quotation_and_as_its_source(check, setting, findings):
    assert [citation.finding for citation in check(setting)] == findings


def test_a_supplement_has_pages_of_its_own_and_markdown_has_none(check):
    files = {"paper/main.md": "We **relax** the\ncell.", "paper/mmc1.pdf": "Title\fA mesh of 8 points."}
    citations = check(
        '(paper p. 7: "we relax the cell")',
        '(SI p. S2: "a mesh of 8")',
        '(Supporting Information, p. 1: "a mesh of 8")',
        '(SI: "we relax the cell")',
        files=files,
    )
    assert [citation.finding for citation in citations] == ["found", "found", "elsewhere", "elsewhere"]


def test_what_cannot_be_read_accuses_nobody(check):
    (scan,) = check('(p. 2: "anything")', files={"paper/paper.pdf": "Title\f"})
    (broken,) = check('(p. 1: "anything")', files={}, parser=PdfClient.from_environment())
    assert (scan.finding, broken.finding, warnings_of([scan, broken])) == ("unchecked", "unchecked", [])
    assert "page 2" in scan.remark and "not a PDF" in broken.remark


def test_a_plan_full_of_quotations_gives_a_short_list(check):
    citations = check(*(f'(p. 1: "{"invented " * 30}{n}")' for n in range(300)))
    warnings = warnings_of(citations)
    assert (len(citations), citations[-1].finding) == (MAX_QUOTATIONS + 1, "unchecked")
    assert len(warnings) == 11 and max(map(len, warnings)) < 250 and warnings[-1].startswith("190 more")


@pytest.mark.parametrize(
    ("source", "quotation"),
    [
        ("the same po-\ntential, self-\nconsistently", "The same potential, self-consistently"),
        ("a ﬁnite diﬀerence by Schrödinger", "a finite difference by Schrodinger"),
        ("below 10^{-6} eV Å^{-1}", "below 10⁻⁶ eV A^-1"),
        ("below 1 × 10^{−6} eV/Å", "below 1e-06 eV/Angstrom"),
        ("of 2 ×10^{-3} and 4 × 4 × 4", "of 2e-3 and 4x4x4"),
        ("slope of σ_{xx} at 90° ± 2 μm", r"slope of $\sigma_{xx}$ at 90 degrees +/- 2 um"),
        ("of [4?]100 [m?]m at [?] = [?]3", "of >100 μm at α = −3"),
        ("of [4?]100 nm", "of [4?]100 nm"),
        ("the potential^{12,14-16} of Ni [3, 4] (Daw et al., 1984) is", "the potential of Ni is"),
        ("hot (we heat the cell to 2000) and", "heat the cell"),
        ("the potential^{12} is", "the potential12 is"),
        ("for 100,000 steps of 3–4 fs", "for 100000 steps of 3 - 4 fs"),
        ("11 we relax the\n12 whole cell", "we relax the whole cell"),
        ("We relaxed all of the cell, then the atoms.", "[W]e relax[ed] … the cell [...] atoms"),
        ("| C_{11} | 151.4 |", "C11 = 151.4"),
        ("we take ħ^{2}/2 =\n16.857629 u Å^{2} cm^{-1}", "we take ħ²/2 = 16.857629 u Å² cm⁻¹"),
        ("h\u0304ω, ħω, ħω and ħω", "ℏω, h\u0304ω, \\hbar\\omega and h-bar omega"),
        ("ω^{2}_{e} and SO^{2-}_{4} and ∫^{∞}_{0} f", r"ω_e^2 and SO₄²⁻ and \int_0^\infty f"),
        ("x^{2}_{i} in ∑_{i<j} u or ∑_{k} v", "x^2_i in Σ_{i<j} u or sum_k v"),
        ("ℓ = sinh x [3] of", r"$\ell = \sinh x$~\cite{morse} of"),
        ("Møller, Weiß and Lukasz ˇ on", "Moller, Weiss and Łukasz on"),
        ("F = −kx, (1)\nwhere E = 2, | (A2)\n\nand", "F = -kx, where E = 2, and"),
        ("F = −kx, (1)\nwhere", "F = -kx, (1) where"),
        ("ν_{01} − (1/2)ν_{02}", "ν01 -½ν02"),
        ("of 1×\n10^{-8} eV in 0.6–\n3.0 Å", "of 1×10⁻⁸ eV in 0.6–3.0 Å"),
        ("of 10^{-8} eV", r"of $1 \times 10^{-8}$ eV"),
        ("the energy^{a} is", "the energy is"),
        ("an e[?]cient [?]t", "an efficient fit"),
        ("along [110] 我们使用势函数", "along [110] … 使用势"),
    ],
)
def test_an_honest_copy_is_found(source, quotation):
    assert holds(source, quotation)


@pytest.mark.parametrize(
    ("source", "quotation"),
    [
        ("a cutoff of 500 eV", "a cutoff of 50"),
        ("a cutoff of 1500 eV", "500 eV"),
        ("a step of 1.5 fs", "a step of 15 fs"),
        ("below 10^{-6} eV", "below 10^6 eV"),
        ("below 10^{-6} eV", "below 1e-8 eV"),
        ("below 10^{6} eV", "below 10 eV"),
        ("an energy of −3.5 eV", "an energy of 3.5 eV"),
        ("it is not shifted", "it is shifted"),
        ("unstable at 5 K", "stable at 5 K"),
        ("first this, then that", "then that … first this"),
        ("of [4?]100 nm", "of 900 nm"),
        ("we take ħ = 1", "we take h = 1"),
        ("of x^{2}_{3} here", "of x_2^3 here"),
        ("a length of 3.52(2)\nÅ", "a length of 3.52(4) Å"),
        ("a decay e^{a} here", "a decay e here"),
    ],
)
def test_a_changed_number_or_word_is_not(source, quotation):
    assert not holds(source, quotation)


WORDS = st.sampled_from(
    [
        "the",
        "relaxed",
        "self-consistent",
        "cell",
        "0.25",
        "eV",
        "10^{-3}",
        "Å",
        "σ_{xy}",
        "(PBE),",
        "4",
        "×",
        "fcc.",
    ]
)


@given(st.lists(WORDS, min_size=4, max_size=30), st.randoms())
def test_any_stretch_is_found_wherever_the_lines_break_and_not_with_a_word_added(words, random_):
    source = "".join(word + random_.choice([" ", "\n", "\n\n"]) for word in words)
    start = random_.randrange(len(words) - 2)
    stretch = words[start : start + random_.randint(3, 12)]
    if fragments_of(" ".join(stretch)):
        assert holds(source, " ".join(stretch))
    stretch.insert(random_.randrange(len(stretch)), "never")
    assert not holds(source, " ".join(stretch))


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*"\"'“”‘’`()[];|\\ …\0²-", "p. 3", "pp. 9-", "SI", "word "]) | st.text(max_size=2)
    )
)
def test_any_line_gives_only_quotations_that_it_holds(parts):
    setting = "".join(parts)
    for quote in quotes_in(setting, lambda _: False):
        assert quote.text in setting.replace("\0", " ").replace('\\"', '"') and len(quote.cited.pages) < 1000


@pytest.mark.parametrize(
    "plan", sorted(bundled_packs().glob("*/reference/solution/plan.md")), ids=lambda p: p.parts[-4]
)
def test_the_bundled_references_draw_no_warning(plan):
    library = Library(load_pack(plan.parents[2]), PdfClient.from_environment())
    assert warnings_of(check_citations(parse_plan(plan.read_text()).method, library)) == []
