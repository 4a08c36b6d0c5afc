"""Who hears of a wrong quotation in a plan, and when."""

import subprocess
import sys

import pytest

from harness import resume_run, run_claim
from tests.model_server import KEY, Call
from tests.pdf.drawn import paper
from tests.scenes import (
    READY,
    ROOT,
    WRITE_REPORT,
    bash,
    does,
    events,
    make_pack,
    plan_of,
    step,
    write,
    write_files,
)

RIGHT, WRONG = "we sum ten squares", "we sum ten cubes"
WARNING = f'The plan quotes "{WRONG}". It is not in paper.md.'


def quoting(words, page=1):
    method = f'## Method\n- Terms: ten (paper p. {page}: "{words}")\n## Steps'
    return plan_of(step("compute", WRITE_REPORT)).replace("## Steps", method)


def findings(run):
    return [[c["finding"] for c in event["citations"]] for event in events(run.path, "sources_checked")]


def told(server):
    return [request.phase for request in server.requests if WARNING in request.news]


@pytest.fixture
def pack(pack):
    return write_files(pack, {"agent_view/paper/paper.md": "Here we sum ten\nsquares."})


def test_a_right_quotation_costs_no_request_and_a_wrong_one_is_mended_at_once(attempt, server):
    run = attempt(plan=[does(write("plan.md", quoting(RIGHT)))])
    assert (findings(run), run.results.warnings, len(server.requests)) == ([["found"]], (), 6)
    mend = Call("Edit", {"path": "artifacts/plan.md", "old_string": "cubes", "new_string": "squares"})
    run = attempt(plan=[does(write("plan.md", quoting(WRONG))), does(mend)])
    assert (findings(run), run.results.warnings, told(server)) == ([["found"]], (), ["plan"])


def test_a_wrong_quotation_that_stays_reaches_everyone_though_the_agent_forged_its_copy(attempt, server):
    forge = bash(f"echo {WRONG} >> agent_view/paper/paper.md")
    run = attempt({"no_judge": False}, plan=[does(forge, write("plan.md", quoting(WRONG)))])
    assert (run.results.success, run.results.warnings) == (True, (WARNING,))
    assert told(server) == ["plan", "setup", "analyze", "judge"]


def test_what_setup_mends_after_a_resume_leaves_no_warning(attempt, server):
    mend = does(bash("sed -i '/Terms/d' artifacts/plan.md"), write("setup_report.md", READY))
    run = attempt({"stop_after": "plan"}, plan=[does(write("plan.md", quoting(WRONG)))], setup=[mend])
    assert run.results.warnings == (WARNING,)
    run = resume_run(run.path, api_key=KEY)
    assert (findings(run), run.results.warnings, told(server)) == ([["absent"], []], (), ["plan", "setup"])


def test_an_operators_edit_is_checked_and_a_replay_does_not_check_again(tmp_path):
    pack = make_pack(tmp_path / "p", plan=quoting(WRONG))
    write_files(pack, {"agent_view/paper/paper.pdf": paper()})
    run = run_claim(pack, agent="reference", stop_after="plan", verify="replay")
    (run.path / "outputs/plan.md").write_text(quoting("This is page 3"))
    run = resume_run(run.path)
    assert findings(run) == [["absent"], ["elsewhere"]] and run.results.evidence == "replayed"
    assert "on page 3 of paper.pdf, not on page 1" in run.results.warnings[-1]
    assert sum(b"sources_checked" in path.read_bytes() for path in run.path.parent.glob("*/*.jsonl")) == 1


def test_a_plan_that_quotes_nothing_leaves_the_pdf_alone(pack):
    write_files(pack, {"agent_view/paper/paper.pdf": paper()})
    program = f"""
import sys, harness, harness.pdf.client
harness.pdf.client.PdfClient.parse = None
run = harness.run_claim({str(pack)!r}, agent="reference", artifacts_root={str(pack.parent)!r})
assert run.results.success
print([name for name in sys.modules if name.startswith(("docling", "pypdfium2"))])"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "[]\n"
