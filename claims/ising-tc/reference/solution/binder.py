"""Finds where the Binder cumulants of two lattices cross, by reweighting one time series of each."""

import argparse
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

BLOCKS = 10


@dataclass(frozen=True)
class Series:
    temperature: float
    energy: np.ndarray
    per_spin: np.ndarray

    def moment(self, power: int, temperature: float) -> float:
        exponent = (1 / self.temperature - 1 / temperature) * self.energy
        return float(np.average(self.per_spin**power, weights=np.exp(exponent - exponent.max())))

    def cumulant(self, temperature: float) -> float:
        return 1 - self.moment(4, temperature) / (3 * self.moment(2, temperature) ** 2)

    def without(self, block: int) -> "Series":
        kept = np.arange(self.energy.size) * BLOCKS // self.energy.size != block
        return replace(self, energy=self.energy[kept], per_spin=self.per_spin[kept])


def estimate(small: Series, large: Series, args: argparse.Namespace) -> list[float]:
    low, high = args.temperature - args.window, args.temperature + args.window
    crossing = brentq(lambda t: small.cumulant(t) - large.cumulant(t), low, high, xtol=1e-6)
    return [crossing, large.moment(1, args.probe)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", type=Path, nargs=2, help="of the smaller lattice, then of the larger")
    parser.add_argument("--sizes", type=int, nargs=2, required=True)
    parser.add_argument("--temperature", type=float, required=True, help="at which both were sampled")
    parser.add_argument("--window", type=float, required=True, help="how far from it to seek the crossing")
    parser.add_argument("--discard", type=int, required=True, help="samples before equilibrium")
    parser.add_argument("--probe", type=float, required=True, help="the temperature of the magnetisation")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    pair = []
    for file, size in zip(args.series, args.sizes, strict=True):
        energy, total = np.loadtxt(file, skiprows=args.discard, unpack=True)
        pair.append(Series(args.temperature, energy, np.abs(total) / size**2))
    jackknife = [estimate(*(series.without(block) for series in pair), args) for block in range(BLOCKS)]
    errors = np.sqrt((BLOCKS - 1) * np.var(jackknife, axis=0))
    rows = zip(("critical_temperature", "magnetisation"), estimate(*pair, args), errors, strict=True)
    text = json.dumps({name: {"value": value, "error": error} for name, value, error in rows}, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
