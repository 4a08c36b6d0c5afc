"""Prints each figure beside its target, and exits 1 if one is missed."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.pdf import fidelity, load
from benchmarks.pdf.plain import PlainDocling, pdftotext
from tests.pdf.serving import REAL, serving

_PARTS = ("fidelity", "speed", "memory")


def main() -> int:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--only", choices=_PARTS)
    arguments.add_argument("--paper", type=Path, help="time this PDF, and not ten pages of our own")
    given = arguments.parse_args()
    if missing := [name for name in ("pdflatex", "soffice", "pdftotext") if not shutil.which(name)]:
        arguments.error(f"install {', '.join(missing)}: docs/pdf.md names the packages")
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    met = []
    for part in [given.only] if given.only else _PARTS:
        print(f"\n{part}")
        with tempfile.TemporaryDirectory() as folder:
            met.append(_measure(part, Path(folder), given.paper))
    return 0 if all(met) else 1


def _measure(part: str, folder: Path, paper: Path | None) -> bool:
    with serving(REAL, folder, parser="native") as service:

        def ours(data: bytes) -> str:
            return "\n".join(
                page["markdown"] for page in service.post(data).raise_for_status().json()["pages"]
            )

        if part == "fidelity":
            return fidelity.measure(
                folder, {"AutoMat": ours, "Docling": PlainDocling(), "pdftotext": pdftotext}
            )
        if part == "speed":
            data = paper.read_bytes() if paper else load.ten_pages(folder)
            return all(load.measure_speed(service, data, PlainDocling()))
        return load.measure_memory(service)


if __name__ == "__main__":
    sys.exit(main())
