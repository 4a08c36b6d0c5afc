"""Searches for the lowest minimum of a Lennard-Jones cluster from one family of starting structures."""

import argparse
import json
from pathlib import Path

import numpy as np
from cluster import Array, energy_and_gradient, relax, softest_mode
from starts import draw

LOOSE, TIGHT = 1e-3, 1e-6
SAME_ENERGY = 1e-4


def hop(
    start: Array, hops: int, step: float, temperature: float, rng: np.random.Generator
) -> tuple[float, Array]:
    """The lowest minimum that one basin-hopping walk visits."""
    best = current = relax(start, LOOSE)
    for _ in range(hops):
        trial = relax(current[1] + rng.uniform(-step, step, start.shape), LOOSE)
        # The Metropolis rule, in a form that cannot overflow.
        if trial[0] - current[0] < rng.exponential(temperature):
            current = trial
        if trial[0] < best[0]:
            best = trial
    return relax(best[1], TIGHT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--atoms", type=int, required=True)
    parser.add_argument("--family", choices=("random", "fcc", "icosahedral"), required=True)
    parser.add_argument("--starts", type=int, required=True)
    parser.add_argument("--hops", type=int, default=0, help="with none, each start is only relaxed")
    parser.add_argument("--step", type=float, default=0.4)
    parser.add_argument("--temperature", type=float, default=0.8)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    starts = draw(args.family, args.atoms, args.starts, rng)
    minima = [hop(start, args.hops, args.step, args.temperature, rng) for start in starts]
    energy, positions = min(minima, key=lambda minimum: minimum[0])
    result = {
        "atoms": args.atoms,
        "family": args.family,
        "energy": energy,
        "hits": sum(other - energy < SAME_ENERGY for other, _ in minima),
        "largest_force": float(np.abs(energy_and_gradient(positions)[1]).max()),
        "softest_mode": softest_mode(positions),
        "energies": sorted(other for other, _ in minima),
        "positions": positions.tolist(),
    }
    args.output.write_text(json.dumps(result, indent=2) + "\n")
    print(f"LJ{args.atoms}, {args.family}: {energy:.6f} from {result['hits']} of {args.starts} starts")


if __name__ == "__main__":
    main()
