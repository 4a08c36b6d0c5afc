"""Pages that are drawn in awkward ways, through the real model-free pipeline."""

import random

import pytest

from tests.pdf.drawn import PICTURE, pdf, power, text


def column(name, x, top=700, lines=6):
    return [text(f"{name}{n} is one line of running prose", x, top - 12 * n) for n in range(lines)]


def first_words(page):
    return [line.split()[0] for line in page.markdown.splitlines() if line]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("edges", [(72, 320), (40, 225, 410)])
def test_columns_are_read_in_order_however_the_file_draws_them(read, edges, seed):
    lines = [line for name, x in zip("abc", edges, strict=False) for line in column(name, x)]
    random.Random(seed).shuffle(lines)
    [page] = read(pdf("".join(lines)))
    assert first_words(page) == [f"{name}{n}" for name in "abc"[: len(edges)] for n in range(6)]


def test_what_runs_across_the_columns_keeps_its_place_and_its_rows(read):
    title = text("Title that is long enough to run across the gutter of the page", 150, 740, 14, "B")
    cells = [("Cu", "1", "2", "3"), ("Ni", "4", "5", "6")]
    table = [
        text(cell, 72 + 140 * x, 560 - 12 * y) for y, row in enumerate(cells) for x, cell in enumerate(row)
    ]
    [page] = read(pdf("".join([*table, *column("b", 320), *column("a", 72), title])))
    assert first_words(page) == ["##", *(f"{name}{n}" for name in "ab" for n in range(6)), "Cu", "Ni"]
    assert page.markdown.endswith("Cu | 1 | 2 | 3\nNi | 4 | 5 | 6")


@pytest.mark.parametrize("indent", [0, 56], ids=["flush left", "centred"])
def test_headings_at_one_height_each_stay_with_their_column(read, indent):
    head = text("JOURNAL", 72, 770, font="B") + text("ARTICLE", 500, 770, font="B")
    headings = text("Model", 72 + indent, 728, font="B") + text("Result", 320 + indent, 728, font="B")
    [page] = read(pdf("".join([head, headings, *column("a", 72), *column("b", 320)])))
    paragraphs = [paragraph.split(" is ")[0] for paragraph in page.markdown.split("\n\n")]
    assert paragraphs == ["## JOURNAL ARTICLE", "## Model", "a0", "## Result", "b0"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", ["1 0 0 1 300 400", "0 1 -1 0 300 400", "0 -1 1 0 300 400"])
def test_exponents_survive_on_turned_and_cropped_pages(read, rotation, matrix):
    content = f"q {matrix} cm {power('first 10', '20', 0, 0)}{power('second 10', '-3', 0, -12)} Q "
    keys = f"/MediaBox [0 0 612 792] /CropBox [100 150 600 700] /Rotate {rotation}"
    [page] = read(pdf(content + text("cropped away", 10, 20), page_keys=keys))
    assert page.markdown == "first 10^{20}\nsecond 10^{-3}"


@pytest.mark.parametrize(
    ("operators", "expected"),
    [
        ("/F 1 Tf 10 0 0 10 72 700 Tm (10) Tj 7 0 0 7 83.2 703.5 Tm (20) Tj", "10^{20}"),
        ("/F 10 Tf 72 700 Td (10) Tj 4 Ts (20) Tj", "10^{20}"),
        ("/F 10 Tf 72 700 Td (10 ) Tj /F 7 Tf 4 Ts (20) Tj", "10 ^{20}"),
        ("/F 10 Tf 72 700 Td (10) Tj /F 7 Tf (20) Tj", "1020"),
        ("/F 10 Tf 72 700 Td (10) Tj 0.3 Ts (20) Tj", "1020"),
        ("/F 10 Tf 72 700 Td (10) Tj /F 7 Tf 60 3 Td (20) Tj", "10 | 20"),
    ],
    ids=["scaled by matrix", "raised only", "after a space", "smaller only", "wobble", "far away"],
)
def test_only_raised_text_beside_its_base_is_an_exponent(read, operators, expected):
    assert read(pdf(f"BT {operators} ET"))[0].markdown == expected


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("(1) Tj 0 Ts /F 10 Tf ( or so) Tj", "5 J K^{-1}\nor so"),
        ("(13) Tj 0 Ts /F 10 Tf (C) Tj", "5 J K^{-}\n^{13}C"),
    ],
    ids=["the rest of it", "an isotope"],
)
def test_an_exponent_that_a_line_break_cut_is_joined(read, rest, expected):
    content = f"BT 72 700 Td /F 10 Tf (5 J K) Tj /F 6 Tf 4 Ts (-) Tj 0 -12 Td {rest} ET"
    assert read(pdf(content))[0].markdown == expected


def test_a_subscript_that_a_line_break_cut_is_joined(read):
    content = (
        "BT 72 700 Td /F 10 Tf (in Ga) Tj /F 6 Tf -2 Ts (1-) Tj 0 -12 Td (x) Tj 0 Ts /F 10 Tf (Al) Tj ET"
    )
    assert read(pdf(content))[0].markdown == "in Ga_{1-x}\nAl"


def test_a_symbol_font_that_poses_as_letters_is_marked(read):
    content = "BT 72 700 Td /F 10 Tf (heated to ) Tj /Pi 10 Tf (4) Tj /F 10 Tf (100 K) Tj ET"
    doubtful, sound = read(pdf(content, text("Prose in a font with a like name, 63 mm", font="Text")))
    assert doubtful.markdown == "heated to [4?]100 K"
    assert "AdvPi1" in doubtful.warnings[0]
    assert (sound.markdown, sound.warnings) == ("Prose in a font with a like name, 63 mm", [])


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("", "has no text"),
        (PICTURE, "has no text"),
        (PICTURE + text("Downloaded from a library"), "mostly a picture"),
        (PICTURE + "3 Tr " + text("a density of 1020"), "OCR layer"),
    ],
    ids=["blank", "scan", "stamped scan", "scan with OCR"],
)
def test_a_page_without_real_text_carries_a_warning(read, content, warning):
    sound, scanned = read(pdf(text("Fine."), content))
    assert sound.warnings == []
    assert any(warning in said for said in scanned.warnings)
