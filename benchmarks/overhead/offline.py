"""Starts the benchmark again with no network but loopback, and none of the caller's variables."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.scenes import ROOT

_MARK = "OVERHEAD_OFFLINE"


def is_entered() -> bool:
    return _MARK in os.environ


def rerun() -> int:
    bwrap = Path(shutil.which("bwrap") or "bwrap")
    variables = {
        _MARK: "1",
        "PATH": f"/usr/bin:/bin:{bwrap.parent}",
        "LANG": "C.UTF-8",
        "TMPDIR": tempfile.gettempdir(),
    }
    walls = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--chdir", ROOT]
    command = [bwrap, *walls, sys.executable, "-u", "-m", __package__, *sys.argv[1:]]
    # Not `exec`: bubblewrap would then die with the shell that started us, even under nohup.
    return subprocess.run(command, env=variables).returncode
