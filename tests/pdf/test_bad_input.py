import random
import re

import pytest

from harness.pdf.document import BadPdf, ParseFailed
from harness.pdf.screening import screen
from tests.pdf.drawn import paper, pdf, power


def test_a_file_cut_at_any_byte_is_refused():
    whole = paper()
    for length in range(len(whole) - 1):
        with pytest.raises(BadPdf):
            screen(whole[:length])


def test_an_update_that_was_cut_off_is_refused_though_an_end_marker_came_before():
    with pytest.raises(BadPdf, match="cut off"):
        screen(paper() + b"9 0 obj\n<< /Length 99 >>\nstream\nabc")


def test_junk_around_a_whole_pdf_is_no_obstacle(read):
    assert read(b"\r\n" + paper() + b"\0" * 5000)[2].markdown == "This is page 3."


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\n<!DOCTYPE html><title>Sign in</title>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"PK\x03\x04....", "ZIP"),
        (b"plain words", "header"),
    ],
)
def test_another_kind_of_file_is_named(data, cause):
    with pytest.raises(BadPdf, match=cause):
        screen(data)


def test_mangled_files_are_read_or_refused_and_the_worker_lives_on(read):
    chance = random.Random(0)
    for _ in range(60):
        mangled = bytearray(paper())
        for _ in range(chance.randint(1, 8)):
            mangled[chance.randrange(9, len(mangled))] = chance.randrange(256)
        try:
            assert read(bytes(mangled))
        except ParseFailed:
            raise
        except BadPdf as refusal:
            assert "damaged" in str(refusal)


def test_text_thrown_anywhere_keeps_every_character_and_closes_every_brace(read):
    chance = random.Random(0)
    pages, expected = [], []
    for _ in range(40):
        # Each letter comes once, since PDFium drops a copy that is drawn over its original.
        letters = chance.sample("abcdefghijkmnopqrstuvwxyzABCDEFGH0123456789", 30)
        places = (
            (chance.uniform(100, 140), chance.uniform(400, 430), chance.choice([5, 7, 10, 24]))
            for _ in letters
        )
        pages.append(
            "".join(power(a, b, *next(places)) for a, b in zip(letters[::2], letters[1::2], strict=True))
        )
        expected.append(sorted(letters))
    for page, letters in zip(read(pdf(*pages)), expected, strict=True):
        assert sorted(re.findall(r"[a-zA-Z0-9]", page.markdown)) == letters
        assert all(line.count("{") == line.count("}") for line in page.markdown.splitlines())
