"""Finds a CLI, and all of it that the sandbox must be able to read."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError


@dataclass(frozen=True)
class Program:
    command: list[str]
    paths: list[Path]


def find_program(name: str, package: str) -> Program:
    found = shutil.which(name)
    if not found:
        raise InputError(f"`{name}` is not on PATH. Install it with `npm install -g {package}`.")
    real = Path(found).resolve()
    # npm puts the native part in a package of its own, and a stand-alone build has its parts beside it.
    modules = [folder for folder in real.parents if folder.name == "node_modules"]
    paths = modules[-1:] or [real, *real.parent.glob(f"{name}-*")]
    with real.open("rb") as file:
        first_line = file.readline(200)
    if not (first_line.startswith(b"#!") and b"node" in first_line):
        return Program([str(real)], paths)
    if not (node := shutil.which("node")):
        raise InputError(f"{real}: it needs `node`, which is not on PATH. Install Node.js.")
    return Program([str(Path(node).resolve()), str(real)], [*paths, Path(node).resolve()])
