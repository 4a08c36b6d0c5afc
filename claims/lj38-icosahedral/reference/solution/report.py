"""Ranks the searches, and writes the answers from the lowest structure that they found."""

import argparse
import json
from pathlib import Path

from scipy.spatial.distance import pdist, squareform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    searches = [json.loads(file.read_text()) for file in args.searches]
    searches.sort(key=lambda found: found["energy"])
    for found in searches:
        print(f"{found['energy']:.6f} from {found['family']} starts")
    distances = pdist(searches[0]["positions"])
    atom_energies = squareform(4 * (distances**-12 - distances**-6)).sum(axis=1)
    report = {"lj38_energy": searches[0]["energy"], "weakest_atom_energy": float(atom_energies.max())}
    text = json.dumps(report, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
