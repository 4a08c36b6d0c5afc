"""One self-consistent calculation of diamond silicon with pw.x."""

import argparse
import subprocess
import tempfile
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path

from scipy.constants import physical_constants

HARTREE = physical_constants["Hartree energy in eV"][0]
INPUT = """\
&control
  pseudo_dir = '{pseudo.parent}', outdir = '{scratch}', disk_io = 'low'
/
&system
  ibrav = 2, A = {edge:.8f}, nat = 2, ntyp = 1, ecutwfc = {cutoff}, ecutrho = {density_cutoff}
/
&electrons
  conv_thr = 1e-8, diago_thr_init = 1e-4
/
ATOMIC_SPECIES
Si 28.085 {pseudo.name}
ATOMIC_POSITIONS alat
Si 0.00 0.00 0.00
Si 0.25 0.25 0.25
K_POINTS automatic
{mesh} {mesh} {mesh} {shift} {shift} {shift}
"""


@dataclass(frozen=True)
class GroundState:
    """In eV: the energy of one atom, and the occupied levels at the first k-point."""

    energy: float
    levels: list[float]


def settings_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--pseudo", type=Path, required=True)
    parser.add_argument("--cutoff", type=float, required=True, help="of the wave functions, in Ry")
    parser.add_argument("--density-cutoff", type=float, required=True, help="in Ry")
    parser.add_argument("--mesh", type=int, required=True, help="k-points along each reciprocal vector")
    parser.add_argument("--shift", type=int, choices=(0, 1), required=True, help="0 puts Γ on the mesh")
    parser.add_argument("--output", type=Path, required=True)
    return parser


def solve(volume: float, settings: argparse.Namespace) -> GroundState:
    """`volume` is in Å³ per atom. The input and the log are kept in a folder named after the output."""
    folder = settings.output.with_suffix("")
    folder.mkdir(exist_ok=True)
    source, log = folder / f"{volume:.3f}.in", folder / f"{volume:.3f}.out"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as stdout:
        source.write_text(INPUT.format(edge=(8 * volume) ** (1 / 3), scratch=scratch, **vars(settings)))
        subprocess.run(["pw.x", "-in", source], stdout=stdout, check=True)
        output = ET.parse(Path(scratch) / "pwscf.xml").find("output")
    if output.findtext(".//convergence_achieved") != "true":
        raise SystemExit(f"{log}: the calculation did not reach self-consistency.")
    levels = [HARTREE * float(level) for level in output.findtext(".//eigenvalues").split()]
    return GroundState(HARTREE * float(output.findtext(".//etot")) / 2, levels)
