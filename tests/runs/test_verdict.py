import pytest

from harness.runs.verdict import CheckResult, Evaluation, Judgement, decide_success


@pytest.mark.parametrize(
    ("status", "checks", "evidence", "judge", "success"),
    [
        *(
            (status, [True], "executed", 5, None)
            for status in ("running", "paused", "interrupted", "infrastructure_error")
        ),
        ("failed", [True], "executed", 5, False),
        ("stopped", [True], "executed", None, False),
        ("completed", [True, False], "executed", 5, False),
        ("completed", [False], "executed", "silent", False),
        ("completed", [True], "copied", 5, False),
        ("completed", [True], "not_replayable", 5, False),
        ("completed", [True], "executed", 3, False),
        ("completed", [True], "executed", "silent", None),
        ("completed", [None], "executed", None, None),
        ("completed", [], "unverified", 4, True),
        ("completed", [True, None], "executed", None, True),
    ],
)
def test_success_follows_the_first_rule_that_fits(status, checks, evidence, judge, success):
    evaluation = Evaluation(
        time=0,
        attempt_ended=0,
        evidence=evidence,
        checks=[CheckResult(name="x", passed=passed, expected="", reason="") for passed in checks],
        score=judge if isinstance(judge, int) else None,
        judge=judge and Judgement(provider="p", model="m"),
    )
    assert decide_success(status, evaluation) is success
