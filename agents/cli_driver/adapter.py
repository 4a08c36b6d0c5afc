"""What the driver needs to know of a CLI."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harness.llm.abridge import two_ends
from harness.llm.endpoint import Endpoint
from harness.llm.tools.tool import OUTPUT_LIMIT
from harness.runs.events import Replied, ToolAnswered, Usage

SESSION = "session"


@dataclass(frozen=True)
class Access:
    """How the CLI reaches its model: by the gateway and the run's token, or else by a subscription."""

    endpoint: Endpoint
    gateway_url: str | None = None
    token: str = ""


@dataclass(frozen=True)
class Place:
    workdir: Path
    outputs: Path
    # The CLI's own folder, which goes with the sandbox.
    home: Path
    longest_command_seconds: float


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    variables: dict[str, str]
    # What the CLI's folder must hold, by name.
    files: dict[str, bytes]


@dataclass(frozen=True)
class Began:
    session: str


@dataclass(frozen=True)
class Ended:
    """The CLI's word that its work is over. More work may still follow."""

    error: str | None = None
    # By the CLI's own count, which is used only where there is no gateway.
    usage: Usage | None = None


Heard = Began | Ended | Replied | ToolAnswered


class Adapter(Protocol):
    program: str
    package: str
    # The folder, within the CLI's own, that holds what it needs to take a session up again.
    transcripts: str

    def invocation(self, access: Access, place: Place, session: str | None) -> Invocation:
        """For a new session, or to go on with one. The prompt comes on stdin."""

    def translate(self, event: Any) -> Iterator[Heard]:
        """Raises LookupError, TypeError, AttributeError or ValueError for an event that it does not know."""


def said(**fields: Any) -> Replied:
    return Replied(conversation=SESSION, phase=SESSION, **fields)


def answered(call_id: str, name: str, text: str, *, is_error: bool) -> ToolAnswered:
    text = two_ends(text, OUTPUT_LIMIT)
    return ToolAnswered(conversation=SESSION, call_id=call_id, name=name, text=text, is_error=is_error)
