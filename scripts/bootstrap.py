"""Sets up a virtual environment with AutoMat in it, from nothing but python3."""

import os
import subprocess
import sys
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# pip's own stand-alone build, for a Debian or Ubuntu that has no python3-venv.
PIP_ZIPAPP = "https://bootstrap.pypa.io/pip/pip.pyz"


def succeeds(*command: object) -> bool:
    return subprocess.run([str(word) for word in command], cwd=ROOT, check=False).returncode == 0


def find_pip(folder: Path) -> list[object]:
    """A command that installs into the new environment."""
    python = folder / "bin" / "python"
    for probe, pip in (
        ([python, "-m", "pip", "--version"], [python, "-m", "pip"]),
        ([python, "-m", "ensurepip"], [python, "-m", "pip"]),
        ([sys.executable, "-m", "pip", "--version"], [sys.executable, "-m", "pip", "--python", python]),
    ):
        if subprocess.run(list(map(str, probe)), capture_output=True, check=False).returncode == 0:
            return list(pip)
    try:
        with urllib.request.urlopen(PIP_ZIPAPP, timeout=60) as download:
            (folder / "pip.pyz").write_bytes(download.read())
    except OSError as error:
        sys.exit(f"This Python has no pip, and fetching one failed ({error}). Run: apt install python3-venv")
    return [python, folder / "pip.pyz"]


def main(folder: Path) -> None:
    if sys.version_info[:2] < (3, 11):  # noqa: UP036 (any python3 may be running this)
        sys.exit("AutoMat needs Python 3.11 or 3.12. Name one: make PYTHON=python3.12")
    print(f"Setting up {os.path.relpath(folder)}", flush=True)
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, symlinks=True)
    install = [*find_pip(folder), "install", "--quiet", "--disable-pip-version-check"]
    wanted = ["-r", "requirements.txt", "-e", "."]
    # uv is many times faster, but it does not read pip's settings, and a site's mirror may be set only there.
    quickly = succeeds(*install, "-c", "requirements.txt", "uv") and succeeds(
        folder / "bin" / "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python, *wanted
    )
    if not quickly and not succeeds(*install, *wanted):
        sys.exit("The packages could not be installed. Check the network and pip's index, then try again.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
