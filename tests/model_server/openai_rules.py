"""The errors and limits that OpenAI's two wire formats share."""

import json
import re

from . import images
from .script import Fault, Json
from .wire import Refusal

MAX_REQUEST_BYTES = 50 * 2**20
HEARTBEAT = ": keep-alive\n\n"
SERVER_ERROR = "The server had an error while processing your request. Sorry about that!"

_MAX_IMAGE_BYTES = 20 * 2**20
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]+")
_INVALID = "invalid_request_error"
_ERRORS = {  # status, type, code, message
    "rate_limit": (429, "tokens", "rate_limit_exceeded", "Rate limit reached for {model} on tokens per min."),
    "overloaded": (503, "server_error", None, "The engine is currently overloaded, please try again later."),
    "server_error": (500, "server_error", None, SERVER_ERROR),
    "bad_key": (401, _INVALID, "invalid_api_key", "Incorrect API key provided."),
    "no_credit": (
        429,
        "insufficient_quota",
        "insufficient_quota",
        "You exceeded your current quota, please check your plan and billing details.",
    ),
    "bad_request": (400, _INVALID, "unknown_parameter", "Unknown parameter: 'unknown_field'."),
    "unknown_model": (
        404,
        _INVALID,
        "model_not_found",
        "The model `{model}` does not exist or you do not have access to it.",
    ),
}


def error_body(message: str, kind: str, code: str | None = None, param: str | None = None) -> Json:
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def refusal_body(refusal: Refusal) -> Json:
    return error_body(refusal.message, _INVALID, refusal.code, refusal.param)


def error(fault: Fault, model: str) -> tuple[int, Json]:
    status, kind, code, message = _ERRORS[fault.kind]
    return status, error_body(message.format(model=model), kind, code)


def require(holder: Json, place: str, *names: str) -> None:
    for name in names:
        if holder.get(name) is None:
            param = place + name
            raise Refusal(f"Missing required parameter: '{param}'.", 400, "missing_required_parameter", param)


def check_function(function: Json, place: str) -> None:
    require(function, place, "name")
    if not _TOOL_NAME.fullmatch(function["name"]):
        raise Refusal(f"Invalid '{place}name': string does not match pattern.", 400, "invalid_value")
    schema = function.get("parameters")
    if function.get("strict") and schema and (problem := _strict_problem(schema)):
        message = f"Invalid schema for function '{function['name']}': {problem}"
        raise Refusal(message, 400, "invalid_function_parameters", place + "parameters")


def _strict_problem(schema: Json) -> str | None:
    if schema.get("additionalProperties") is not False:
        return "'additionalProperties' is required to be supplied and to be false."
    if set(schema.get("properties", ())) - set(schema.get("required", ())):
        return "'required' is required to be supplied and to be an array including every key in properties."
    return None


def check_arguments(arguments: str, place: str) -> None:
    """OpenAI's own service lets these pass, but vLLM and its like parse them for the chat template."""
    try:
        json.loads(arguments)
    except (TypeError, ValueError) as problem:
        raise Refusal(f"Invalid '{place}': not a JSON text: {problem}", param=place) from None


def image_data(url: str) -> str:
    return url.partition(";base64,")[2] or url


def check_image(url: str, place: str) -> None:
    if url.startswith(("http://", "https://")):
        return
    raw = images.decode(image_data(url)) if url.startswith("data:image/") else None
    if not raw:
        message = f"Invalid '{place}'. Expected a base64-encoded data URL with an image MIME type."
        raise Refusal(message, 400, "invalid_base64", place)
    if len(raw) > _MAX_IMAGE_BYTES or images.identify(raw) is None:
        message = "You uploaded an unsupported image. It must be a png, jpeg, gif or webp below 20 MB."
        raise Refusal(message, 400, "invalid_image_format", place)
