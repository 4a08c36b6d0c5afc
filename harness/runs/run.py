"""The one loader of a run directory."""

import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from harness.errors import InputError
from harness.files import MIB, explain, read_text
from harness.runs.directory import RunDirectory
from harness.runs.events import Concluded, RunEnded, RunStarted, Status, Warned
from harness.runs.history import History
from harness.runs.journal import read_events
from harness.runs.lease import read_lease
from harness.runs.verdict import CheckCount, Evaluation, Results, count_checks, decide_success

# After one of these the agent's work is over, and it is graded.
GRADED: tuple[Status, ...] = ("completed", "failed", "stopped")


@dataclass(frozen=True)
class Run:
    """A run as it stands on disk. `path`, `results` and `evaluation` are public."""

    path: Path
    results: Results
    evaluation: Evaluation | None
    _history: History


def load_run(path: str | os.PathLike[str]) -> Run:
    """Opens a run directory, finished or not. Its results are worked out from its journal."""
    directory = RunDirectory(Path(path).resolve())
    history = read_history(directory)
    lease = read_lease(directory.path)
    return summarize(directory, history, alive=bool(lease and lease.alive))


def read_history(directory: RunDirectory) -> History:
    try:
        history = History(event for event, _ in read_events(directory.journal))
    except OSError as error:
        raise InputError(
            f"{directory.journal}: {error.strerror}. Give a run's directory, such as artifacts/<claim>_<time>."
        ) from None
    if not history.last(RunStarted):
        raise InputError(f"{directory.journal}: the run ended before it began. Start it again.")
    return history


def ending(history: History) -> RunEnded | None:
    """How the latest work on the run ended, if it has."""
    last = history.events[-1]
    return last if isinstance(last, RunEnded) else None


def summarize(directory: RunDirectory, history: History, *, alive: bool) -> Run:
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
        score=evaluation.score if evaluation else None,
        success=decide_success(status, evaluation),
        warnings=(*warnings, *(evaluation.warnings if evaluation else ())),
        usage=history.usage,
        seconds=round(history.seconds_used(), 3),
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
