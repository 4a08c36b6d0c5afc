"""Gives a peer a virtual environment of its own, once."""

import subprocess
import sys
import venv

from benchmarks.overhead.contenders import Contender


def install(peer: Contender) -> None:
    receipt, wanted = peer.environment / "installed.txt", "\n".join(peer.pins)
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing {' '.join(peer.pins)}", file=sys.stderr)
    venv.create(peer.environment, clear=True, symlinks=True)
    python = peer.environment / "bin" / "python"
    # uv is faster, but only pip reads pip's settings, where a site may name its mirror.
    for installer in (
        ["uv", "pip", "install", "--compile-bytecode", "--python", python],
        ["pip", "--python", python, "install", "--compile"],
    ):
        if subprocess.run([sys.executable, "-m", *installer, "--quiet", *peer.pins]).returncode == 0:
            receipt.write_text(wanted)
            return
    sys.exit(f"{peer.name} could not be installed. Check the network and pip's index.")
