"""Specimens set by pdfLaTeX and LibreOffice, each with the text that should come out of it.

A case is written as we expect to read it, such as `10^{20} cm^{-3}`, and turned into each typesetter's input.
"""

import os
import random
import re
import subprocess
from dataclasses import dataclass
from html import escape

SCRIPT = re.compile(r"([\^_])\{([^{}]*)\}")
LOOK_ALIKES = [
    "1020 cm^{-1}",
    "1020 K",
    "10 20",
    "1023 atoms",
    "105 eV",
    "10-3",
    "2 × 1019",
    "Fig. 2b",
    "CO2",
]
_UNITS = ["cm^{-3}", "m^{2}", "s^{-1}", "Pa", "J mol^{-1} K^{-1}"]
_FORMULAS = [
    "Fe_{2}O_{3}",
    "k_{B}T",
    "Cl^{-}",
    "Fe^{3+}",
    "^{13}C",
    "Ga_{1-x}Al_{x}As",
    "t^{1/2}",
    "10^{-0.5}",
]
_FILLER = "the sample was held at a constant temperature while we measured its density with some care"


@dataclass(frozen=True)
class Case:
    """`label` and the word `stop` stand around the case on the page, so that it can be found again."""

    label: str
    text: str
    place: str

    def found_in(self, parsed):
        found = re.search(rf"{self.label}(.*?)stop", parsed, re.DOTALL)
        return found[1] if found else ""

    def survives_in(self, parsed):
        """Spaces and the kind of dash aside, so that no parser loses on a matter of style."""
        return _bare(self.found_in(parsed)) == _bare(self.text)


def _bare(text):
    return re.sub(r"\s", "", text).translate(str.maketrans("−–", "--"))


def cases(seed, powers=24):
    chance = random.Random(seed)
    texts = [
        f"{chance.randint(11, 99) / 10} × 10^{{{chance.choice([-1, 1]) * chance.randint(1, 30)}}} "
        + chance.choice(_UNITS)
        for _ in range(powers)
    ]
    texts += _FORMULAS + LOOK_ALIKES
    chance.shuffle(texts)
    places = ["body", "heading", "table", "body", "note", "italic"]
    labels = (f"Q{a}{b}q" for a in "abcdeghkmn" for b in "abcdeghkmn")
    return [Case(next(labels), text, places[index % len(places)]) for index, text in enumerate(texts)]


def pdflatex(folder, body, options="10pt", preamble=""):
    source = rf"\documentclass[{options}]{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(source)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    # Fonts that TeX makes on the way stay out of the home folder.
    environment = {**os.environ, "TEXMFVAR": str(folder / "texmf")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    return (folder / "paper.pdf").read_bytes()


def latex_specimen(folder, chosen, seed, options="10pt,twocolumn", text_scripts=False):
    """With `text_scripts`, scripts are set in the text font, else in mathematics."""

    def script(found):
        if text_scripts:
            command = "textsuperscript" if found[1] == "^" else "textsubscript"
            return rf"\{command}{{{found[2].replace('-', '--')}}}"
        return f"${found[0]}$"

    shapes = {
        "body": "%s",
        "italic": r"\textit{%s}",
        "heading": r"\subsection*{%s}",
        "note": r"\footnote{ %s}",
        "table": "\n\n" + r"\begin{tabular}{|l|l|}\hline value & %s \\\hline\end{tabular}" + "\n\n",
    }
    chance = random.Random(seed)
    parts = []
    for case in chosen:
        marked = SCRIPT.sub(script, case.text).replace("×", r"$\times$")
        parts += [_filler(chance), shapes[case.place] % f"{case.label} {marked} stop"]
    return pdflatex(folder, " ".join(parts), options, r"\pagestyle{empty}\sloppy\interlinepenalty=10000 ")


def libreoffice(folder, body, font="Liberation Serif", columns=1):
    spaces = {
        "office": "office:1.0",
        "style": "style:1.0",
        "text": "text:1.0",
        "table": "table:1.0",
        "fo": "xsl-fo-compatible:1.0",
    }
    declared = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}"' for k, v in spaces.items())
    looks = {
        "up": 'style:text-position="super 58%"',
        "down": 'style:text-position="sub 58%"',
        "italic": 'fo:font-style="italic"',
        "heading": 'fo:font-size="15pt" fo:font-weight="bold"',
        "note": 'fo:font-size="8pt"',
    }
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
        for name, look in looks.items()
    )
    styles += (
        '<style:style style:name="new-page" style:family="paragraph">'
        '<style:paragraph-properties fo:break-before="page"/></style:style>'
    )
    (folder / "paper.fodt").write_text(
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {declared} office:version="1.2" '
        'office:mimetype="application/vnd.oasis.opendocument.text"><office:styles>'
        '<style:default-style style:family="paragraph">'
        '<style:paragraph-properties fo:keep-together="always"/>'
        f'<style:text-properties fo:font-family="{font}" fo:font-size="11pt"/></style:default-style>'
        f'{styles}</office:styles><office:automatic-styles><style:page-layout style:name="page">'
        '<style:page-layout-properties fo:page-width="21cm" fo:page-height="29.7cm" fo:margin="2cm">'
        f'<style:columns fo:column-count="{columns}" fo:column-gap="0.6cm"/></style:page-layout-properties>'
        "</style:page-layout></office:automatic-styles><office:master-styles>"
        '<style:master-page style:name="Standard" style:page-layout-name="page"/></office:master-styles>'
        f"<office:body><office:text>{body}</office:text></office:body></office:document>",
        encoding="utf-8",
    )
    # A profile of its own, or two runs at once would share one process.
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "paper.fodt"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=180)
    return (folder / "paper.pdf").read_bytes()


def office_specimen(folder, chosen, seed, font="Liberation Serif", columns=2, extra=""):
    def span(style, content):
        return f'<text:span text:style-name="{style}">{content}</text:span>'

    chance = random.Random(seed)
    parts = [f"<text:p>{extra}</text:p>"]
    for case in chosen:
        marked = SCRIPT.sub(lambda s: span("up" if s[1] == "^" else "down", s[2]), escape(case.text))
        labelled = f"{case.label} {marked} stop"
        if case.place == "table":
            cells = (
                f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in ("n", labelled)
            )
            parts.append(
                '<table:table><table:table-column table:number-columns-repeated="2"/>'
                f"<table:table-row>{''.join(cells)}</table:table-row></table:table>"
            )
        else:
            lead = "" if case.place == "heading" else _filler(chance)
            parts.append(f"<text:p>{span(case.place, f'{lead} {labelled}')}</text:p>")
    return libreoffice(folder, "".join(parts), font, columns)


def _filler(chance):
    """Of varying length, so that cases fall at the starts and ends of lines too."""
    return " ".join((_FILLER.split() * 2)[: chance.randint(8, 30)])
