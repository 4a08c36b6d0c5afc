"""Find a request's wire format and key, and admit it as the real service would."""

import json
import re
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from . import anthropic_wire, chat_wire, gemini_wire, responses_wire
from .connection import Incoming
from .script import Json, Request
from .wire import Refusal, Wire

_WIRES = {"/v1/messages": anthropic_wire, "/v1/responses": responses_wire, "/v1/chat/completions": chat_wire}
_GEMINI = re.compile(r"/v1(?:alpha|beta)?/models/([^/:]+):(generateContent|streamGenerateContent)$")


@dataclass(frozen=True)
class Route:
    wire: Wire
    # Gemini says these two in the path, and the others in the body.
    model: str | None = None
    stream: bool = False


def find(incoming: Incoming) -> Route | None:
    path = urlsplit(incoming.target).path
    if incoming.method != "POST":
        return None
    if found := _GEMINI.search(path):
        return Route(gemini_wire, found[1], found[2].startswith("stream"))
    return next((Route(wire) for ending, wire in _WIRES.items() if path.endswith(ending)), None)


def offered_key(route: Route, incoming: Incoming) -> str | None:
    headers = incoming.headers
    if route.wire is gemini_wire:
        return (
            headers.get("x-goog-api-key") or parse_qs(urlsplit(incoming.target).query).get("key", [None])[0]
        )
    bearer = headers.get("authorization", "").partition("Bearer ")[2]
    return (headers.get("x-api-key") or bearer) if route.wire is anthropic_wire else bearer


def admit(route: Route, incoming: Incoming) -> Request:
    wire, size = route.wire, len(incoming.body)
    if size > wire.MAX_REQUEST_BYTES:
        raise Refusal(f"Request payload size exceeds the limit: {wire.MAX_REQUEST_BYTES} bytes.", 413)
    body = _parse(incoming.body)
    try:
        wire.check(body, incoming.headers)
    except KeyError as missing:
        raise Refusal(f"{missing.args[0]}: Field required") from missing
    except (AttributeError, TypeError) as problem:
        raise Refusal(f"A field has the wrong type: {problem}") from problem
    stream = route.stream or bool(body.get("stream"))
    return Request(wire.NAME, route.model or body["model"], stream, incoming.headers, body, size, wire.read)


def _parse(raw: bytes) -> Json:
    try:
        return json.loads(raw.decode(), parse_constant=_reject_constant)
    except ValueError as problem:
        raise Refusal(f"The request body is not valid JSON: {problem}") from problem


def _reject_constant(name: str) -> None:
    raise ValueError(f"{name} is Python's, not JSON's")
