"""Puts lines into reading order: columns of prose one after the other, and all else row by row."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median

import numpy as np

from harness.pdf.reading.lines import Line

Row = list[Line]

_PROSE_WORDS = 4
_PROSE_WIDTH = 9  # font sizes
_LEAST_PROSE_LINES = 3
_HEADING_ROWS = 3


def reading_order(lines: Sequence[Line]) -> list[list[Row]]:
    """Blocks of rows. The order in which the file draws its lines plays no part."""
    if not lines:
        return []
    gutter = _gutter(lines)
    if gutter is None:
        return [rows_of(lines)]
    blocks: list[list[Row]] = []
    for in_columns, region in _regions(rows_of(lines), gutter):
        if in_columns:
            blocks += [block for side in _sides(region, gutter) for block in reading_order(side)]
        else:
            # Three columns under a two-column block have gutters of their own.
            blocks += reading_order(region) if len(region) < len(lines) else [rows_of(region)]
    return blocks


def rows_of(lines: Sequence[Line]) -> list[Row]:
    rows: list[Row] = []
    for line in sorted(lines, key=lambda line: line.baseline):
        if rows and line.baseline - rows[-1][0].baseline < 0.45 * min(line.size, rows[-1][0].size):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.left) for row in rows]


def _is_prose(line: Line) -> bool:
    words = sum(word[0].isalpha() for word in line.text.split())
    return words >= _PROSE_WORDS and line.right - line.left > _PROSE_WIDTH * line.size


def _gutter(lines: Sequence[Line]) -> float | None:
    """The x with the most lines of prose standing side by side across it."""
    prose = [line for line in lines if _is_prose(line)]
    left, right, y, size = np.array([(p.left, p.right, p.baseline, p.size) for p in prose]).reshape(-1, 4).T
    best, most = None, 0
    for x in np.unique(np.floor(left)) - 1:
        before, after = np.sort(y[right <= x]), left >= x
        if len(before):
            reach = np.searchsorted(before, [y[after] - size[after], y[after] + size[after]])
            beside = int((reach[1] > reach[0]).sum())
            if beside > most:
                best, most = float(x), beside
    if most >= _LEAST_PROSE_LINES:
        return best
    # A paper's last page may have only a line or two in its second column.
    return best if best is not None and (right <= best).sum() > max(10, 0.7 * len(prose)) else None


def _regions(rows: Sequence[Row], gutter: float) -> Iterator[tuple[bool, list[Line]]]:
    """Cut the page from top to bottom into what stands in columns and what runs across them."""
    verdicts: list[tuple[bool, list[Row]]] = []
    columns = _columns(rows, gutter)
    for crossing, group in groupby(rows, lambda row: any(_crosses(line, gutter) for line in row)):
        bands = list(_bands(list(group)))
        prose = [
            index
            for index, band in enumerate(bands)
            if not crossing and (not _runs_across(band, gutter) or _are_headings(band, gutter, columns))
        ]
        verdicts += [(bool(prose) and prose[0] <= i <= prose[-1], band) for i, band in enumerate(bands)]
    for in_columns, alike in groupby(verdicts, lambda verdict: verdict[0]):
        region = [line for _, band in alike for row in band for line in row]
        yield in_columns and len({line.left < gutter for line in region}) == 2, region


def _columns(rows: Sequence[Row], gutter: float) -> list[tuple[float, float]]:
    """The usual left and right edge of the prose on each side."""
    prose = [line for row in rows for line in row if _is_prose(line) and not _crosses(line, gutter)]
    return [
        (median(line.left for line in side), median(line.right for line in side))
        for side in _sides(prose, gutter)
        if side
    ]


def _sides(lines: Sequence[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    return [line for line in lines if line.left < gutter], [line for line in lines if line.left >= gutter]


def _are_headings(band: Sequence[Row], gutter: float, columns: Sequence[tuple[float, float]]) -> bool:
    """Two at one height. Unlike a running head or a table's row, each is set to its own column."""
    if len(columns) != 2 or len(band) > _HEADING_ROWS:
        return False
    for row in band:
        for side, (left, right) in zip(_sides(row, gutter), columns, strict=True):
            if side and not _is_heading(side, left, right):
                return False
    return True


def _is_heading(lines: Sequence[Line], left: float, right: float) -> bool:
    first, last = lines[0], lines[-1]
    # Its number may stand apart from its words.
    if len(lines) > 2 or last.left - first.right > 2 * first.size or not any(map(str.isalpha, last.text)):
        return False
    is_centred = abs(first.left + last.right - left - right) < 2 * first.size
    return (is_centred or abs(first.left - left) < first.size / 2) and (last.bold or last.text.isupper())


def _crosses(line: Line, gutter: float) -> bool:
    # An overfull line may poke a little into the other column.
    return line.left < gutter - line.size and line.right > gutter + line.size


def _bands(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Split where both columns are blank for more than a line."""
    start = 0
    for index in range(1, len(rows)):
        if rows[index][0].top - rows[index - 1][0].baseline > 1.2 * rows[index][0].size:
            yield list(rows[start:index])
            start = index
    yield list(rows[start:])


def _runs_across(band: Sequence[Row], gutter: float) -> bool:
    """A running head, or a table as wide as the page: its rows go on past the gutter, and are not prose."""
    whole = sum(row[0].left < gutter <= row[-1].left for row in band)
    if len(band) == 1:
        return whole == 1
    left = [sum(map(_is_prose, (line for line in row if line.left < gutter))) for row in band]
    right = [sum(map(_is_prose, (line for line in row if line.left >= gutter))) for row in band]
    if not any(left + right):
        return len({line.left < gutter for row in band for line in row}) == 2
    return whole > 0.7 * len(band) and median(left) < 0.5 and median(right) < 0.5
