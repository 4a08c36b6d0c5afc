"""What a tool is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from harness.runs.events import Image

# The most text that one call returns to the model.
OUTPUT_LIMIT = 30_000


class ToolError(Exception):
    """The one kind of error that goes back to the model. Every other is ours."""


class Arguments(BaseModel):
    """A tool's arguments. Each field's description is shown to the model."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


@dataclass(frozen=True)
class ToolOutput:
    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[A], ToolOutput]

    def schema(self) -> dict[str, Any]:
        """The arguments as JSON Schema, less the titles, which cost tokens and say nothing."""
        schema = self.arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        schema.pop("description", None)
        return schema
