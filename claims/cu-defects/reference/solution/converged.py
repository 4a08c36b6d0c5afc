"""Fails unless every structure in the given files is relaxed, and their sizes agree on each answer."""

import argparse
import json
import sys
from pathlib import Path

LARGEST_FORCE = 1e-4  # eV/Å
LARGEST_PRESSURE = 1  # bar
SPREADS = {"vacancy": 2e-3, "surface": 1e-3, "stacking_fault": 0.1, "surface_relaxation": 0.01}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=Path, nargs="+")
    args = parser.parse_args()

    sizes = [json.loads(file.read_text()) for file in args.sizes]
    # LAMMPS exits with 0 wherever its minimiser stops.
    if not all(size["force"] < LARGEST_FORCE and abs(size["pressure"]) < LARGEST_PRESSURE for size in sizes):
        sys.exit("A structure is not relaxed. Allow more iterations.")
    for name, allowed in SPREADS.items():
        values = [size["answers"][name] for size in sizes]
        spread = max(values) - min(values)
        print(f"{name}: spread {spread:.1e}")
        if not spread <= allowed:
            sys.exit(f"{name} is not converged to {allowed:g}. Use larger cells.")


if __name__ == "__main__":
    main()
