"""What version 1 stored must open whole, for good. Never regenerate these files.

They are a suite of one run, with a diagnosis, a replay and a judge; that run's export; and a drafted pack.
The model's and the judge's replies were scripted, so the score is nobody's.
"""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from harness import evaluate_run, load_run, resume_run


@pytest.fixture
def run(tmp_path):
    shutil.copytree(Path(__file__).with_name("version-1"), tmp_path, dirs_exist_ok=True)
    slot = tmp_path / "suite/runs/automat/squares/1"
    return slot / (slot / "run.txt").read_text()


def test_its_run_loads_with_the_results_that_it_was_given(run):
    stored, loaded = (
        json.loads((run / "results.json").read_text()),
        load_run(run).results.model_dump(mode="json"),
    )
    assert (stored["success"], stored["score"], stored["evidence"]) == (True, 5, "replayed")
    assert loaded.items() >= (stored | {"run_dir": str(run)}).items()
    assert resume_run(run).results.success


def test_it_verifies_replays_and_is_graded_again(run, cli):
    assert cli("verify", run)[:2] == (0, f"{run}: whole\n")
    assert json.loads(cli("replay", run, env=sys.prefix, probe=True, json=True)[1])["evidence"] == "replayed"
    assert evaluate_run(run, no_judge=True).results.checks.passed == 2


def test_its_suite_is_summarized(run, cli):
    (condition,) = json.loads(cli("suite", "summary", "suite", json=True)[1])["conditions"]
    assert (condition["graded"], condition["success"]["value"]) == (1, 1)


def test_its_export_verifies_and_replays(run, cli):
    assert cli("verify", "run.zip", run=run)[0] == 0
    with zipfile.ZipFile("run.zip") as archive:
        archive.extractall("received")
    assert json.loads(cli("replay", "received", env=sys.prefix, json=True)[1])["success"]


def test_its_drafted_pack_keeps_its_review(run, cli):
    assert cli("claims", "new", "drafted/agent_view/paper/squares.md", out="drafted")[0] == 0
    reviews = {c["value"]: c["review"] for c in json.loads(cli("claims", "review", "drafted", json=True)[1])}
    assert (reviews["385"]["accepted"]["name"], reviews["38.5"]) == ("total", None)
    assert cli("claims", "check", "drafted")[0] == 0
