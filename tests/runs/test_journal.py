from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.runs.directory import claim_folder
from harness.runs.events import Warned
from harness.runs.journal import Journal


def reopened(folder, *messages):
    with closing(Journal(folder / "events.jsonl", folder / "trace.log")) as journal:
        for message in messages:
            journal.append(Warned(message=message))
        return [event.message for event in journal.events]


@given(st.lists(st.text(max_size=10), min_size=1, max_size=4), st.floats(0, 1))
def test_a_journal_cut_at_any_byte_keeps_its_whole_lines_and_goes_on(tmp_path, messages, share):
    path = tmp_path / "events.jsonl"
    path.unlink(missing_ok=True)
    reopened(tmp_path, *messages)
    kept = path.read_bytes()[: int(share * path.stat().st_size)]
    path.write_bytes(kept)
    reopened(tmp_path, "after")
    expected = [*messages[: kept.count(b"\n")], "after"]
    assert reopened(tmp_path) == expected
    assert len((tmp_path / "trace.log").read_text().splitlines()) == len(expected)


def test_damage_before_the_end_is_refused_and_nothing_is_cut(tmp_path):
    reopened(tmp_path, "a", "b")
    path = tmp_path / "events.jsonl"
    path.write_bytes(damaged := b"\0\0" + path.read_bytes())
    with pytest.raises(InputError, match="line 1"):
        reopened(tmp_path)
    assert path.read_bytes() == damaged


def test_runs_that_start_in_one_second_get_a_directory_each(tmp_path):
    folders = {claim_folder(tmp_path / "runs", "c") for _ in range(5)}
    assert len(folders) == 5 and all(folder.match("c_????????_??????") for folder in folders)
