import os
from pathlib import Path

import pytest

from harness import evaluate_run
from tests.model_server import KEY, Call, Fault, Reply
from tests.scenes import (
    ANALYSIS,
    READY,
    ROOT,
    WIRES,
    WRITE_REPORT,
    automat,
    bash,
    by_phase,
    diagnosis,
    does,
    only_run,
    plan_of,
    planning,
    read_json,
    statuses,
    step,
    through,
    write,
)

MADELUNG = ROOT / "claims/madelung-nacl"
# Evjen's cubes: an ion on a face counts a half, on an edge a quarter, on a corner an eighth.
LATTICE_SUM = """\
import json, math, sys
from itertools import product
n = int(sys.argv[1])
def potential(point):
    ions = (ion for ion in product(range(-n, n + 1), repeat=3) if ion != point)
    return sum((-1) ** sum(i) * 0.5 ** sum(abs(x) == n for x in i) / math.dist(i, point) for i in ions)
answers = {"madelung_constant": -potential((0, 0, 0))}
answers["interstitial_potential"] = potential((0.31, 0.17, 0.08))
json.dump(answers, open(f"artifacts/sum{n}.json", "w"))
"""
CONVERGED = """\
import json, sys
a, b = (json.load(open(path)) for path in sys.argv[1:])
sys.exit(any(abs(a[name] - b[name]) > 1e-5 for name in a))
"""


def madelung_plan(size):
    return plan_of(
        step("large", "python artifacts/sum.py 22", outputs="artifacts/sum22.json"),
        step(
            "small",
            f"python artifacts/sum.py {size}",
            check=f"python artifacts/same.py artifacts/sum{{{size},22}}.json",
        ),
        step("report", "cp artifacts/sum22.json artifacts/report.json", outputs="artifacts/report.json"),
    )


@pytest.mark.parametrize("wire", WIRES)
def test_the_main_command_repairs_diagnoses_recovers_and_reaches_a_verdict(server, wire):
    def diagnose(request):
        if "NameError" in request.messages[0].text:
            mend = Call("Edit", {"path": "artifacts/sum.py", "old_string": "maths.", "new_string": "math."})
            return does(mend, diagnosis())
        return does(diagnosis("give_up", cause="The small cube is too small."))

    scripts = write("sum.py", LATTICE_SUM.replace("math.", "maths.")), write("same.py", CONVERGED)
    server.script = by_phase(
        plan=[
            does(
                write("plan.md", madelung_plan(2).replace("Objective", "Preamble")),
                reasoning="Evjen will do.",
            ),
            Reply("Planned."),
            does(
                Call(
                    "Edit", {"path": "artifacts/plan.md", "old_string": "Preamble", "new_string": "Objective"}
                )
            ),
        ],
        setup=[does(*scripts, bash("echo stray > notes.txt; env"), write("setup_report.md", READY))],
        diagnose=[diagnose],
        plan1=[does(write("plan.md", madelung_plan(18)))],
        setup1=[does(write("setup_report.md", READY))],
    )
    flags = {"agent": "automat", "agent_mode": "hybrid", "max_recovery_rounds": 2, "archive": True}
    done = automat(claim_path=MADELUNG, **flags, **through(server, wire))
    assert done.returncode == 0 and "SUCCESS: madelung-nacl" in done.stdout, done.stderr + done.stdout
    assert (
        "DIAGNOSE" in done.stderr and "PLAN (recovery round 1)" in done.stderr and "\x1b" not in done.stderr
    )

    run = only_run()
    results = read_json(run / "results.json")
    expected = {
        "status": "completed",
        "conclusion": "supported",
        "evidence": "executed",
        "score": 5,
        "success": True,
    }
    assert results.items() >= {**expected, "checks": {"passed": 3, "total": 3}, "warnings": []}.items()
    assert results["usage"]["cost_usd"] > 0
    assert statuses(run, "execution_results_round0.json") == {
        "large": "succeeded",
        "small": "failed",
        "report": "skipped",
    }
    assert statuses(run) == {"large": "reused", "small": "succeeded", "report": "succeeded"}
    assert read_json(run / "recovery_summary.json")["recovered"] is True
    per_round = (
        "plan_round{}.md",
        "plan_round{}.json",
        "setup_report_round{}.md",
        "setup_result_round{}.json",
        "execution_results_round{}.json",
    )
    assert {path.name for path in run.iterdir()} >= {
        *(
            "outputs",
            "events.jsonl",
            "trace.log",
            "environment.json",
            "plan.md",
            "plan.json",
            "setup_report.md",
        ),
        *("setup_result.json", "analysis_report.md", "analysis_result.json", "evaluations"),
        *("diagnosis_round0_large_attempt1.json", "diagnosis_round0_small_attempt1.json"),
        *("repro_evaluation_results.json", "repro_eval_prompt.txt"),
        *(name.format(number) for name in per_round for number in (0, 1)),
    }
    assert all(read_json(path)["schema_version"] == 1 for path in run.glob("*.json"))

    assert {request.wire for request in server.requests} == {wire}
    to_agent = [request for request in server.requests if request.phase != "judge"]
    assert {request.phase for request in to_agent} == {"plan", "setup", "diagnose", "analyze"}
    assert "objective is missing" in to_agent[2].news
    assert any("too small" in request.news and "recovery round 1" in request.news for request in to_agent)
    assert not any(
        "1.014239304982" in str(request.body) for request in to_agent if request.phase != "analyze"
    )

    archived = only_run("automat_runs")
    assert archived.name == run.name and (archived / "agent_view/claim.txt").exists()
    assert (archived / "outputs/strays/notes.txt").read_text() == "stray\n"
    assert evaluate_run(archived, no_judge=True).results.success
    assert not any(KEY.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_a_wrong_calculation_fails(server):
    too_small = step("sum", "python artifacts/sum.py 2; cp artifacts/sum2.json artifacts/report.json")
    server.script = by_phase(plan=[does(write("sum.py", LATTICE_SUM)), *planning(too_small)])
    done = automat(claim_path=MADELUNG, **through(server))
    assert (
        done.returncode == 0 and "NO SUCCESS" in done.stdout and "FAIL madelung_constant: 1.75" in done.stdout
    )


@pytest.mark.parametrize(
    ("phase", "name", "content", "problem"),
    [
        ("plan", "plan.md", plan_of(step("a", "x", depends_on="b"), step("b", "x")), "cycle"),
        ("plan", "elsewhere.md", "x", "No such file"),
        ("setup", "setup_report.md", "All set.", "Status"),
        ("analyze", "analysis_report.md", "Conclusion: supported", "Evidence"),
    ],
    ids=["cycle", "no plan", "no status", "no evidence"],
)
def test_a_phase_fails_after_one_repair_round(attempt, server, phase, name, content, problem):
    run = attempt(**{phase: [does(write(name, content))]})
    assert (run.results.status, run.results.success) == ("failed", False)
    asked = [request.news for request in server.requests if request.phase == phase]
    assert len(asked) == 3 and problem in asked[2]
    assert problem in read_json(run.path / f"phase_error_{phase}_artifact.json")["error"]
    assert read_json(run.path / f"phase_error_{phase}.json")["phase"] == phase


@pytest.mark.parametrize(
    ("options", "rounds"),
    [
        ({}, 1),
        ({"agent_mode": "hybrid"}, 2),
        ({"max_recovery_rounds": 2}, 3),
        ({"agent_mode": "hybrid", "max_recovery_rounds": 2}, 3),
    ],
)
def test_rounds_are_bounded_and_analyze_runs_once_after_failed_steps(attempt, server, options, rounds):
    run = attempt(options, plan=planning(step("a", "echo it broke; false")))
    openings = [request for request in server.requests if request.turn == 0]
    assert [request.phase for request in openings] == ["plan", "setup", "diagnose"] * rounds + ["analyze"]
    assert "it broke" in openings[-1].news
    assert (run.results.status, run.results.success) == ("completed", False)


def test_a_blocked_setup_runs_no_step_and_may_be_recovered_from(attempt, server):
    blocked = [does(write("setup_report.md", "Status: blocked\nThere is no VASP."))]
    run = attempt({"agent_mode": "hybrid"}, setup=blocked, setup1=[does(write("setup_report.md", READY))])
    assert statuses(run.path, "execution_results_round0.json") == {"compute": "skipped"}
    assert any(request.phase == "plan" and "no VASP" in request.news for request in server.requests)
    assert run.results.success


def test_a_report_from_an_earlier_phase_does_not_pass_for_this_ones(attempt):
    early = does(write("setup_report.md", READY), write("analysis_report.md", ANALYSIS))
    assert attempt(setup=[early], analyze=[]).results.status == "failed"


def test_setup_may_amend_the_plan_and_sees_its_parameters(attempt, server):
    amended = write("plan.md", plan_of(step("amended", WRITE_REPORT)))
    run = attempt(
        plan=planning(step("a", "false"), CELLS=4),
        setup=[does(bash("echo cells=$CELLS"), amended, write("setup_report.md", READY))],
    )
    assert any("cells=4" in request.news for request in server.requests)
    assert statuses(run.path) == {"amended": "succeeded"} and "amended" in (run.path / "plan.md").read_text()


def test_analyze_is_shown_the_questions_the_files_and_what_each_check_printed(attempt, server):
    attempt(plan=planning(step("a", WRITE_REPORT, check="echo residual $((6 * 7))")))
    (task,) = (request.news for request in server.requests if (request.phase, request.turn) == ("analyze", 0))
    assert all(
        words in task for words in ("sum of the squares", "assets/data.txt", "report.json (", "residual 42")
    )


def test_a_providers_failure_is_ours_and_never_a_score(attempt, server):
    run = attempt({"no_judge": False}, setup=[Fault("no_credit")])
    assert (run.results.status, run.results.success, run.evaluation) == ("infrastructure_error", None, None)
    assert "no credit" in read_json(run.path / "phase_error_setup.json")["error"]
