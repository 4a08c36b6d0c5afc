"""The sandbox's folders under /tmp, and whether those of a killed run can be taken up again."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from harness.sandbox import nofollow


class Folders:
    """The work folder, and beside it the layer, a home and a /tmp, which are no strays.

    Only the inner folders are granted, so no command can swap one of them for a link.
    """

    def __init__(self, workdir: Path) -> None:
        self.workdir = workdir
        self._support = workdir.with_name(f".{workdir.name}")
        self.layer = self._support / "layer"
        self.home = self._support / "home"
        self.tmp = self._support / "tmp"
        self.jobs = self._support / "jobs"
        self.scripts = self._support / "scripts"

    @classmethod
    def named_for(cls, claim_id: str, root: Path | None = None) -> "Folders":
        # A space or a bracket here would break the many scripts that do not quote their paths.
        name = re.sub(r"[^\w.-]", "_", claim_id)
        return cls((root or temporary_folder()) / f"automat_{name}_{secrets.token_hex(4)}")

    @property
    def writable(self) -> tuple[Path, ...]:
        return self.workdir, self.layer, self.home, self.tmp

    def has_jobs(self) -> bool:
        """Whether a step was handed to Slurm, and its result has not been fetched."""
        return any(self.jobs.glob("*/order.json"))

    def exist(self) -> bool:
        return os.path.lexists(self.workdir) or os.path.lexists(self._support)

    def make(self, outputs: Path) -> None:
        self._support.mkdir(mode=0o700)
        (self._support / "owner").symlink_to(outputs)
        for folder in (*self.writable, self.scripts):
            folder.mkdir(mode=0o700)

    def belong_to(self, outputs: Path) -> bool:
        """False for a copy of the run, which must leave the original's sandbox alone."""
        with suppress(OSError):
            return (
                self._support.lstat().st_uid == os.getuid()
                and (self._support / "owner").readlink() == outputs
            )
        return False

    def mark_ready(self, opened: float) -> None:
        (self._support / "ready").write_text(repr(opened))

    def are_from(self, opened: float) -> bool:
        """False if they are half built, partly purged, or older than work done on another node."""
        with suppress(OSError):
            whole = all(
                folder.is_dir() and not folder.is_symlink() for folder in (*self.writable, self.scripts)
            )
            return whole and (self._support / "ready").read_text() == repr(opened)
        return False

    def remove(self) -> None:
        with suppress(OSError):
            (self._support / "ready").unlink()
        for _ in range(2):
            nofollow.remove_tree(self.workdir, self._support)
            if not self.exist():
                return
            nofollow.unlock_tree(self.workdir, self._support)


def temporary_folder() -> Path:
    return Path(os.environ.get("TMPDIR") or tempfile.gettempdir()).resolve()
