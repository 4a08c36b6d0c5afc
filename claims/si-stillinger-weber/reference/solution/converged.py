"""Fails unless the crystal was relaxed, and its elastic constants do not depend on the strain."""

import argparse
import json
import sys
from pathlib import Path

LARGEST_FORCE = 1e-6  # eV/Å
LARGEST_PRESSURE = 1e-4  # GPa


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("elastic", type=Path)
    parser.add_argument("--tolerance", type=float, required=True, help="in GPa")
    args = parser.parse_args()

    result = json.loads(args.elastic.read_text())
    rows, large = result["small"], result["large"]
    # LAMMPS exits with 0 wherever its minimiser stops.
    if not abs(large["residual_pressure"]) < LARGEST_PRESSURE:
        sys.exit("The unstrained crystal is not at zero pressure.")
    if not all(state["force"] < LARGEST_FORCE for state in (*rows, large)):
        sys.exit("The atoms of a strained crystal are not relaxed.")
    if len(rows) < 2:
        sys.exit("One strain cannot show convergence. Give at least two.")
    for name in ("c11", "c12", "c44"):
        spread = max(row[name] for row in rows) - min(row[name] for row in rows)
        print(f"{name}: {len(rows)} strains differ by {spread:.1e} GPa")
        if not spread <= args.tolerance:
            sys.exit(f"{name} is not converged to {args.tolerance:g} GPa. Use smaller strains.")


if __name__ == "__main__":
    main()
