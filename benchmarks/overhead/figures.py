"""Targets, and the markdown that shows them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Row:
    name: str
    target: str
    measured: str
    is_met: bool


def spread(values: Iterable[float], digits: int = 2) -> str:
    values = sorted(values)
    middle, low, high = (f"{value:,.{digits}f}" for value in (median(values), values[0], values[-1]))
    return middle if low == high else f"{middle} ({low} to {high})"


def ratio_row(name: str, tops: Iterable[float], bottoms: Iterable[float], limit: float) -> Row:
    """Each ratio is of two figures from one round, which shared the machine's load."""
    ratios = [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]
    return Row(name, f"at most {limit:g}", spread(ratios), median(ratios) <= limit)


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *lines))
