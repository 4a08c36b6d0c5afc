"""A full disk is our failure, never the agent's."""

import errno
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InfrastructureError

_PROBE_BYTES = 64 * 1024


def is_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def unless_disk_full() -> Iterator[None]:
    """Passes over an OSError that the agent can cause, but not over a full disk."""
    try:
        yield
    except OSError as error:
        if is_full(error):
            raise


def require_room(*folders: Path) -> None:
    """Tries a write, because free blocks say nothing of a quota or of inodes."""
    for folder in folders:
        try:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
                for _ in range(2):  # on a disk that is nearly full, the first write is only short
                    probe.write(secrets.token_bytes(_PROBE_BYTES))
                os.fdatasync(probe.fileno())
        except OSError as error:
            if is_full(error):
                raise InfrastructureError(f"The disk under {folder} is full. Make room there.") from error
