"""Writes the answers from one scan and from the band width."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("width", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    scan = json.loads(args.scan.read_text())
    report = {
        "volume": scan["volume"],
        "bulk_modulus": scan["bulk_modulus"],
        "valence_width": json.loads(args.width.read_text())["width"],
    }
    text = json.dumps(report, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
