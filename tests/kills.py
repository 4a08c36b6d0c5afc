"""Kills a run with SIGKILL at seeded moments, resumes it, and looks for anything lost or done twice.

The run has a repair round, a diagnosis, a recovery round and a judge. Evidence of repeats comes from
outside the journal: the model server's requests, and a ledger to which every command appends.
"""

import json
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from tests.model_server import KEY, Call, ModelServer, Reply
from tests.scenes import (
    ANALYSIS,
    READY,
    WRITE_REPORT,
    bash,
    by_phase,
    command_line,
    diagnosis,
    does,
    make_pack,
    plan_of,
    read_json,
    step,
    through,
    verdict,
    write,
)

EXPECTED = {"status": "completed", "success": True, "score": 5, "conclusion": "supported", "warnings": []}
# One for each request and each command of a run that nothing disturbs.
REPLIES, COMMANDS = 19, 9


@dataclass
class Trial:
    kills: int
    repeated_in_flight: int
    faults: list[str]


def logged(name, command="true"):
    return f"echo {name} >> artifacts/.logs/ledger; sleep 0.03; {command}"


def script():
    def plan(last):
        return plan_of(
            step("one", logged("one", "echo 1 > stray"), outputs="stray"),
            step("two", logged("two"), depends_on="none"),
            step("mendable", "bash artifacts/mendable.sh", depends_on="one, two"),
            last,
        )

    def diagnose(request):
        if "Step `mendable`" in request.messages[0].text:
            return does(write("mendable.sh", logged("mended", "test -e stray")), diagnosis())
        return does(diagnosis("give_up"))

    doomed = plan(step("doomed", logged("doomed", "false")))
    return by_phase(
        plan=[
            does(bash("mkdir -p artifacts/.logs; " + logged("look")), reasoning="Look first."),
            does(write("plan.md", "No plan.")),
            Reply("Done."),
            does(write("plan.md", doomed)),
        ],
        setup=[
            does(write("mendable.sh", logged("broken", "false")), bash(logged("trial", "echo kept > note"))),
            does(write("setup_report.md", READY)),
        ],
        diagnose=[diagnose],
        plan1=[
            does(write("plan.md", plan(step("report", logged("report", f"test -e note; {WRITE_REPORT}")))))
        ],
        setup1=[does(write("setup_report.md", READY))],
        analyze=[does(bash(logged("weigh"))), does(write("analysis_report.md", ANALYSIS))],
        judge=[does(Call("Read", {"path": "trace.log"})), does(verdict())],
    )


def run_trial(folder, seed, most_kills):
    chance, runs, temporary = random.Random(seed), folder / "runs", folder / f"tmp-{seed}"
    wire = chance.choice(("chat", "responses", "gemini"))
    kills, in_flight, faults = 0, Counter(), []
    with ModelServer(script()) as server:
        options = through(server, wire, agent_mode="hybrid", artifacts_root=runs)
        line = command_line(claim_path=make_pack(folder / "squares"), **options)
        while True:
            temporary.mkdir(exist_ok=True)
            count = _event_count(runs)
            process = subprocess.Popen(
                line,
                env=os.environ | {"TMPDIR": str(temporary)},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            if kills == most_kills or not _kill_at_random(process, runs, count, chance):
                break
            kills += 1
            (run,) = runs.iterdir()
            in_flight += _in_flight(run)
            if chance.random() < 0.5:
                shutil.rmtree(temporary, ignore_errors=True)
            if chance.random() < 0.3:
                with (run / "events.jsonl").open("a") as journal:
                    journal.write('{"time": 1, "type": "repl')
            line = command_line("resume", run, api_key=KEY)
        if process.wait(300):
            faults.append(f"exit status {process.returncode}")
    (run,) = runs.iterdir()
    results, journal = read_json(run / "results.json"), _events(run)
    if not results.items() >= EXPECTED.items() or server.refused:
        faults.append(f"verdict {results}, refused {server.refused}")
    replies = sum(event["type"] == "replied" for event in journal)
    if replies != REPLIES or len(server.requests) > REPLIES + in_flight["a request"]:
        faults.append(f"{replies} replies from {len(server.requests)} requests")
    ledger = Counter((run / "outputs/.logs/ledger").read_text().split())
    faults += [f"{name} ran {n} times" for name, n in ledger.items() if n > 1 + in_flight[name]]
    if len(ledger) != COMMANDS:
        faults.append(f"ran only {sorted(ledger)}")
    return Trial(kills, ledger.total() - len(ledger) + len(server.requests) - replies, faults)


def _journals(run):
    return [run / "events.jsonl", *run.glob("evaluations/*/events.jsonl")]


def _event_count(runs):
    return sum(len(_events(run)) for run in runs.glob("*"))


def _events(run):
    found = []
    for path in _journals(run):
        with suppress(OSError, ValueError):
            for line in path.read_bytes().split(b"\n")[:-1]:
                found.append(json.loads(line))
    return found


def _kill_at_random(process, runs, count_before, chance):
    """Counts events and not seconds, so that kills spread over the work and not over Python's start."""
    target = count_before + chance.randint(1, 45)
    while process.poll() is None and _event_count(runs) < target:
        time.sleep(0.004)
    time.sleep(chance.uniform(0, 0.03))
    process.kill()
    return process.wait() < 0


def _in_flight(run):
    """What the journal had begun and not finished at the kill. Only that may run again."""
    commands, steps = [], {}
    for event in _events(run):
        if event["type"] == "replied":
            commands = [call["arguments"] for call in event["calls"]]
        elif event["type"] == "tool_answered":
            commands = commands[1:]
        elif event["type"] == "step_started":
            steps[event["step"]] = ["broken", "mended"] if event["step"] == "mendable" else [event["step"]]
        elif event["type"] == "step_finished":
            del steps[event["outcome"]["id"]]
    names = [name for name in ("look", "trial", "weigh") if commands and f"echo {name} " in commands[0]]
    return Counter(
        [
            *names,
            *(name for group in steps.values() for name in group),
            *(() if commands or steps else ["a request"]),
        ]
    )
