"""How the journal, and the wait for a resumed run's first request, grow with the number of turns."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Event

from benchmarks.overhead.contenders import AUTOMAT
from benchmarks.overhead.figures import Row, ratio_row, spread, table
from benchmarks.overhead.metering import variables_for
from benchmarks.overhead.workloads import ScriptedModel, small_outputs
from tests.model_server import Fault, ModelServer, Reply, Request
from tests.scenes import command_line, only_run

_FEW, _MANY = 200, 2000
_LIMIT = 11


class KilledRun:
    """A run that is killed whenever it asks for the reply that follows its last turn."""

    def __init__(self, turns: int, folder: Path) -> None:
        self._folder = folder
        self._model = ScriptedModel(small_outputs(turns), AUTOMAT)
        self._has_asked = Event()
        self._replies = 0
        self._turns = turns
        self._arrival = 0.0
        self.server = ModelServer(self._answer, keep=False)

    def start(self) -> int:
        """The journal's size in bytes."""
        self._run_until_it_asks(AUTOMAT.command(self._folder, f"{self.server.url}/v1"))
        return (only_run(self._folder / "artifacts") / "events.jsonl").stat().st_size

    def resume(self) -> float:
        """The seconds until the server has read the whole history again."""
        return self._run_until_it_asks(command_line("resume", only_run(self._folder / "artifacts")))

    def _answer(self, request: Request) -> Reply | Fault:
        arrival = time.perf_counter()
        reply = self._model(request)
        if self._replies < self._turns:
            self._replies += 1
            return reply
        self._arrival = arrival
        self._has_asked.set()
        return Fault("hang")

    def _run_until_it_asks(self, command: Sequence[object]) -> float:
        self._has_asked.clear()
        self._model.full_request_bytes = None
        variables, began = variables_for(self._folder), time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=self._folder, env=variables, **quiet) as process:
            while not self._has_asked.wait(0.2) and process.poll() is None:
                pass
            process.kill()
        if self._model.full_request_bytes is None:
            sys.exit(f"AutoMat did not send the output of all {self._turns} turns.")
        return self._arrival - began


def measure(folder: Path, repeats: int) -> list[Row]:
    runs = [KilledRun(turns, folder / str(turns)) for turns in (_FEW, _MANY)]
    with runs[0].server, runs[1].server:
        sizes = [run.start() for run in runs]
        waits = list(zip(*([run.resume() for run in runs] for _ in range(repeats)), strict=True))
    cells = zip(
        map(str, (_FEW, _MANY)), (f"{size / 1000:,.0f}" for size in sizes), map(spread, waits), strict=True
    )
    print(table(("turns", "journal, kB", "time to resume, s"), cells))
    return [
        ratio_row(f"journal size, {_MANY:,} turns / {_FEW}", sizes[1:], sizes[:1], _LIMIT),
        ratio_row(f"time to resume, {_MANY:,} turns / {_FEW}", waits[1], waits[0], _LIMIT),
    ]
