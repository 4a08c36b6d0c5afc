"""The isolation back ends. Each turns a boundary into the words that go before a command."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from harness.sandbox.boundary import Boundary, Grant

_GPUS = ("/dev/nvidia*", "/dev/kfd", "/dev/dri")
_PLAIN_DEVICES = ("null", "zero", "full", "random", "urandom", "ptmx", "shm")


class Backend(Protocol):
    name: str
    # Whether a command is held to the boundary at all, and whether it can be given a /tmp of its own.
    confines: bool
    private_tmp: bool

    def closes_sockets(self) -> bool:
        """Whether sockets outside the boundary are out of reach. Munge's lets a command submit jobs."""

    def variables(self, *, offline: bool) -> dict[str, str]:
        """What programs must be told in order to work under it."""

    def obstacle(self, *, offline: bool) -> str | None:
        """Why it cannot work here, if that is plain before trying."""

    def prefix(self, boundary: Boundary, *, offline: bool, devices: Sequence[str] = ()) -> list[str]: ...


def _devices(more: Sequence[str]) -> list[str]:
    return [device for pattern in (*_GPUS, *more) for device in glob.glob(pattern)]


def _warden(*rules: str) -> list[str]:
    script = str(Path(__file__).with_name("warden.py"))
    return [sys.executable, "-I", "-S", script, str(os.getpid()), *rules, "--"]


class Bubblewrap:
    name = "bwrap"
    confines = True
    private_tmp = True

    def closes_sockets(self) -> bool:
        return True

    def variables(self, *, offline: bool) -> dict[str, str]:
        # Open MPI names its folders by pid, and steps that run side by side have the same pids.
        # Each has a /dev/shm of its own.
        return dict.fromkeys(("OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"), "/dev/shm")

    def obstacle(self, *, offline: bool) -> str | None:
        return None if shutil.which("bwrap") else "it is not installed (apt install bubblewrap)"

    def prefix(self, boundary: Boundary, *, offline: bool, devices: Sequence[str] = ()) -> list[str]:
        words = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--cap-drop", "ALL"]
        words += ["--unshare-pid", "--unshare-ipc", *(["--unshare-net"] if offline else [])]
        words += ["--proc", "/proc", "--dev", "/dev"]
        for device in _devices(devices):
            words += ["--dev-bind", device, device]
        masks = []
        for grant in boundary.grants:
            path = str(grant.path)
            if grant.access != "hidden":
                words += [
                    "--bind" if grant.access == "write" else "--ro-bind",
                    str(grant.source or path),
                    path,
                ]
            elif grant.path.is_file():
                words += ["--ro-bind", "/dev/null", path]
            else:
                words += ["--tmpfs", path]
                masks.append(path)
        for link, target in boundary.links.items():
            outer = boundary.grant_for(link.parent)
            if outer.access == "hidden" or outer.source:
                words += ["--symlink", target, str(link)]
        for path in (*masks, "/"):
            words += ["--remount-ro", path]
        return [*words, "--chdir", str(boundary.start), "--"]


class Landlock:
    name = "landlock"
    confines = True
    private_tmp = False

    def closes_sockets(self) -> bool:
        from harness.sandbox.warden import landlock_version

        return landlock_version() >= 9

    def variables(self, *, offline: bool) -> dict[str, str]:
        # Loopback is closed too, and even a serial MPI program would start a daemon on it.
        return {"OMPI_MCA_ess_singleton_isolated": "1"} if offline else {}

    def obstacle(self, *, offline: bool) -> str | None:
        from harness.sandbox.warden import landlock_version

        # Before version 3 a command could truncate our records, and before 4 there is no rule for TCP.
        needed, linux = (4, "6.7") if offline else (3, "6.2")
        return None if landlock_version() >= needed else f"it needs Linux {linux} with Landlock switched on"

    def prefix(self, boundary: Boundary, *, offline: bool, devices: Sequence[str] = ()) -> list[str]:
        from harness.sandbox.warden import landlock_version

        devices = [*(f"/dev/{name}" for name in _PLAIN_DEVICES), *_devices(devices)]
        grants = [*boundary.grants, Grant(Path("/proc"), "read")]
        grants += [Grant(Path(device).resolve(), "write") for device in devices]
        rules = (
            rule for grant in grants if grant.access != "hidden" for rule in _around(grant, boundary.hidden)
        )
        return _warden(f"abi:{landlock_version()}", *(["offline"] if offline else []), *rules)


def _around(grant: Grant, hidden: frozenset[Path]) -> Iterator[str]:
    """Landlock only grants. So a folder with a hidden place inside is granted entry by entry."""
    if grant.path in hidden or grant.path.is_symlink():
        return
    inside = frozenset(path for path in hidden if path.is_relative_to(grant.path))
    if not inside:
        yield f"{grant.access}:{grant.path}"
    elif os.access(grant.path, os.R_OK):
        yield f"list:{grant.path}"
        for child in grant.path.iterdir():
            yield from _around(Grant(child, grant.access), inside)


class Unconfined:
    name = "none"
    confines = False
    private_tmp = False

    def closes_sockets(self) -> bool:
        return False

    def variables(self, *, offline: bool) -> dict[str, str]:
        return {}

    def obstacle(self, *, offline: bool) -> str | None:
        return "it cannot keep a command off the network, as --no-network asks" if offline else None

    def prefix(self, boundary: Boundary, *, offline: bool, devices: Sequence[str] = ()) -> list[str]:
        return _warden()
