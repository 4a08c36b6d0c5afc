"""How many scripts each parser keeps, and how many it makes up."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tests.pdf import typeset

# Not the seeds of the tests, on which the parser was tuned.
_SEEDS = range(300, 304)


def measure(folder: Path, parsers: Mapping[str, Callable[[bytes], str]]) -> bool:
    """Prints the table. True if the first parser kept every case and made up no mark."""
    counts: Counter[tuple[str, str, str]] = Counter()
    ours = next(iter(parsers))
    for typesetter, cases, data in _specimens(folder):
        for name, parse in parsers.items():
            parsed = parse(data)
            for case in cases:
                counts.update((typesetter, name, tally) for tally in _tallies(case, parsed))
                if name == ours and not case.survives_in(parsed):
                    print(f"lost in {typesetter}: {case.text!r} became {case.found_in(parsed)!r}")
    print("| typesetter | parser | powers of ten kept | other scripts kept | look-alikes falsely marked |")
    print("|---|---|---|---|---|")
    for typesetter in ("pdfLaTeX", "LibreOffice"):
        for name in parsers:
            cells = (
                f"{counts[typesetter, name, part]} of {counts[typesetter, name, kind]}"
                for part, kind in (("power kept", "power"), ("other kept", "other"), ("marked", "alike"))
            )
            print(f"| {typesetter} | {name} | {' | '.join(cells)} |")
    return not any(name == ours and tally in ("lost", "marked") for _, name, tally in counts)


def _tallies(case: typeset.Case, parsed: str) -> list[str]:
    kept = case.survives_in(parsed)
    if case.text in typeset.LOOK_ALIKES:
        marks = len(typeset.SCRIPT.findall(case.found_in(parsed)))
        false_mark = marks > len(typeset.SCRIPT.findall(case.text))
        return ["alike", "marked" if false_mark else "unmarked", "alike kept" if kept else "lost"]
    kind = "power" if "10^" in case.text else "other"
    return [kind, f"{kind} kept" if kept else "lost"]


def _specimens(folder: Path) -> Iterator[tuple[str, list[typeset.Case], bytes]]:
    for seed in _SEEDS:
        cases = typeset.cases(seed)
        for options, text_scripts in (("10pt,twocolumn", False), ("11pt", False), ("12pt,twocolumn", True)):
            yield "pdfLaTeX", cases, typeset.latex_specimen(folder, cases, seed, options, text_scripts)
        for font, columns in (("Liberation Serif", 2), ("Liberation Sans", 1)):
            yield "LibreOffice", cases, typeset.office_specimen(folder, cases, seed, font, columns)
