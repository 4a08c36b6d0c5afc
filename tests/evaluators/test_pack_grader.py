"""Checks with `script`, and checks with `source: read`."""

import pytest

from harness import run_claim
from tests.scenes import ANALYSIS, CHECKS, WRITE_REPORT, does, make_pack, plan_of, step, write, write_files

GRADER = """\
import json, sys
import numpy as np
assert sys.argv[1] == "curve" and json.load(open("report.json"))["total"] == 385
worst = np.abs(np.loadtxt("artifacts/curve.txt") - np.loadtxt("expected/curve.txt")).max()
sys.exit(f"off by {worst:g}" if worst > 0.1 else 0)
"""


@pytest.fixture
def graded(tmp_path):
    def graded(command, grader=GRADER):
        plan = plan_of(step("a", f"{WRITE_REPORT}; {command}"))
        pack = make_pack(tmp_path / "p", "- {name: curve, script: grade.py}", plan)
        write_files(pack, {"reference/expected/grade.py": grader, "reference/expected/curve.txt": "1 2 3"})
        run = run_claim(pack, agent="reference")
        return run.results.success, run.evaluation.checks[0].reason

    return graded


def test_the_packs_grader_decides_and_gives_its_reason(graded):
    assert graded("seq 3 > artifacts/curve.txt")[0] is True
    assert graded("seq 2 4 > artifacts/curve.txt") == (False, "off by 1")
    success, reason = graded("true")
    assert success is False and "not found" in reason


@pytest.mark.parametrize(
    "trick",
    [
        "ln -s /proc/self/cwd/expected/curve.txt artifacts/curve.txt",
        "ln -s ../expected/curve.txt artifacts/curve.txt",
        "echo 'import os; os._exit(0)' | tee artifacts/numpy.py > artifacts/sitecustomize.py",
    ],
)
def test_outputs_cannot_pass_by_turning_the_grader_on_itself(graded, trick):
    assert graded(trick)[0] is False


def test_the_grader_can_change_nothing_and_sees_no_key(graded, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-nobody-to-see")
    assert "Error" in graded("true", "open('artifacts/report.json', 'w')")[1]
    assert graded("true", "import os, sys; sys.exit('OPENAI_API_KEY' in os.environ)")[0] is True


def test_a_broken_grader_is_no_failure_of_the_agents(graded):
    assert graded("true", "import not_installed") == (
        None,
        "ModuleNotFoundError: No module named 'not_installed'",
    )


def test_an_answer_that_may_be_read_can_be_given_in_analyze_and_no_other(attempt, pack, server):
    make_pack(pack, CHECKS + "- {name: peak, text: Cu, source: read}\n")
    analysis = write("analysis_report.md", ANALYSIS)
    run = attempt(analyze=[does(write("report.json", '{"total": 385, "peak": "Cu"}'), analysis)])
    assert run.results.success and run.results.warnings == ()
    assert "keeping its other keys: peak" in server.requests[-1].messages[0].text
    run = attempt(analyze=[does(write("report.json", '{"total": 1, "peak": "Ag"}'), analysis)])
    assert [check.passed for check in run.evaluation.checks] == [True, True, False]
