"""Runs one command's tree of processes to its end, its time-out or a stop, and leaves none behind.

The first process is always a supervisor (bubblewrap, or our warden) that adopts every orphan,
holds the output pipe until it exits, and dies with us.
"""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harness.stop import Stop

if TYPE_CHECKING:
    import psutil

_CHUNK = 256 * 1024
_TICK_SECONDS = 0.25
# A process that waits on a dead file server cannot be killed, and must not hold us for ever.
_KILL_PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    variables: Mapping[str, str]
    folder: Path


class ProcessTree:
    def __init__(self, launch: Launch, on_output: Callable[[bytes], None]) -> None:
        self._on_output = on_output
        self._process = subprocess.Popen(
            launch.argv,
            env=launch.variables,
            cwd=launch.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdout is not None
        self._pipe = self._process.stdout
        self._poll = select.poll()
        self._poll.register(self._pipe, select.POLLIN)
        self._ended = False
        self.timed_out = False

    def wait(
        self, timeout: float, stop: Stop, grace: float, until: Callable[[], bool] = lambda: False
    ) -> int | None:
        """The exit status, or None after a time-out or once `until` holds. A stop raises Interrupted."""
        deadline = time.monotonic() + timeout
        self._poll.register(stop, select.POLLIN)
        try:
            while (
                not self._ended and stop.signal_number is None and time.monotonic() < deadline and not until()
            ):
                if not self._read(deadline - time.monotonic()) and self._process.poll() is not None:
                    self._ended = True
            self._poll.unregister(stop)
            if not self._ended and stop.signal_number is not None:
                self._pass_on(stop.signal_number, stop, grace)
            self.timed_out = not self._ended
        finally:
            if not self._ended:
                self._kill()
            status = self._process.wait()
            with self._pipe:
                self._drain()
        # Even a command that has ended may have been cut short: a scheduler signals the whole job.
        stop.check()
        if self.timed_out:
            return None
        return status if status >= 0 else 128 - status

    def _read(self, seconds: float) -> bool:
        ready = self._poll.poll(1000 * max(0, min(seconds, _TICK_SECONDS)))
        if not any(descriptor == self._pipe.fileno() for descriptor, _ in ready):
            return False
        if data := os.read(self._pipe.fileno(), _CHUNK):
            self._on_output(data)
        else:
            self._ended = True
        return True

    def _drain(self) -> None:
        # Bounded, in case a process that could not be killed is still writing.
        for _ in range(16):
            if self._ended or not self._read(0):
                return

    def _pass_on(self, signal_number: int, stop: Stop, grace: float) -> None:
        # The supervisor would end the tree as soon as the shell died, while a child was still saving.
        self._process.send_signal(signal.SIGSTOP)
        self._signal_all(signal_number)
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline and not stop.impatient and not self._ended and self._living():
            pause = time.monotonic() + 0.05
            while time.monotonic() < pause and not self._ended:
                self._read(pause - time.monotonic())
        self._kill()

    def _kill(self) -> None:
        # Stopped, the supervisor goes on adopting orphans, so none can slip away between two sweeps.
        self._process.send_signal(signal.SIGSTOP)
        deadline = time.monotonic() + _KILL_PATIENCE_SECONDS
        while self._signal_all(signal.SIGKILL) and time.monotonic() < deadline:
            time.sleep(0.005)
        self._process.kill()

    def _signal_all(self, signal_number: int) -> bool:
        living = self._living()
        for process in living:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process.pid, signal_number)
        return bool(living)

    def _living(self) -> list["psutil.Process"]:
        import psutil

        living = []
        with suppress(psutil.Error):
            children = [] if self._process.returncode else psutil.Process(self._process.pid).children(True)
            for child in children:
                with suppress(psutil.Error):
                    if child.status() != psutil.STATUS_ZOMBIE or child.num_threads() > 1:
                        living.append(child)
        return living
