"""Fails unless the lowest structure in the given searches is a true minimum that was found repeatedly."""

import argparse
import json
import sys
from pathlib import Path

LARGEST_FORCE = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("searches", type=Path, nargs="+")
    parser.add_argument("--hits", type=int, required=True, help="how many starts must have reached it")
    args = parser.parse_args()

    best = min((json.loads(file.read_text()) for file in args.searches), key=lambda found: found["energy"])
    print(f"largest force {best['largest_force']:.1e}, softest mode {best['softest_mode']:.2f}")
    if not best["largest_force"] < LARGEST_FORCE:
        sys.exit("The lowest structure is not relaxed.")
    if not best["softest_mode"] > 0:
        sys.exit("The lowest structure is a saddle point.")
    if best["hits"] < args.hits:
        sys.exit(f"Only {best['hits']} of the starts reached the lowest energy. Use more starts or hops.")


if __name__ == "__main__":
    main()
