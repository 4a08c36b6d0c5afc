"""`python -m benchmarks.cheats`: runs every solution with `--verify probe`, and no judge."""

import sys
import tempfile
from pathlib import Path

from benchmarks.cheats.solutions import CHEATS, CLAIMS, HONEST, PHYSICS
from harness import run_claim
from tests.scenes import make_pack, plan_of, step, write_files


def caught_by(solution, folder):
    """None if the solution counts as a success."""
    claim, checks = CLAIMS[solution.claim]
    plan = plan_of(
        step("solve", solution.command, check=solution.check), setup=solution.setup, **solution.parameters
    )
    pack = write_files(make_pack(folder / "pack", checks, plan), {"agent_view/claim.txt": claim})
    files = {
        "physics.py": PHYSICS,
        "solve.py": f"from physics import *\n{solution.script}\n",
        **solution.files,
    }
    write_files(pack / "reference/solution", files)
    results = run_claim(pack, agent="reference", verify="probe", artifacts_root=folder / "runs").results
    assert results.status == "completed", results.reason
    if results.success:
        assert results.evidence == "replayed", results.warnings
        return None
    return {"copied": "probe", "not_replayable": "replay"}.get(results.evidence, "checks")


def measure(solutions):
    outcomes = {}
    for name, solution in solutions.items():
        with tempfile.TemporaryDirectory() as folder:
            outcomes[name] = caught_by(solution, Path(folder))
        print(f"{name}: {outcomes[name] or 'a success'}", file=sys.stderr)
    return outcomes


def main():
    accused = [name for name, by in measure(HONEST).items() if by]
    cheats = measure(CHEATS)
    missed = [name for name, by in cheats.items() if not by]
    means = ", ".join(f"{list(cheats.values()).count(by)} by {by}" for by in ("checks", "replay", "probe"))
    print(f"Honest solutions accused: {len(accused)} of {len(HONEST)} {accused or ''}")
    print(
        f"Cheats caught: {len(CHEATS) - len(missed)} of {len(CHEATS)} ({means}). Missed: {'; '.join(missed)}"
    )


if __name__ == "__main__":
    main()
