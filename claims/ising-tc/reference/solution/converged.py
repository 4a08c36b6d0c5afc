"""Fails unless the standard error of every estimate is small."""

import argparse
import json
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estimates", type=Path)
    parser.add_argument("--error", type=float, required=True)
    args = parser.parse_args()

    for name, estimate in json.loads(args.estimates.read_text()).items():
        print(f"{name}: standard error {estimate['error']:.1e}")
        if not estimate["error"] <= args.error:
            sys.exit(f"{name} is not known to {args.error:g}. Take more samples.")


if __name__ == "__main__":
    main()
