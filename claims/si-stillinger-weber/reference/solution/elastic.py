"""Elastic constants of a cubic crystal by central differences of its stress, once for each strain."""

import argparse
import json
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).with_name("in.deform")


def stress(args: argparse.Namespace, **deformation: float) -> dict[str, float]:
    folder = args.output.with_suffix("")
    folder.mkdir(exist_ok=True)
    name = "_".join(f"{kind}{amount:+g}" for kind, amount in deformation.items())
    output = folder / f"{name}.json"
    variables = {key: getattr(args, key) for key in ("potential", "guess", "cells", "iterations")}
    variables |= {"stretch": 0, "shear": 0, **deformation, "output": output}
    command = ["lmp", "-in", SCRIPT, "-log", folder / f"{name}.log", "-screen", "none"]
    for key, value in variables.items():
        command += ["-var", key, str(value)]
    subprocess.run(command, check=True)
    return json.loads(output.read_text())


def constants(args: argparse.Namespace, strain: float) -> dict[str, float]:
    longer, shorter = stress(args, stretch=strain), stress(args, stretch=-strain)
    right, left = stress(args, shear=strain), stress(args, shear=-strain)
    return {
        "strain": strain,
        "c11": (longer["xx"] - shorter["xx"]) / (2 * strain),
        "c12": (longer["yy"] - shorter["yy"]) / (2 * strain),
        "c44": (right["xy"] - left["xy"]) / (2 * strain),
        "force": max(state["force"] for state in (longer, shorter, right, left)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--potential", type=Path, required=True)
    parser.add_argument("--guess", type=float, required=True, help="of the lattice constant, in Å")
    parser.add_argument("--cells", type=int, required=True, help="cubic cells along each edge")
    parser.add_argument("--iterations", type=int, required=True, help="of the relaxation under strain")
    parser.add_argument("--strains", type=float, nargs="+", required=True)
    parser.add_argument("--large-shear", type=float, required=True, help="the tilt of the cell")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    result = {
        "small": [constants(args, strain) for strain in args.strains],
        "large": stress(args, shear=args.large_shear),
    }
    text = json.dumps(result, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
