"""Writes the answers from the lowest structure that the searches found at each size."""

import argparse
import json
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    searches = [json.loads(file.read_text()) for file in args.searches]
    small, large = (
        min((found for found in searches if found["atoms"] == atoms), key=lambda found: found["energy"])
        for atoms in (13, 38)
    )
    report = {
        "lj13_energy": small["energy"],
        "lj38_energy": large["energy"],
        "lj38_radius_of_gyration": float(np.sqrt(np.var(large["positions"], axis=0).sum())),
    }
    text = json.dumps(report, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
