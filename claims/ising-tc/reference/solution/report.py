"""Writes the answers from the estimates."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estimates", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    estimates = json.loads(args.estimates.read_text())
    text = json.dumps({name: estimate["value"] for name, estimate in estimates.items()}, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
