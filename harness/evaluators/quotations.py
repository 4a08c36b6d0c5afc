"""Checks that what the judge quotes is really in the file that it names."""

import re
from contextlib import suppress
from pathlib import Path

from harness.files import MIB
from harness.runs.verdict import Finding
from harness.sandbox.boundary import Boundary

_PIECE = 8 * MIB


def checked(finding: Finding, boundary: Boundary, folders: list[Path]) -> Finding:
    """`folders` are where a relative path may start."""
    if not finding.file or not (finding.quotation or "").strip():
        return finding.model_copy(update={"verified": False})
    name = re.sub(r":\d+(-\d+)?$", "", finding.file.strip("` "))
    paths = (folder / spelling for folder in folders for spelling in (name, name.removeprefix("artifacts/")))
    wanted = _flat(f"\n{finding.quotation}".encode(errors="replace"))
    return finding.model_copy(
        update={"verified": any(_holds(boundary, path, wanted) for path in dict.fromkeys(paths))}
    )


def _flat(data: bytes) -> bytes:
    """Line breaks, indentation and the trace's margin are no part of a quotation."""
    return b" ".join(data.replace(b"\n  | ", b"\n").split())


def _holds(boundary: Boundary, path: Path, wanted: bytes) -> bool:
    with suppress(OSError, UnicodeError), boundary.open_to_read(path) as file:
        carried = b""
        while piece := file.read(_PIECE):
            window = carried + piece
            # The cheap test first: a trace may be a gigabyte.
            if max(wanted.split(), key=len, default=b"") in window and wanted in _flat(window):
                return True
            carried = window[-(16 * len(wanted) + 4096) :]
    return False
