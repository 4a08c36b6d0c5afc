"""Writes the answers from the Ewald sums."""

import argparse
import json
from pathlib import Path
from statistics import median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ewald", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    rows = json.loads(args.ewald.read_text())
    report = {
        "madelung_constant": median(row["madelung"] for row in rows),
        "interstitial_potential": median(row["potential"] for row in rows),
    }
    text = json.dumps(report, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
