"""Runs one step, or the Setup block, and says whether it succeeded."""

import secrets
import shlex
from collections.abc import Callable
from contextlib import suppress

from harness.durations import format_duration
from harness.files import MIB
from harness.plans.plan import Step
from harness.plans.step_files import StepFiles
from harness.runs.events import StepOutcome
from harness.sandbox import nofollow
from harness.sandbox.disk import require_room
from harness.sandbox.sandbox import Sandbox
from harness.sandbox.site import changed_variables

OUT_OF_TIME = "the run's time ran out"
_STRICT = "set -eo pipefail; "
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_CHECK_SECONDS = 600


class StepRunner:
    def __init__(
        self, sandbox: Sandbox, files: StepFiles, cores: int, time_left: Callable[[], float]
    ) -> None:
        self._sandbox = sandbox
        self._files = files
        self._cores = cores
        self._time_left = time_left

    def cores_for(self, step: Step) -> int:
        return min(step.cores or 1, self._cores)

    def run(self, step: Step, log: str, prologue: str = "") -> StepOutcome:
        threads = dict.fromkeys(_THREAD_VARIABLES if step.cores else (), str(self.cores_for(step)))
        variables = threads | self._sandbox.variables
        left = self._time_left()
        timeout = min(step.timeout_seconds or left, left)
        result = self._sandbox.run(
            _STRICT + prologue + step.command, timeout=timeout, variables=variables, log=log
        )
        outcome = StepOutcome(
            id=step.id,
            status="succeeded",
            exit_code=result.exit_code,
            seconds=round(result.seconds, 3),
            command=step.command,
            log=result.log,
            output=result.output,
        )
        if result.exit_code is None:
            reason = OUT_OF_TIME if timeout == left else f"its Timeout is {format_duration(timeout)}"
            return outcome.model_copy(update={"status": "timed_out", "reason": reason})
        if result.exit_code:
            return self._failed(outcome, f"it exited with status {result.exit_code}")
        if missing := [path for path in self._files.declared(step.outputs) if not self._files.exists(path)]:
            return self._failed(outcome, f"it did not write {', '.join(missing)}")
        return self._checked(step.check, outcome) if step.check else outcome

    def run_setup(self, setup: Step, log: str) -> tuple[StepOutcome, dict[str, str]]:
        """Also returns the variables that the block exported."""
        before, after = (self._sandbox.scratch / f".env-{secrets.token_hex(4)}" for _ in range(2))
        on_exit = shlex.quote(f"/usr/bin/env -0 >{shlex.quote(str(after))}")
        outcome = self.run(setup, log, f"/usr/bin/env -0 >{shlex.quote(str(before))}; trap {on_exit} EXIT; ")
        dumps = []
        for path in (before, after):
            dumps.append(b"")
            with suppress(OSError), nofollow.open_to_read(path) as file:
                dumps[-1] = file.read(4 * MIB)
            nofollow.unlink(path)
        return outcome, changed_variables(*dumps)

    def _checked(self, check: str, outcome: StepOutcome) -> StepOutcome:
        # No pipefail here: `… | grep -q` closes its pipe early when it succeeds.
        result = self._sandbox.run(f"set -e; {check}", timeout=_CHECK_SECONDS)
        outcome = outcome.model_copy(update={"check": check, "check_output": result.output})
        return outcome if result.exit_code == 0 else self._failed(outcome, "its Check did not pass")

    def _failed(self, outcome: StepOutcome, reason: str) -> StepOutcome:
        require_room(self._sandbox.outputs, self._sandbox.workdir)
        return outcome.model_copy(update={"status": "failed", "reason": reason})
