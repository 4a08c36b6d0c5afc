import json
import re
import shutil
from pathlib import Path

from harness import run_claim
from tests.scenes import make_pack, plan_of, step, write_files

SCRIPT = """\
import json, os
last = int(os.environ['LAST'])
print(json.dumps({'total': sum(n * n for n in range(last + 1))}))
"""


def solved(folder, script=SCRIPT, method="- Range: 1 to 10 (assumed)", **files):
    plan = plan_of(step("sum", "python artifacts/sum.py > artifacts/report.json"), LAST=10)
    pack = make_pack(folder, plan=plan.replace("## Parameters", f"## Method\n{method}\n## Parameters"))
    return run_claim(
        write_files(pack, {"reference/solution/sum.py": script, **files}), agent="reference"
    ).path


def changes(cli, a, b):
    found = json.loads(cli("compare", a, b, json=True)[1])
    return {s["topic"]: {c["name"]: (c["a"], c["b"]) for c in s["changes"]} for s in found["sections"]}


def test_a_varied_replay_differs_in_its_parameter_and_answer_alone(cli, tmp_path):
    parent = solved(tmp_path / "squares")
    cli("replay", parent, set="LAST=11", out="sweep")
    child = max(Path("artifacts").iterdir())
    status, out, _ = cli("compare", parent, child)
    assert status == 0 and "B is a replay of A." in out and re.search(r"total +385 +506 +\+31\.4%", out)
    assert re.search(r"parameter LAST +10 +11", out)
    assert all(f"{topic}: the same" in out for topic in ("Method", "Scripts", "Environment", "Pack"))


def test_the_lineage_holds_over_generations_and_after_a_move(cli, tmp_path):
    parent = solved(tmp_path / "squares")
    for _ in range(2):
        cli("replay", parent)
    cli("replay", max(Path("artifacts").iterdir()))
    first, second, third, fourth = sorted(Path("artifacts").rename("moved").iterdir())
    assert "A is a replay of a replay of B." in cli("compare", fourth, first)[1]
    assert f"A: {first.name} → {third.name} → {fourth.name}" in cli("compare", fourth, first)[1]
    assert f"Both descend from {first.name}." in cli("compare", second, fourth)[1]
    assert "one run, or copies of it" in cli("compare", first, shutil.copytree(first, "copy"))[1]


def test_method_scripts_environment_and_pack_are_compared(cli, tmp_path):
    a = solved(tmp_path / "a" / "squares")
    script = SCRIPT.replace("n * n", "n**2") + "# \x1b[2J\n"
    b = solved(
        tmp_path / "b" / "squares",
        script,
        "- **Range**: to 10 (paper)",
        **{"agent_view/assets/data.txt": "4"},
    )
    inventory = json.loads((b / "environment.json").read_text())
    (b / "environment.json").write_text(json.dumps(inventory | {"installed_packages": {"ase": "3.1"}}))
    found = changes(cli, a, b)
    assert found["method"] == {"range": ("1 to 10 (assumed)", "to 10 (paper)")}
    assert found["environment"] == {"package ase": (None, "3.1")}
    assert "agent_view/assets/data.txt" in found["pack"] and not found["answers"] and not found["plan"]
    out = cli("compare", a, b)[1]
    assert (
        re.search(r"A \| .*n \* n.*\n +B \| .*n\*\*2", out)
        and "\x1b" not in out
        and "Neither is a replay" in out
    )


def test_cost_is_compared_by_phase_and_what_a_foreign_run_lacks_is_said(cli, attempt, tmp_path):
    short, judged = attempt().path, attempt({"no_judge": False}).path
    assert changes(cli, short, judged)["cost"]["cost of JUDGE"][0] is None
    foreign = write_files(tmp_path / "old", {"report.json": '{"total": 385.0}'})
    out = cli("compare", short, foreign)[1]
    assert (
        "Answers: the same" in out and "Plan: not recorded in B" in out and "Cost: not recorded in B" in out
    )
