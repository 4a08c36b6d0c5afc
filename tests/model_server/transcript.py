"""A request as text, for whoever plays the model."""

import json
import tempfile
from pathlib import Path

from . import images
from .script import Message, Request, Tool
from .signatures import decode_base64


def render(request: Request, conversation: int, whole: bool, image_folder: Path) -> str:
    """Everything if `whole`, or else only what came after the model's last turn."""
    sections = [
        f"##### phase {request.phase or 'none'}, conversation {conversation}, turn {request.turn + 1}"
    ]
    if whole:
        sections.append(_section("system", request.system))
        sections += [_tool(tool) for tool in request.prompt.tools]
    shown = request.messages if whole else request.new_messages
    sections += [_message(message, image_folder) for message in shown]
    return "\n\n".join(sections) + "\n"


def _section(title: str, *lines: str) -> str:
    return "\n".join([f"===== {title} =====", *filter(None, lines)])


def _tool(tool: Tool) -> str:
    return _section(
        f"tool {tool.name}", tool.description, f"Schema: {json.dumps(tool.schema, ensure_ascii=False)}"
    )


def _message(message: Message, image_folder: Path) -> str:
    return _section(
        "tool result" if message.role == "tool" else message.role,
        message.text,
        *(f"[call: {call.name} {call.raw}]" for call in message.calls),
        *(f"[image: {_save(data, image_folder)}]" for data in message.image_data),
    )


def _save(data: str, folder: Path) -> str:
    try:
        raw = decode_base64(data)
    except ValueError:
        return data  # a URL
    if (image := images.identify(raw)) is None:
        return "not sent inline"
    suffix = "." + image.media_type.removeprefix("image/")
    with tempfile.NamedTemporaryFile(dir=folder, prefix="image-", suffix=suffix, delete=False) as file:
        file.write(raw)
    return file.name
