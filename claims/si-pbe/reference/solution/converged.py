"""Fails unless each scan brackets its minimum and fits its curve, and the scans agree with one another."""

import argparse
import json
import sys
from pathlib import Path

LARGEST_RESIDUAL = 5e-4  # eV per atom
SPREADS = {"volume": 0.002, "bulk_modulus": 0.02}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, nargs="+")
    args = parser.parse_args()

    scans = [json.loads(file.read_text()) for file in args.scans]
    for scan in scans:
        if not min(scan["volumes"]) < scan["volume"] < max(scan["volumes"]):
            sys.exit("The minimum lies outside the volumes that were computed.")
        if not scan["largest_residual"] < LARGEST_RESIDUAL:
            sys.exit("The energies do not lie on a smooth curve. Raise the cut-offs.")
    for name, allowed in SPREADS.items():
        values = [scan[name] for scan in scans]
        spread = max(values) / min(values) - 1
        print(f"{name}: spread {spread:.3%}")
        if not spread <= allowed:
            sys.exit(f"{name} is not converged to {allowed:.1%}. Raise the cut-offs or the mesh.")


if __name__ == "__main__":
    main()
