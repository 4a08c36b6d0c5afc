"""EXECUTE: the engine runs the plan, and brings each failure to DIAGNOSE."""

from functools import partial

from agents.automat_agent.diagnose import diagnose
from agents.automat_agent.rounds import is_blocked
from harness.agent import Assignment
from harness.runs.events import Execution


def execute(assignment: Assignment, round_: int, setup_report: str) -> Execution:
    if is_blocked(setup_report):
        return assignment.execute(round_, skip_because="SETUP was blocked")
    return assignment.execute(round_, diagnose=partial(diagnose, assignment))
