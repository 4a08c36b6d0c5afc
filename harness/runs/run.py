"""The one loader of a run directory."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from harness.errors import InputError
from harness.files import MIB, explain, read_text
from harness.runs.directory import RunDirectory
from harness.runs.events import (
    Concluded,
    Diagnosed,
    PhaseStarted,
    RunEnded,
    RunStarted,
    Status,
    StepFinished,
    StepStarted,
    Warned,
)
from harness.runs.history import History
from harness.runs.journal import read_events
from harness.runs.lease import read_lease
from harness.runs.verdict import (
    CheckCount,
    Evaluation,
    Results,
    count_checks,
    count_if_rounded,
    decide_success,
)

# After one of these the agent's work is over, and it is graded.
GRADED: tuple[Status, ...] = ("completed", "failed", "stopped")


@dataclass(frozen=True)
class Run:
    """A run as it stands on disk. `path`, `results` and `evaluation` are public."""

    path: Path
    results: Results
    evaluation: Evaluation | None
    _history: History = field(repr=False)

    @property
    def phase(self) -> str | None:
        """Where an unfinished run stands, such as `EXECUTE (relax)`."""
        history, started = self._history, self._history.last(PhaseStarted)
        if self.results.status == "completed" or started is None:
            return None
        if self.evaluation is None and (end := ending(history)) and end.status in GRADED:
            return "JUDGE"
        if started.phase == "diagnose" and not history.all(Diagnosed, started):
            return "DIAGNOSE"
        finished = {event.outcome.id for event in history.all(StepFinished, started)}
        steps = [event.step for event in history.all(StepStarted, started) if event.step not in finished]
        details = ", ".join([f"round {started.round}"] * bool(started.round) + steps)
        phase = "EXECUTE" if started.phase == "diagnose" else started.phase.upper()
        return f"{phase} ({details})" if details else phase


def find_runs(folder: Path, *, must_exist: bool = True) -> list[Path]:
    """The run that `folder` is, or those directly inside it."""
    if RunDirectory(folder).journal.exists():
        return [folder]
    runs = [path for path in sorted(folder.glob("*")) if os.path.exists(RunDirectory(path).journal)]
    if must_exist and not runs:
        raise InputError(
            f"{folder}: there is no run there. Give a run's directory, or the folder that holds it."
        )
    return runs


def load_run(path: str | os.PathLike[str]) -> Run:
    """Opens a run directory, finished or not. Its results are worked out from its journal."""
    directory = RunDirectory(Path(path).resolve())
    history = read_history(directory)
    lease = read_lease(directory.path)
    return summarize(
        directory, history, alive=bool(lease and lease.alive), heartbeat=lease.heartbeat if lease else None
    )


def read_history(directory: RunDirectory) -> History:
    directory.require_journal()
    try:
        history = History(event for event, _ in read_events(directory.journal))
    except OSError as error:
        raise InputError(f"{directory.journal}: {error.strerror}. Make it readable.") from None
    if not history.last(RunStarted):
        raise InputError(f"{directory.journal}: the run ended before it began. Start it again.")
    return history


def ending(history: History) -> RunEnded | None:
    """How the latest work on the run ended, if it has."""
    last = history.events[-1]
    return last if isinstance(last, RunEnded) else None


def summarize(
    directory: RunDirectory, history: History, *, alive: bool, heartbeat: float | None = None
) -> Run:
    end = ending(history)
    evaluation = _read_evaluation(directory)
    if evaluation and (end is None or evaluation.attempt_ended != end.time):
        evaluation = None
    status: Status
    if end and (evaluation or end.status not in GRADED):
        status, reason = end.status, end.reason
    elif alive:
        status, reason = "running", None
    else:
        status, reason = "interrupted", "It was cut off while being graded." if end else "Its process died."
    concluded = history.last(Concluded)
    warnings = [event.message for event in history.all(Warned)]
    results = Results(
        claim_id=history.start.claim_id,
        agent=history.start.agent,
        model=history.start.model,
        isolation=history.sitting.isolation,
        status=status,
        reason=reason,
        conclusion=concluded.conclusion if concluded else None,
        evidence=evaluation.evidence if evaluation else "unverified",
        checks=count_checks(evaluation) if evaluation else CheckCount(),
        checks_if_rounded=count_if_rounded(evaluation) if evaluation else None,
        score=evaluation.score if evaluation else None,
        success=decide_success(status, evaluation),
        warnings=(*warnings, *(evaluation.warnings if evaluation else ())),
        usage=history.usage,
        seconds=round(history.seconds_used(until=None if end else heartbeat), 3),
        run_dir=str(directory.path),
    )
    return Run(directory.path, results, evaluation, history)


def _read_evaluation(directory: RunDirectory) -> Evaluation | None:
    if not directory.evaluation.exists():
        return None
    try:
        return Evaluation.model_validate_json(read_text(directory.evaluation, limit=64 * MIB))
    except ValidationError as error:
        raise InputError(
            f"{directory.evaluation}: {explain(error)[:200]}. Move it away, and grade the run again."
        ) from None
