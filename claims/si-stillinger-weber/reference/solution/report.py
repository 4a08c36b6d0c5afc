"""Writes the answers from the smallest strain and from the large deformation."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("elastic", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    result = json.loads(args.elastic.read_text())
    smallest = min(result["small"], key=lambda row: row["strain"])
    report = {name: smallest[name] for name in ("c11", "c12", "c44")}
    report["large_shear_stress"] = result["large"]["xy"]
    text = json.dumps(report, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
