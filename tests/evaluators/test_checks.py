import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.claims.checks import Check
from harness.evaluators.checks import grade_checks
from harness.evaluators.report import Report

FAULT = Check(name="x", value="45", unit="mJ/m2", abs_tol="1.5")


def grade(answer, check=FAULT):
    return grade_checks([check], Report(f'{{"x": {answer}}}', ""), None, concludes=True)[0]


@pytest.mark.parametrize(
    "answer",
    [
        "44.4",
        "46.5",
        "43.5",
        '"44.4"',
        '"0.0444 J/m^2"',
        '{"value": 0.0465, "unit": "J/m^2"}',
        '{"Value": "4.44e1"}',
    ],
)
def test_each_form_of_a_right_answer_passes_bounds_included(answer):
    assert grade(answer).passed


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("46.5000001", "off by 1.50"),
        ("-45", "off by 90"),
        ('"45 J/m^2"', "off by"),
        ('"45 eV"', "cannot be converted"),
        ('"45 or 17"', "not a unit"),
        ('"45,0"', "comma"),
        ('"44-46"', "not a number"),
        ("NaN", "not a number"),
        ("Infinity", "not a number"),
        ("1e999999", "out of range"),
        ("true", "not a number"),
        ("null", "not a number"),
        ("[45]", "not a number"),
        ('{"mean": 45}', "no `value`"),
        ('1, "x": 45', "given twice"),
        ("45,", "not valid JSON"),
    ],
)
def test_a_wrong_answer_never_passes_by_accident_and_says_why(answer, reason):
    result = grade(answer)
    assert result.passed is False and reason in result.reason


def test_a_sign_counts_and_true_is_not_one():
    minus_five = Check(name="x", value="-5")
    assert grade('"-5e0"', minus_five).passed and not grade("5", minus_five).passed
    assert not grade("true", Check(name="x", value="1")).passed


def test_a_key_in_another_letter_case_is_found_unless_that_is_ambiguous():
    assert Report('{"X ": 1}', "").answer("x") == 1
    result = grade_checks([FAULT], Report('{"X": 45, "x ": 45}', ""), None, concludes=True)[0]
    assert "several spellings" in result.reason


@pytest.mark.parametrize(
    ("conclusion", "concludes", "passed"),
    [
        ("refuted", True, True),
        ("supported", True, False),
        ("inconclusive", True, False),
        (None, True, False),
        (None, False, None),
    ],
)
def test_a_conclusion_must_match_and_is_skipped_for_the_reference(conclusion, concludes, passed):
    check = Check(name="verdict", conclusion="refuted")
    assert grade_checks([check], Report(None, ""), conclusion, concludes=concludes)[0].passed is passed


@given(
    st.recursive(
        st.none() | st.booleans() | st.floats(max_value=0) | st.text("-eE.,/ Jm^"),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["value", "unit", "a"]), inner),
        max_leaves=5,
    )
)
def test_no_report_without_the_answer_passes_or_crashes(answer):
    assert grade(json.dumps(answer)).passed is False
