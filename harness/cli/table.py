"""Aligned columns that are never cut or wrapped, so they can be piped and pasted."""

from collections.abc import Sequence

from harness.prompts import one_line
from harness.runs.trace import printable


def table(lines: Sequence[Sequence[object]]) -> str:
    cells = [[one_line(printable(str(cell))) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)
