"""Finds the answers that a run gave."""

from contextlib import suppress

from harness.claims.pack import Pack
from harness.evaluators.checks import Answers
from harness.evaluators.pack_grader import PackGrader
from harness.evaluators.report import Report
from harness.plans.plan import REPORT
from harness.runs.directory import RunDirectory
from harness.runs.events import Concluded, Executed
from harness.runs.history import History
from harness.sandbox.sandbox import read_artifact
from harness.stop import Stop


def find_answers(
    directory: RunDirectory, history: History, pack: Pack, isolation: str, stop: Stop
) -> Answers:
    found = None
    with suppress(OSError):
        found = read_artifact(directory.outputs, REPORT)
    report = as_found = Report(found, f"there is no {REPORT} of at most 1 MiB")
    if history.start.runs_plan:
        executed = history.last(Executed)
        written = executed.execution.report if executed else None
        report = Report(written, f"no step that succeeded wrote artifacts/{REPORT} (of at most 1 MiB)")
    concluded = history.last(Concluded)
    return Answers(
        report=report,
        as_found=as_found,
        conclusion=concluded.conclusion if concluded else None,
        concludes=history.start.agent != "reference",
        run_script=PackGrader(pack, directory.outputs, report.text, isolation, stop),
    )


def was_retyped(answers: Answers, pack: Pack) -> bool:
    """Whether the report was changed after the steps, other than to add an answer that may be read."""
    if answers.as_found is None or answers.as_found.text in (None, answers.report.text):
        return False
    may_change = {check.name for check in pack.checks if check.source == "read"}
    before, after = answers.report.answers, answers.as_found.answers
    return any(before.get(key) != after.get(key) for key in (before.keys() | after.keys()) - may_change)
