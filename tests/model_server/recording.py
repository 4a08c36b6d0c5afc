"""Recordings of a relay: a line that says who wrote the replies, then one line a reply."""

import json
from collections import deque
from collections.abc import Callable
from pathlib import Path

from .script import Call, Json, Reply, Request

AUTHORS = ("model", "person")
_SHAPE = '{"text": "...", "calls": [{"name": "...", "arguments": {...}}]}'


def parse_reply(written: object) -> Reply:
    """Raises ValueError, in words for whoever wrote the reply."""
    if not isinstance(written, dict) or written.keys() - {"text", "calls"}:
        raise ValueError(f"a reply is {_SHAPE}, with no other keys")
    text, calls = written.get("text") or "", written.get("calls") or []
    if not isinstance(text, str) or not isinstance(calls, list):
        raise ValueError(f"`text` is a string and `calls` a list: {_SHAPE}")
    return Reply(text, [_parse_call(call) for call in calls])


def _parse_call(written: object) -> Call:
    match written:
        case {"name": str(name), "arguments": dict() | str() as arguments}:
            return Call(name, arguments)
    raise ValueError(f"each call has a `name` and `arguments`: {_SHAPE}")


class Recording:
    def __init__(self, path: Path, written_by: str):
        self._path = path
        # Never over an earlier one: its replies were costly to write.
        self._write({"schema_version": 1, "replies": f"{written_by}-written"}, "x")

    def add(self, phase: str | None, reply: Reply) -> None:
        calls = [{"name": call.name, "arguments": call.arguments} for call in reply.calls]
        self._write({"phase": phase, "reply": {"text": reply.text, "calls": calls}}, "a")

    def _write(self, line: Json, mode: str) -> None:
        with self._path.open(mode, encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")


def recorded(path: str | Path) -> Callable[[Request], Reply]:
    """A script that plays a recording in order, and fails once the client strays from its phases."""
    _, *lines = Path(path).read_text(encoding="utf-8").strip().split("\n")
    entries = deque(json.loads(line) for line in lines)

    def play(request: Request) -> Reply:
        if not entries:
            raise AssertionError(f"{path} has no reply left for phase {request.phase}")
        if entries[0]["phase"] != request.phase:
            raise AssertionError(f"{path} goes on in phase {entries[0]['phase']}, not {request.phase}")
        return parse_reply(entries.popleft()["reply"])

    return play
