import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.pdf.document import BadPdf
from harness.pdf.ranges import PageRange

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        ("3", {3}),
        ("2-5", {2, 3, 4, 5}),
        ("1,4-6", {1, 4, 5, 6}),
        ("7-", {7, 8}),
        (" 2 – 3 , 3 ", {2, 3}),
        ("7-999999999", {7, 8}),
        ("", set(range(1, 9))),
        (None, set(range(1, 9))),
    ],
)
def test_a_range_names_its_pages(written, numbers):
    assert PageRange.read(written).numbers(8) == numbers


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("0", "counted from 1"),
        ("5-2", "backwards"),
        ("2-0", "backwards"),
        ("9", "from 1 to 8"),
        ("1,9-", "from 1 to 8"),
        ("-3", "not a page range"),
        ("1,,2", "not a page range"),
        ("²", "not a page range"),
        ("1," * 600, "longer than"),
    ],
)
def test_a_bad_range_names_its_fault(written, cause):
    with pytest.raises(BadPdf, match=cause):
        PageRange.read(written).numbers(8)


@quick
@given(st.sets(st.integers(1, 50), min_size=1))
def test_a_list_of_pages_reads_back(numbers):
    assert PageRange.read(",".join(map(str, numbers))).numbers(50) == numbers


@quick
@given(st.text("0123456789,- –x\n٣", max_size=20))
def test_any_text_gives_real_pages_or_a_refusal(written):
    try:
        numbers = PageRange.read(written).numbers(20)
    except BadPdf:
        return
    assert numbers and numbers <= set(range(1, 21))
