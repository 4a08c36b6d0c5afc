"""Starts bash behind a back end, with the run's environment and nothing of ours."""

import os
import re
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InfrastructureError
from harness.sandbox.boundary import Boundary
from harness.sandbox.environments import Environment
from harness.sandbox.folders import Folders
from harness.sandbox.process import Launch, ProcessTree

VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
# Bash prints this before the command runs. Without it, the back end failed and not the command.
# It also ends a shell whose harness died while it was starting, by SIGPIPE.
_STARTED = b"\x01"
_BOOT = r'printf "\001"; . "$1"; eval "set --; $(<"$2")"'


def search_path(
    environment: Environment, boundary: Boundary, passed: Mapping[str, str], *, confined: bool
) -> list[str]:
    """ENV's programs, then as much of the site's or the operator's PATH as is within reach."""
    inherited = [
        folder
        for folder in (passed.get("PATH") or os.environ.get("PATH", "")).split(":")
        if folder.startswith("/") and (not confined or boundary.status(folder))
    ]
    return list(dict.fromkeys((str(environment.programs), *inherited, *_SYSTEM_PATH)))


class Shell:
    def __init__(
        self,
        prefix: list[str],
        folders: Folders,
        environment: Environment,
        boundary: Boundary,
        passed: Mapping[str, str],
        *,
        confined: bool,
    ) -> None:
        self._prefix = prefix
        self._folders = folders
        self._bash = shutil.which("bash", path=":".join(_SYSTEM_PATH)) or shutil.which("bash") or "bash"
        path = (str(folders.layer / "bin"), *search_path(environment, boundary, passed, confined=confined))
        self._variables = {
            **passed,
            **environment.variables,
            "PATH": ":".join(path),
            "HOME": str(folders.home),
            "TMPDIR": "/tmp" if boundary.grant_for(Path("/tmp")).source else str(folders.tmp),
            "VIRTUAL_ENV": str(folders.layer),
            "AUTOMAT_SANDBOX": str(folders.workdir),
        }
        self._activation = "".join(
            f". {shlex.quote(str(script))} >/dev/null 2>&1\n" for script in environment.activation_scripts
        )

    @contextmanager
    def start(
        self, command: str, variables: Mapping[str, str], on_output: Callable[[bytes], None]
    ) -> Iterator[ProcessTree]:
        # The agent's variables are set inside. In the back end's own environment, LD_PRELOAD would run
        # the agent's code outside the boundary.
        exports = "".join(
            f"export {name}={shlex.quote(value)}\n"
            for name, value in variables.items()
            if VARIABLE_NAME.fullmatch(name)
        )
        # Files, because one argument may hold only 128 KiB.
        stem = self._folders.scripts / secrets.token_hex(6)
        scripts = {stem.with_suffix(".env"): self._activation + exports, stem.with_suffix(".sh"): command}
        gate = _StartGate(on_output)
        try:
            for path, text in scripts.items():
                path.write_bytes(text.encode(errors="replace"))
            argv = [*self._prefix, self._bash, "-c", _BOOT, "bash", *map(str, scripts)]
            tree = ProcessTree(Launch(argv, self._variables, self._folders.workdir), gate.write)
            yield tree
        finally:
            for path in scripts:
                path.unlink(missing_ok=True)
        if not gate.is_open and not tree.timed_out:
            raise InfrastructureError(f"The sandbox could not start a command: {gate.complaint}")


class _StartGate:
    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self._on_output = on_output
        self._before = b""
        self.is_open = False

    @property
    def complaint(self) -> str:
        return self._before.decode(errors="replace").strip()[-500:] or "it ended with no message."

    def write(self, data: bytes) -> None:
        if not self.is_open:
            before, started, data = data.partition(_STARTED)
            self._before += before
            self.is_open = bool(started)
        if data:
            self._on_output(data)
