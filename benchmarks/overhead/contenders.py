"""How each runner is started. Each keeps the log that it keeps by default."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests.model_server import Call, Reply
from tests.scenes import ROOT, WRITE_REPORT, command_line, does, make_pack, planning, step

MODEL = "scripted"
PROGRAMS = Path(__file__).with_name("programs")
_ENVIRONMENTS = ROOT / ".cache" / "overhead"
_DONE = Reply("Done.")


@dataclass(frozen=True)
class Contender:
    name: str
    # From a scratch folder and the server's URL to a command line.
    command: Callable[[Path, str], Sequence[object]]
    shell_tool: str = "bash"
    # What the model says after the last measured turn, to end the conversation.
    closing: Sequence[Reply] = (_DONE,)
    variables: Mapping[str, str] = field(default_factory=dict)
    environment: Path = Path(sys.prefix)
    pins: Sequence[str] = ()


def _automat(folder: Path, url: str) -> list[str]:
    return command_line(
        claim_path=make_pack(folder / "squares"),
        provider="openai",
        base_url=url,
        model=MODEL,
        isolation="bwrap",
        max_turns=10_000,
        no_judge=True,
    )


def _inspect(folder: Path, url: str) -> list[object]:
    # Inspect takes only a relative path to a task.
    (folder / "task.py").write_text((PROGRAMS / "inspect_task.py").read_text())
    model = ["--model", f"openai-api/openai/{MODEL}", "--model-base-url", url]
    return [INSPECT.environment / "bin/inspect", "eval", "task.py", *model, "--display", "none"]


def _mini(folder: Path, url: str) -> list[object]:
    model = ["--model", f"openai/{MODEL}", "--agent-class", "default"]
    return [MINI.environment / "bin/mini", *model, "--task", "Work.", "--output", folder / "trajectory.json"]


AUTOMAT = Contender(
    "AutoMat", _automat, shell_tool="Bash", closing=(*planning(step("compute", WRITE_REPORT)), _DONE)
)
INSPECT = Contender(
    "Inspect AI",
    _inspect,
    environment=_ENVIRONMENTS / "inspect-ai",
    pins=("inspect-ai==0.3.298", "openai==3.76.1"),
)
MINI = Contender(
    "mini-swe-agent",
    _mini,
    closing=(does(Call("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})),),
    variables={
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    },
    environment=_ENVIRONMENTS / "mini-swe-agent",
    pins=("mini-swe-agent==2.4.6", "litellm==1.114.2", "openai==3.76.1"),
)
BARE = Contender("bare openai loop", lambda folder, url: [sys.executable, PROGRAMS / "bare_loop.py", MODEL])

PEERS = (INSPECT, MINI)
CONTENDERS = (AUTOMAT, *PEERS, BARE)
