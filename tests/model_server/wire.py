"""What the server asks of a wire format, and the pieces that all four are made of."""

import json
from dataclasses import dataclass
from typing import Protocol

from .script import Fault, Json, Prompt, Reply, Request


class Refusal(Exception):
    """A request that the real service would not take. `code` and `param` are OpenAI's fields."""

    def __init__(self, message: str, status: int = 400, code: str | None = None, param: str | None = None):
        super().__init__(message)
        self.message, self.status, self.code, self.param = message, status, code, param


@dataclass(frozen=True)
class Stream:
    """A reply's events, split where a fault breaks in: only the ending holds a stop reason."""

    content: list[str]
    ending: list[str]


class Wire(Protocol):
    """Each `*_wire` module is one of these."""

    NAME: str
    HEARTBEAT: str
    MAX_REQUEST_BYTES: int

    def check(self, body: Json, headers: dict[str, str]) -> None:
        """Raise the Refusal that the real service would answer with."""

    def read(self, body: Json) -> Prompt: ...

    def whole(self, request: Request, reply: Reply) -> Json: ...

    def unfinished(self, request: Request, reply: Reply) -> Json:
        """As `whole`, with no stop reason."""

    def stream(self, request: Request, reply: Reply) -> Stream: ...

    def stream_error(self, position: int) -> str:
        """The event that reports a failure after `position` others."""

    def refusal_body(self, refusal: Refusal) -> Json: ...

    def error(self, fault: Fault, model: str) -> tuple[int, Json]: ...


def data_event(payload: Json) -> str:
    return f"data: {json.dumps(payload)}\n\n"


def named_event(kind: str, **fields: object) -> str:
    return f"event: {kind}\n{data_event({'type': kind, **fields})}"


def pieces(text: str, count: int = 3) -> list[str]:
    """Cut text into deltas, at places that respect neither words nor JSON."""
    step = -(-len(text) // count) or 1
    return [text[start : start + step] for start in range(0, len(text), step)]
