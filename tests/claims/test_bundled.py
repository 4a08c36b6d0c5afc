import subprocess
import tomllib

import pytest

from harness import run_claim
from harness.claims.pack import load_pack
from tests.needs import need
from tests.scenes import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
BUNDLED = list(PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"])


@pytest.mark.parametrize("path", BUNDLED)
def test_the_reference_solves_the_pack(path, science):
    run = run_claim(ROOT / path, agent=f"reference:{science}")
    assert run.results.success and run.results.evidence == "executed", run.results
    assert run.results.conclusion is None and run.results.checks.total >= 2


@pytest.mark.parametrize("path", BUNDLED)
def test_a_held_out_answer_is_nowhere_in_sight_and_no_answer_is_in_the_solution(path):
    pack = load_pack(ROOT / path)

    def text_under(folder):
        return "".join(
            file.read_text() for file in folder.rglob("*") if file.suffix in (".txt", ".md", ".py")
        )

    answers = [check for check in pack.checks if check.value is not None]
    assert any(check.held_out for check in answers)
    for check in answers:
        digits = str(abs(check.value))[:6]
        assert digits not in text_under(pack.solution)
        assert not check.held_out or digits not in text_under(pack.agent_view) + str(pack.questions)


def test_only_the_bundled_packs_can_reach_git():
    need((ROOT / ".git").exists(), "a git checkout")
    paths = [f"{folder}/agent_view/claim.txt" for folder in ("claims/AUTOMAT-0007", *BUNDLED)]
    ignored = subprocess.run(
        ["git", "check-ignore", "--no-index", *paths], cwd=ROOT, capture_output=True, text=True
    )
    assert ignored.stdout.split() == paths[:1]
