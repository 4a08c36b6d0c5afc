"""Chooses a back end by trying it."""

import subprocess
from pathlib import Path

from harness.errors import InputError
from harness.sandbox.backends import Backend, Bubblewrap, Landlock, Unconfined
from harness.sandbox.boundary import Boundary
from harness.sandbox.policy import system_grants

# The strongest first.
BACKENDS: dict[str, Backend] = {backend.name: backend for backend in (Bubblewrap(), Landlock(), Unconfined())}


def why_not(backend: Backend, *, offline: bool = False) -> str | None:
    if obstacle := backend.obstacle(offline=offline):
        return obstacle
    words = backend.prefix(Boundary(Path("/"), system_grants()), offline=offline)
    try:
        trial = subprocess.run(
            [*words, "/bin/sh", "-c", ":"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if trial.returncode:
        return " ".join(trial.stderr.decode(errors="replace").split()) or f"exit status {trial.returncode}"
    return None


def choose_backend(wanted: str, *, offline: bool, must_confine: bool) -> Backend:
    if wanted != "auto":
        if reason := why_not(BACKENDS[wanted], offline=offline):
            raise InputError(f"--isolation {wanted}: {reason}. Mend that, or use --isolation auto.")
        return BACKENDS[wanted]
    reasons = []
    for backend in BACKENDS.values():
        if backend.confines or not (must_confine or offline):
            if not (reason := why_not(backend, offline=offline)):
                return backend
            reasons.append(f"{backend.name}: {reason}")
    raise InputError(
        f"No isolation works here ({'; '.join(reasons)}). Install bubblewrap, or pass --isolation none "
        "to let the agent's commands reach all that you can, keys and answers included."
    )
