"""EXECUTE: the engine runs the plan, and brings each failure to DIAGNOSE."""

from functools import partial

from agents.automat_agent.diagnose import diagnose
from harness.agent import Assignment
from harness.plans.documents import SETUP_REPORT
from harness.runs.events import Execution


def execute(assignment: Assignment, round_: int, setup_report: str) -> Execution:
    if SETUP_REPORT.parse(setup_report).status == "blocked":
        return assignment.execute(round_, skip_because="SETUP was blocked")
    return assignment.execute(round_, diagnose=partial(diagnose, assignment))
