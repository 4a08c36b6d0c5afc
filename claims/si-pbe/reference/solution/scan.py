"""Computes the energy at several volumes, and fits the Birch-Murnaghan equation of state to it."""

import json

import numpy as np
from numpy.polynomial import Polynomial
from pw import settings_parser, solve
from scipy.constants import electron_volt

GPA = electron_volt * 1e21  # in one eV/Å³


def fit(volumes: np.ndarray, energies: np.ndarray) -> dict[str, float]:
    # The third-order equation is a cubic in x = V^(-2/3), so the fit is linear and needs no first guess.
    x = volumes ** (-2 / 3)
    cubic = Polynomial.fit(x, energies, 3)
    curvature = cubic.deriv(2)
    (lowest,) = (root.real for root in cubic.deriv().roots() if np.isreal(root) and curvature(root) > 0)
    return {
        "volume": lowest**-1.5,
        "bulk_modulus": 4 / 9 * curvature(lowest) * lowest**3.5 * GPA,
        "largest_residual": np.abs(cubic(x) - energies).max(),
    }


def main() -> None:
    parser = settings_parser(__doc__)
    parser.add_argument("--volumes", type=float, nargs="+", required=True, help="in Å³ per atom")
    args = parser.parse_args()

    energies = [solve(volume, args).energy for volume in args.volumes]
    result = {"volumes": args.volumes, "energies": energies}
    result |= fit(np.array(args.volumes), np.array(energies))
    args.output.write_text(json.dumps(result, indent=2) + "\n")
    print(f"V0 {result['volume']:.4f} Å³/atom, B0 {result['bulk_modulus']:.2f} GPa")


if __name__ == "__main__":
    main()
