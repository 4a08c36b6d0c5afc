"""Reduces text to what an honest copy of it keeps: its letters, its numbers and their signs."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_DAMAGED = r"\[\S{0,2}\?\]|\ufffd"
_NUMBER = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
GREEK = {
    chr(code): unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda")
    for code in range(ord("α"), ord("ω") + 1)
}
_COMMANDS = {name: name for name in (*GREEK.values(), "sin", "cos", "tan", "exp", "log", "ln", "min", "max")}
_COMMANDS |= {"aa": "a", "times": "×", "cdot": "×"}
_SYMBOLS = str.maketrans(
    {**GREEK, "μ": "u", "ħ": "hbar", "·": "×", "⋅": "×", "\xad": "", **dict.fromkeys("−–—‐‑‒", "-")}
)
# In order. Each makes the two ways to write a thing into one.
_SAME = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"</?(?:su[bp]|[bi]|em|br|span)>|\+/?-|(?<=\])\(http[^)\s]*\)", " "),
        (r"(?<=[a-z])-\n?(?=[a-z])", ""),
        (r"(?<![a-z])(?:angstroe?ms?|ang)(?![a-z])", "a"),
        (r"(?<![a-z])mu(?![a-z])", "u"),
        (r"(?<![a-z])(?:deg(?:rees?)?|sqrt)(?![a-z])", " "),
        (r"(?<=\d)e\+?(-?)0*(?=\d)", r"×10^\1"),
        (r"(?<![\d.])1(?:\.0)? ?[×x*] ?(?=10)", ""),
    )
]
_TEXT = rf"(?P<damaged>{_DAMAGED})|(?P<text>-(?=\d)|{_NUMBER}|[a-z]+|[^\W\d_])"
_PIECE = re.compile(
    rf"""(?P<gap>\n\s*\n)
    |(?P<aside>
        (?<!\d)\^\{{[\d, ]+(?:-[\d, ]+)*\}}|\[\d[\d, -]*\]  # a reference's number
        |\((?:refs?\b|[^()]{{0,200}}(?:19|20)\d\d(?=[a-z]?\)))[^()]{{0,20}}\)  # or its authors and year
        |(?<![^\n])\d{{1,4}}(?=[ ][|]?[ ]?[^\W\d]))  # a manuscript's line number
    |(?P<times>×|x(?![a-z]))
    |(?P<dash>(?<=[\w)\]}}])-(?=[ ]*\d)|-(?=[ ]+\d))  # which may be no sign
    |{_TEXT}""",
    re.VERBOSE,
)
_KEPT = re.compile(rf"-(?=\d)|{_NUMBER}|[^\W\d_]")
_ELLIPSIS = re.compile(r"…|\.\s?\.\s?\.|\[[^\W\d][^\]?]+\]")


class Piece(NamedTuple):
    """`text` is a word, a number or a sign, and a `gap` ends a paragraph.

    A quotation may leave out what lies between `open` and `close`.
    """

    kind: Literal["text", "damaged", "gap", "open", "close"]
    letters: str = ""


def pieces_of(source: str) -> list[Piece]:
    return [*_pieces(_PIECE.finditer(_plain(source))), Piece("gap")]


def fragments_of(quotation: str) -> list[str]:
    """The letters of each stretch between its ellipses and its [insertions]."""
    parts = (_plain(re.sub(_DAMAGED, " ", part)) for part in _ELLIPSIS.split(quotation))
    return [letters for part in parts if (letters := _letters(part))]


def has_damage(source: str) -> bool:
    return bool(re.search(_DAMAGED, source))


def _pieces(matches: Iterator[re.Match[str]]) -> Iterator[Piece]:
    for found in matches:
        match found.lastgroup:
            case "text":
                yield Piece("text", found[0].replace(",", ""))
            case "aside":
                yield from (Piece("open"), *_pieces(re.finditer(_TEXT, found[0])), Piece("close"))
            case "times" | "dash":
                yield from (Piece("open"), Piece("text", found[0].replace("×", "x")), Piece("close"))
            case kind:
                yield Piece("gap" if kind == "gap" else "damaged")


def _letters(text: str) -> str:
    return "".join(_KEPT.findall(text)).replace(",", "")


def _plain(text: str) -> str:
    text = re.sub(f"[{_RAISED}]+", r"^{\g<0>}", text)
    text = unicodedata.normalize("NFKD", text).lower()
    text = re.sub(r"\\(?:var)?([a-z]+)", lambda command: f" {_COMMANDS.get(command[1], '')} ", text)
    text = re.sub(r"[\u0300-\u036f]", "", text).translate(_SYMBOLS)
    for pattern, replacement in _SAME:
        text = pattern.sub(replacement, text)
    return text
