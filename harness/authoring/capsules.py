"""Finds a Code Ocean capsule, and cuts it down to what a level of CORE-Bench shows the agent."""

import shutil
from pathlib import Path
from typing import Literal

from harness.authoring.archives import SUFFIXES, make_links, unpack
from harness.errors import InputError

Level = Literal["easy", "medium", "hard"]

_HOW_TO_RUN = ("REPRODUCING.md", "environment", "code/run", "code/run.sh")
_WITHHELD = {"easy": _HOW_TO_RUN, "medium": ("results",), "hard": (*_HOW_TO_RUN, "results")}


def find_capsule(folder: Path, capsule_id: str) -> Path | None:
    """A folder is preferred to an archive, as it is by CORE-Bench."""
    places = (folder / f"{capsule_id}{suffix}" for suffix in ("", *SUFFIXES))
    return next((place for place in places if place.exists()), None)


def install_capsule(source: Path, level: Level, view: Path, graders: Path, scratch: Path) -> list[Path]:
    """Makes `view` the capsule, and moves withheld results to `graders`. Returns the links left out."""
    links = unpack(source, scratch)
    root = _root(source, scratch)
    _require_parts(source, root, level)
    withheld = [root / name for name in _WITHHELD[level]]
    if level != "easy":
        if (root / "results").is_dir():
            (root / "results").rename(graders / "results")
        (root / "results").unlink(missing_ok=True)
    for path in withheld:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
    (root / "results").mkdir(exist_ok=True)
    shown = {
        link.relative_to(root): destination
        for link, destination in links.items()
        if root in link.parents and not any(link.is_relative_to(path) for path in withheld)
    }
    left_out = make_links(root, shown)
    root.rename(view)
    return left_out


def _root(source: Path, unpacked: Path) -> Path:
    """An archive may wrap the capsule in a folder. One made on a Mac has a shadow of it too."""
    if (unpacked / "code").is_dir():
        return unpacked
    roots = [code.parent for code in unpacked.glob("*/code") if code.is_dir()]
    roots = [root for root in roots if root.name != "__MACOSX"]
    if len(roots) != 1:
        raise InputError(f"{source}: it is not one capsule, with code/ at its top. Get the capsule again.")
    return roots[0]


def _require_parts(source: Path, root: Path, level: Level) -> None:
    if level == "easy" and not any(path.is_file() for path in (root / "results").rglob("*")):
        missing = "files in results/"
    elif level == "medium" and not (root / "REPRODUCING.md").is_file():
        missing = "REPRODUCING.md"
    else:
        return
    raise InputError(f"{source}: it has no {missing}, which the {level} level gives. Get the whole capsule.")
