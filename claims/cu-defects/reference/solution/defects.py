"""Runs the pack's LAMMPS inputs at one size, and turns their totals into defect energies."""

import argparse
import json
import math
import shutil
import subprocess
from pathlib import Path
from statistics import fmean

JOULES_PER_M2 = 16.02176634  # in one eV/Å²


def lammps(args: argparse.Namespace, script: str, name: str, **variables: object) -> dict[str, float]:
    folder = args.output.with_suffix("")
    variables |= {"potential": args.potential, "output": f"{name}.json", "positions": f"{name}.dump"}
    command = ["lmp", "-in", script, "-log", f"{name}.log", "-screen", "none"]
    for key, value in variables.items():
        command += ["-var", key, str(value)]
    subprocess.run(command, cwd=folder, check=True)
    return json.loads((folder / f"{name}.json").read_text())


def top_spacing(dump: Path, layers: int) -> float:
    atoms = dump.read_text().partition("ITEM: ATOMS")[2].splitlines()[1:]
    heights = sorted((float(atom.split()[-1]) for atom in atoms), reverse=True)
    size = len(heights) // layers
    return fmean(heights[:size]) - fmean(heights[size : 2 * size])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, required=True, help="the folder of LAMMPS inputs")
    parser.add_argument("--potential", type=Path, required=True)
    parser.add_argument("--cells", type=int, required=True, help="cubic cells along the vacancy's cube")
    parser.add_argument("--layers", type=int, required=True, help="of the slab")
    parser.add_argument("--iterations", type=int, required=True, help="of each relaxation")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    folder = args.output.with_suffix("")
    shutil.copytree(args.inputs, folder, dirs_exist_ok=True)
    bulk = lammps(args, "in.bulk", "bulk")
    shared = {"a": bulk["lattice_constant"], "iterations": args.iterations}
    vacancy = lammps(args, "in.vacancy", "vacancy", cells=args.cells, **shared)
    slab = lammps(args, "in.slab", "slab", layers=args.layers, slip=0, **shared)
    faulted = lammps(args, "in.slab", "faulted", layers=args.layers, slip=1, **shared)

    per_atom, per_area = bulk["energy"] / bulk["atoms"], JOULES_PER_M2 / slab["area"]
    spacing = top_spacing(folder / "slab.dump", args.layers)
    answers = {
        "vacancy": vacancy["energy"] - vacancy["atoms"] * per_atom,
        "surface": (slab["energy"] - slab["atoms"] * per_atom) * per_area / 2,
        "stacking_fault": (faulted["energy"] - slab["energy"]) * per_area * 1000,
        "surface_relaxation": 100 * (spacing * math.sqrt(3) / bulk["lattice_constant"] - 1),
    }
    force = max(state["force"] for state in (vacancy, slab, faulted))
    text = json.dumps({"answers": answers, "force": force, "pressure": bulk["pressure"]}, indent=2)
    args.output.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
