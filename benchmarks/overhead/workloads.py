"""The shell commands that the scripted model asks for, and the proof that a runner ran them all."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.overhead.contenders import Contender
from tests.model_server import Call, Reply, Request
from tests.scenes import by_phase, does

_LINES = 64  # of 32 bytes
_LATER_PHASES = by_phase()


@dataclass(frozen=True)
class Workload:
    turns: int
    command: Callable[[int], str]
    # Whether a text is that turn's output.
    is_output: Callable[[int, str], bool]


def small_outputs(turns: int) -> Workload:
    return Workload(
        turns,
        lambda turn: f"seq -f 'turn-{turn:04} %021.0f' {_LINES}",
        lambda turn, text: text.count(f"turn-{turn:04} ") == _LINES,
    )


def one_line(size: int) -> Workload:
    return Workload(1, lambda _: f"head -c {size} /dev/zero | tr '\\0' x", lambda _, text: "x" * 1000 in text)


class ScriptedModel:
    """Asks for the workload's commands, then lets the runner finish. AutoMat gets them in PLAN."""

    def __init__(self, workload: Workload, contender: Contender) -> None:
        self._workload, self._contender = workload, contender
        # The size of the request that held every turn's output, once one has come.
        self.full_request_bytes: int | None = None

    def __call__(self, request: Request) -> Reply:
        if request.phase not in (None, "plan"):
            return _LATER_PHASES(request)
        # Not `request.turn`, which would convert the whole history while the runner waits.
        turn = sum(message["role"] == "assistant" for message in request.body["messages"])
        if turn < self._workload.turns:
            return does(Call(self._contender.shell_tool, {"command": self._workload.command(turn)}))
        if turn == self._workload.turns and self._holds_every_output(request):
            self.full_request_bytes = request.size
        return self._contender.closing[turn - self._workload.turns]

    def _holds_every_output(self, request: Request) -> bool:
        outputs = [message.text for message in request.messages if message.role == "tool"]
        return len(outputs) == self._workload.turns and all(
            self._workload.is_output(turn, text) for turn, text in enumerate(outputs)
        )
