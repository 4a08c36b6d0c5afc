"""Papers whose every quantity is known, and the score of a list of candidates against them.

The papers in `papers/` are invented and model-written, and their values are model-labelled as
`«as printed|value|unit»`. A line of `---` ends a page, so the true page owes nothing to our parser.
"""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from html import escape
from pathlib import Path

from harness.claims.units import convert
from tests.pdf.typeset import SCRIPT, libreoffice, pdflatex

FOLDER = Path(__file__).parent / "papers"
_KNOWN = re.compile(r"«(.*?)\|(.*?)\|(.*?)»")
_DISPLAY = re.compile(r"\$\$ (.*) \$\$ (\d+)")
_TEX = {"%": r"\%", "Å": r"\AA{}", "–": "--", "°": r"$^\circ$", "&": r"\&"}
_TEX_MATH = {"−": "-", "×": r"\times", "±": r"\pm", "μ": r"\mu", "α": r"\alpha", "ρ": r"\rho", "Ω": r"\Omega"}
_TEX_MATH |= {
    "≈": r"\approx",
    "∼": r"\sim",
    "Δ": r"\Delta",
    "·": r"\cdot",
    "<": "<",
    ">": ">",
    "λ": r"\lambda",
}


@dataclass(frozen=True)
class Score:
    known: int
    missed: list
    # Candidates that are none of the known values, and the numerals that could have become such.
    noise: list
    other_numerals: int


class KnownPaper:
    def __init__(self, path):
        self.name = path.stem
        self._marked = path.read_text().split("\n---\n")
        self.pages = [_KNOWN.sub(r"\1", page).strip() for page in self._marked]
        self.title = self.pages[0].splitlines()[0].removeprefix("# ")
        self.values = [
            (Decimal(value), unit, number)
            for number, page in enumerate(self._marked, 1)
            for _, value, unit in _KNOWN.findall(page)
        ]

    def score(self, candidates):
        left = [found for found in candidates if found.value is not None]
        missed = []
        for value, unit, page in self.values:
            same = (
                c for c in left if (Decimal(c.value), c.page) == (value, page) and _is(c.unit or "", unit)
            )
            if match := next(same, None):
                left.remove(match)
            else:
                missed.append((value, unit, page))
        # A known value with a wrong unit is a miss, and is not counted again as noise.
        misread = Counter((value, page) for value, _, page in missed)
        noise = [found for found in left if not misread[Decimal(found.value), found.page]]
        rest = re.sub(r"_\{.*?\}", "", _KNOWN.sub("", " ".join(self._marked)))
        return Score(len(self.values), missed, noise, len(re.findall(r"\d+(?:\.\d+)*", rest)))

    def by_latex(self, folder, options="10pt,twocolumn"):
        pages = ("\n\n".join(map(_latex_block, page.split("\n\n"))) for page in self.pages)
        return pdflatex(folder, "\n\\clearpage\n".join(pages), options, r"\usepackage{amsmath}\sloppy")

    def by_office(self, folder):
        pages = ["".join(map(_office_block, page.split("\n\n"))) for page in self.pages]
        numbered = (f"{page}<text:p/><text:p>{number}</text:p>" for number, page in enumerate(pages, 1))
        return libreoffice(folder, '<text:p text:style-name="new-page"/>'.join(numbered))


def known_papers(name):
    return [KnownPaper(path) for path in sorted((FOLDER / name).glob("*.md"))]


def _is(found, unit):
    if not found or not unit:
        return found == unit
    try:
        return convert(Decimal(1), found, unit) == 1
    except ValueError:
        return False


def _rows(block):
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in block.splitlines()]


def _latex(text):
    text = "".join(_TEX.get(c) or (f"${{{_TEX_MATH[c]}}}$" if c in _TEX_MATH else c) for c in text)
    return SCRIPT.sub(lambda script: f"${{}}{script[0]}$", text)


def _latex_block(block):
    if block.startswith("# "):
        return rf"\begin{{center}}\LARGE {_latex(block[2:])}\end{{center}}"
    if block.startswith("## "):
        return rf"\section*{{{_latex(block[3:])}}}"
    if display := _DISPLAY.fullmatch(block):
        formula = "".join(f"{_TEX_MATH[c]} " if c in _TEX_MATH else c for c in display[1])
        return rf"\begin{{equation}}{formula}\tag{{{display[2]}}}\end{{equation}}"
    if not block.startswith("|"):
        return _latex(block)
    head, *body = ("{}" + " & ".join(map(_latex, row)) + r" \\" for row in _rows(block))
    columns = "l" + "c" * head.count(" & ")
    table = rf"\begin{{tabular}}{{{columns}}}\hline {head}\hline {' '.join(body)}\hline\end{{tabular}}"
    return rf"\begin{{center}}{table}\end{{center}}"


def _office(text, style=None):
    def span(name, content):
        return f'<text:span text:style-name="{name}">{content}</text:span>'

    marked = SCRIPT.sub(lambda script: span("up" if script[1] == "^" else "down", script[2]), escape(text))
    return f"<text:p>{span(style, marked) if style else marked}</text:p>"


def _office_block(block):
    if block.startswith("#"):
        return _office(block.lstrip("# "), "heading") + "<text:p/>"
    if display := _DISPLAY.fullmatch(block):
        return _office(f"{display[1]} ({display[2]})", "italic") + "<text:p/>"
    if not block.startswith("|"):
        return _office(block) + "<text:p/>"
    rows = [[f"<table:table-cell>{_office(cell)}</table:table-cell>" for cell in row] for row in _rows(block)]
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    columns = f'<table:table-column table:number-columns-repeated="{len(rows[0])}"/>'
    return f"<table:table>{columns}{body}</table:table><text:p/>"
