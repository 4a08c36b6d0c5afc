"""Electrostatic potentials in rock salt by Ewald summation, once for each splitting parameter."""

import argparse
import json
import math
from itertools import product
from pathlib import Path


def real_space(point: list[float], alpha: float, reach: float) -> float:
    extent = math.ceil(reach / alpha) + 1
    terms = []
    for site in product(range(-extent, extent + 1), repeat=3):
        charge, distance = (-1) ** sum(site), math.dist(site, point)
        # An ion on the point itself is left out, so its Gaussian comes off the reciprocal sum.
        screened = math.erfc(alpha * distance) / distance if distance else -2 * alpha / math.sqrt(math.pi)
        terms.append(charge * screened)
    return math.fsum(terms)


def reciprocal_space(point: list[float], alpha: float, reach: float) -> float:
    # The structure factor of rock salt vanishes unless all three indices are odd.
    extent = math.ceil(2 * alpha * reach / math.pi)
    components = [math.pi * index for index in range(-extent, extent + 1) if index % 2]
    terms = []
    for wave in product(components, repeat=3):
        squared = sum(k * k for k in wave)
        phase = sum(k * x for k, x in zip(wave, point, strict=True))
        terms.append(math.exp(-squared / (4 * alpha**2)) * math.cos(phase) / squared)
    return 4 * math.pi * math.fsum(terms)


def potential(point: list[float], alpha: float, reach: float) -> float:
    return real_space(point, alpha, reach) + reciprocal_space(point, alpha, reach)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alphas", type=float, nargs="+", required=True, help="in units of 1/d")
    parser.add_argument("--reach", type=float, required=True, help="drop terms damped below exp(-reach²)")
    parser.add_argument("--point", type=float, nargs=3, required=True, help="in units of d")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    rows = []
    for alpha in args.alphas:
        madelung = -potential([0, 0, 0], alpha, args.reach)
        at_point = potential(args.point, alpha, args.reach)
        print(f"alpha {alpha:4.2f}   M {madelung:.12f}   potential {at_point:.12f}")
        rows.append({"alpha": alpha, "madelung": madelung, "potential": at_point})
    args.output.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
