"""The per-run layer: a virtual environment over ENV that takes whatever the agent installs.

It is laid out by hand because `venv` with pip takes seconds, and cannot see the packages of a base venv.
"""

import importlib.util
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from harness.sandbox import nofollow
from harness.sandbox.environments import Environment

_DISTRIBUTION = re.compile(r"(\w[\w.]*)-(\d[\w.!+]*)\.dist-info")


def lent_pip() -> list[Path]:
    """Our own pip, which serves where ENV has none."""
    spec = importlib.util.find_spec("pip")
    return [Path(spec.origin).parent] if spec and spec.origin else []


def install_again(packages: Mapping[str, str]) -> str:
    """The command that gives a new layer what another one held."""
    return f"pip install --no-deps {shlex.join(f'{name}=={version}' for name, version in packages.items())}"


def distributions_in(folder: Path) -> dict[str, str]:
    found = (_DISTRIBUTION.fullmatch(name) for name, _ in nofollow.entries(folder))
    return {match[1]: match[2] for match in found if match}


class Layer:
    def __init__(self, root: Path, environment: Environment) -> None:
        self.root = root
        self._environment = environment
        self._python = "python" + ".".join(environment.version.split(".")[:2])
        self._packages = root / "lib" / self._python / "site-packages"

    def build(self) -> None:
        environment, programs, spare = self._environment, self.root / "bin", self.root / "spare"
        for folder in (programs, spare, self._packages):
            folder.mkdir(parents=True)
        (self.root / "lib64").symlink_to("lib")
        (self.root / "pyvenv.cfg").write_text(
            f"home = {environment.python.parent}\ninclude-system-site-packages = false\n"
            f"version = {environment.version}\n"
        )
        for name in ("python", "python3", self._python):
            (programs / name).symlink_to(environment.python)
        for name in ("pip", "pip3"):
            (programs / name).write_text(
                f'#!/bin/sh\nexec {shlex.quote(str(programs / "python"))} -m pip "$@"\n'
            )
            (programs / name).chmod(0o755)
        for pip in lent_pip():
            (spare / "pip").symlink_to(pip)
        below = [str(folder) for folder in (*environment.packages, spare) if folder.is_dir()]
        (self._packages / "_below.pth").write_text(
            "".join(f"import site; site.addsitedir({folder!a})\n" for folder in below)
        )

    def installed(self) -> dict[str, str]:
        """What came from an index, by name. A package from a folder or a URL cannot be had by its name."""
        return {
            name: version
            for name, version in distributions_in(self._packages).items()
            if not nofollow.status(self._packages / f"{name}-{version}.dist-info" / "direct_url.json")
        }

    def changed_at(self) -> int:
        info = nofollow.status(self._packages)
        return info.st_mtime_ns if info else 0
