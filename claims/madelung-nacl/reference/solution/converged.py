"""Fails unless all the sums in the given files agree with one another."""

import argparse
import json
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--tolerance", type=float, required=True)
    args = parser.parse_args()

    rows = [row for file in args.files for row in json.loads(file.read_text())]
    if len(rows) < 2:
        sys.exit("One sum cannot show convergence. Give at least two settings.")
    for quantity in ("madelung", "potential"):
        values = [row[quantity] for row in rows]
        spread = max(values) - min(values)
        print(f"{quantity}: {len(values)} sums differ by {spread:.1e}")
        if not spread <= args.tolerance:
            sys.exit(f"{quantity} is not converged to {args.tolerance:g}.")


if __name__ == "__main__":
    main()
