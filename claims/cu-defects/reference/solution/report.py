"""Writes the answers from one size."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    text = json.dumps(json.loads(args.size.read_text())["answers"], indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
