"""Grades each check of the answer key."""

from collections.abc import Sequence
from decimal import Decimal

from harness.claims.checks import Check
from harness.claims.units import convert
from harness.evaluators.report import NoAnswer, Report, quantity, shown
from harness.runs.verdict import CheckResult


def grade_checks(
    checks: Sequence[Check], report: Report, conclusion: str | None, *, concludes: bool
) -> tuple[CheckResult, ...]:
    return tuple(
        _grade_conclusion(check, conclusion, concludes) if check.conclusion else _grade_answer(check, report)
        for check in checks
    )


def _grade_conclusion(check: Check, conclusion: str | None, concludes: bool) -> CheckResult:
    passed, reason = conclusion == check.conclusion, f"the agent concludes {conclusion or 'nothing'}"
    return CheckResult(
        name=check.name,
        passed=passed if concludes else None,
        reported=conclusion,
        expected=str(check.conclusion),
        reason=reason if concludes else "the reference draws no conclusion",
    )


def _grade_answer(check: Check, report: Report) -> CheckResult:
    assert check.value is not None
    tolerance = check.tolerance(check.value)
    expected = f"{check.value} ± {tolerance:g} {check.unit or ''}".strip()
    reported = None
    try:
        answer = report.answer(check.name)
        reported = shown(answer)
        distance = abs(_in_unit(answer, check.unit) - check.value)
    except NoAnswer as error:
        return CheckResult(
            name=check.name, passed=False, reported=reported, expected=expected, reason=str(error)
        )
    passed = distance <= tolerance
    reason = "within its tolerance" if passed else f"off by {distance:.3g} {check.unit or ''}".strip()
    return CheckResult(name=check.name, passed=passed, reported=reported, expected=expected, reason=reason)


def _in_unit(answer: object, wanted: str | None) -> Decimal:
    """A bare number is in the unit that the agent was told."""
    number, unit = quantity(answer)
    try:
        converted = convert(number, unit, wanted or "") if unit else number
    except (ValueError, ArithmeticError) as error:
        raise NoAnswer(str(error)) from None
    if not converted.is_finite():
        raise NoAnswer("the number is out of range")
    return converted
