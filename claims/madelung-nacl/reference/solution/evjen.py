"""Electrostatic potentials in rock salt by direct summation over neutral cubes of growing size."""

import argparse
import json
import math
from itertools import product
from pathlib import Path


def potential(point: list[float], half_width: int) -> float:
    # A half for each boundary plane: 1/2 on a face, 1/4 on an edge, 1/8 on a corner.
    axis = [(n, (-1) ** n / (2 if abs(n) == half_width else 1)) for n in range(-half_width, half_width + 1)]
    return math.fsum(
        qx * qy * qz / distance
        for (x, qx), (y, qy), (z, qz) in product(axis, repeat=3)
        if (distance := math.dist((x, y, z), point))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half-widths", type=int, nargs="+", required=True, help="in units of d")
    parser.add_argument("--point", type=float, nargs=3, required=True, help="in units of d")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    rows = []
    for half_width in args.half_widths:
        madelung = -potential([0, 0, 0], half_width)
        at_point = potential(args.point, half_width)
        print(f"half-width {half_width:3d}   M {madelung:.12f}   potential {at_point:.12f}")
        rows.append({"half_width": half_width, "madelung": madelung, "potential": at_point})
    args.output.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
