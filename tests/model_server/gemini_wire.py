"""Google's generateContent API."""

import json
import re
from functools import cache
from itertools import groupby
from typing import Any

from . import images
from .script import Call, Fault, Json, Message, Prompt, Reply, Request, Tool, token_counts
from .signatures import decode_base64, new_id, sign, verify
from .wire import Refusal, Stream, data_event, pieces

NAME = "gemini"
HEARTBEAT = "\n"  # the SDK would take an SSE comment for the start of an error's JSON
MAX_REQUEST_BYTES = 20 * 2**20

_DETAIL = "type.googleapis.com/google.rpc."
_QUOTA = "You exceeded your current quota, please check your plan and billing details."
_STATUSES = {
    400: "INVALID_ARGUMENT",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
_ERRORS = {
    # The words are those of a spent quota too. Only the details tell a minute's limit from the end of credit.
    "rate_limit": (429, _QUOTA),
    "overloaded": (503, "The model is overloaded. Please try again later."),
    "server_error": (500, "An internal error has occurred. Please retry."),
    "bad_key": (400, "API key not valid. Please pass a valid API key."),
    "no_credit": (
        429,
        "Your prepayment credits are depleted. Please go to AI Studio to manage your billing.",
    ),
    "bad_request": (400, "Request contains an invalid argument."),
    "unknown_model": (404, "models/{model} is not found, or is not supported for generateContent."),
    "context_overflow": (
        400,
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048576).",
    ),
}


@cache
def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def _field(holder: Json, name: str) -> Any:
    """Protobuf's JSON takes a field in camel case or in snake case, and the SDK sends both."""
    return holder.get(name, holder.get(_snake(name)))


def _each(parts: list[Json], name: str) -> list[Any]:
    return [value for part in parts if (value := _field(part, name)) is not None]


def _turns(body: Json) -> list[tuple[str, list[Json]]]:
    """The model's neighbouring Contents are one turn: the SDK's chats keep one for each streamed chunk."""
    turns = []
    for role, run in groupby(body["contents"], lambda content: content.get("role") or "user"):
        if role == "model":
            turns.append((role, [part for content in run for part in content["parts"]]))
        else:
            turns += [(role, content["parts"]) for content in run]
    return turns


def read(body: Json) -> Prompt:
    messages = []
    for role, parts in _turns(body):
        messages += [_result(result) for result in _each(parts, "functionResponse")]
        if rest := [part for part in parts if not _field(part, "functionResponse")]:
            texts = _each([part for part in rest if not part.get("thought")], "text")
            calls = [Call(call["name"], call.get("args") or {}) for call in _each(rest, "functionCall")]
            messages.append(
                Message.of("assistant" if role == "model" else "user", texts, _images(rest), calls)
            )
    system = _each((_field(body, "systemInstruction") or {}).get("parts", []), "text")
    tools = [
        Tool(
            spec["name"],
            spec.get("description", ""),
            _field(spec, "parametersJsonSchema") or spec.get("parameters"),
        )
        for specs in _each(body.get("tools") or [], "functionDeclarations")
        for spec in specs
    ]
    return Prompt("\n".join(system), tools, messages)


def _result(result: Json) -> Message:
    values = list(result["response"].values())
    is_plain = len(values) == 1 and isinstance(values[0], str)
    text = values[0] if is_plain else json.dumps(result["response"], ensure_ascii=False)
    return Message.of("tool", [text], _images(result.get("parts") or []))


def _images(parts: list[Json]) -> list[str]:
    return [
        blob["data"] for blob in _each(parts, "inlineData") if _field(blob, "mimeType").startswith("image/")
    ]


def check(body: Json, headers: dict[str, str]) -> None:
    if not body.get("contents"):
        raise Refusal("* GenerateContentRequest.contents: contents is not specified")
    for index, content in enumerate(body["contents"]):
        if content.get("role") not in (None, "", "user", "model"):
            raise Refusal("Please use a valid role: user, model.")
        if not content.get("parts"):
            raise Refusal(
                f"* GenerateContentRequest.contents[{index}].parts: contents.parts must not be empty."
            )
        for position, part in enumerate(content["parts"]):
            _check_part(f"contents[{index}].parts[{position}]", part)
    _check_turns(_turns(body))


def _check_part(place: str, part: Json) -> None:
    signature = _field(part, "thoughtSignature")
    if signature and verify(signature) is None:
        raise Refusal("Corrupted thought signature.")
    if not any(part.values()):
        raise Refusal(f"{place}.data: required oneof field 'data' must have one initialized field")
    if (call := _field(part, "functionCall")) and not isinstance(call.get("args") or {}, dict):
        raise Refusal(f"Invalid value at '{place}.function_call.args' (google.protobuf.Struct)")
    result = _field(part, "functionResponse")
    if result and not isinstance(result.get("response"), dict):
        raise Refusal(f"Invalid value at '{place}.function_response.response' (google.protobuf.Struct)")
    for data in _images([part, *((result or {}).get("parts") or ())]):
        _check_image(place, data)


def _check_image(place: str, data: str) -> None:
    try:
        raw = decode_base64(data)
    except ValueError:
        raise Refusal(
            f"Invalid value at '{place}.inline_data.data' (TYPE_BYTES), Base64 decoding failed"
        ) from None
    if images.identify(raw) is None:
        raise Refusal("Unable to process input image. Please retry.")


def _check_turns(turns: list[tuple[str, list[Json]]]) -> None:
    calls: list[Json] = []
    for position, (_, parts) in enumerate(turns, 1):
        _check_results(calls, _each(parts, "functionResponse"))
        calling = [part for part in parts if _field(part, "functionCall")]
        calls = _each(calling, "functionCall")
        # Of parallel calls only the first is signed.
        if calling and not _field(calling[0], "thoughtSignature"):
            raise Refusal(
                "Function call is missing a thought_signature in functionCall parts. This is required for "
                "tools to work correctly. Additional data, function call "
                f"`default_api:{calls[0]['name']}` , position {position}."
            )
    _check_results(calls, [])


def _check_results(calls: list[Json], results: list[Json]) -> None:
    if results and not calls:
        raise Refusal(
            "Please ensure that function response turn comes immediately after a function call turn."
        )
    if len(results) != len(calls):
        raise Refusal(
            "Please ensure that the number of function response parts is equal to the number of function "
            "call parts of the function call turn."
        )
    known_ids = {None, *(call.get("id") for call in calls)}
    names_match = sorted(call["name"] for call in calls) == sorted(result["name"] for result in results)
    if not names_match or any(result.get("id") not in known_ids for result in results):
        raise Refusal("Please ensure that each function response has the name and id of its function call.")


def _is_malformed(reply: Reply) -> bool:
    return any(call.parsed is None for call in reply.calls)


def _part_groups(request: Request, reply: Reply, count: int) -> list[list[Json]]:
    """The parts of each chunk, with text cut into `count` pieces. Calls always arrive whole."""
    thinking = _field(_field(request.body, "generationConfig") or {}, "thinkingConfig") or {}
    shown = (reply.reasoning or "") if _field(thinking, "includeThoughts") else ""
    groups = [[{"text": piece, "thought": True}] for piece in pieces(shown, count)]
    groups += [[{"text": piece}] for piece in pieces(reply.text, count)]
    signed = {"thoughtSignature": sign(new_id(""))}
    if _is_malformed(reply):
        return groups
    if reply.calls:
        calls = [{"functionCall": {"id": new_id(""), "name": c.name, "args": c.parsed}} for c in reply.calls]
        groups.append([calls[0] | signed, *calls[1:]])
    elif reply.reasoning is not None and reply.text and count == 1:
        groups[-1][0] |= signed
    elif reply.reasoning is not None:
        groups.append([{"text": ""} | signed])
    return groups


def _response(request: Request, parts: list[Json], usage: Json, **finish: str) -> Json:
    content = {"role": "model", "parts": parts} if parts else {"role": "model"}
    candidate = {"content": content, "index": 0, **finish}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": request.model}


def _finish(reply: Reply) -> str:
    if _is_malformed(reply):
        return "MALFORMED_FUNCTION_CALL"
    return {"length": "MAX_TOKENS", "refusal": "SAFETY", None: "STOP"}[reply.stop]


def _usage(request: Request, reply: Reply) -> Json:
    read_tokens, written_tokens = token_counts(request, reply)
    counts = {
        "promptTokenCount": read_tokens,
        "cachedContentTokenCount": reply.cached_tokens,
        "candidatesTokenCount": written_tokens - reply.reasoning_tokens,
        "thoughtsTokenCount": reply.reasoning_tokens,
        "totalTokenCount": read_tokens + written_tokens,
    }
    return {name: count for name, count in counts.items() if count}  # protobuf leaves out zeros


def whole(request: Request, reply: Reply) -> Json:
    parts = [part for group in _part_groups(request, reply, 1) for part in group]
    return _response(request, parts, _usage(request, reply), finishReason=_finish(reply))


def unfinished(request: Request, reply: Reply) -> Json:
    response = whole(request, reply)
    del response["candidates"][0]["finishReason"]
    return response


def stream(request: Request, reply: Reply) -> Stream:
    *early, last = _part_groups(request, reply, 3) or [[]]
    usage = _usage(request, reply)
    # Every chunk repeats the prompt's count, so a client that adds chunks up overcounts.
    so_far = dict.fromkeys(("promptTokenCount", "totalTokenCount"), usage.get("promptTokenCount", 0))
    ending = data_event(_response(request, last, usage, finishReason=_finish(reply)))
    return Stream([data_event(_response(request, parts, so_far)) for parts in early], [ending])


def stream_error(position: int) -> str:
    # Bare JSON, with no `data:` before it.
    return json.dumps(error(Fault("overloaded"), "")[1], indent=2) + "\n"


def refusal_body(refusal: Refusal) -> Json:
    return {
        "error": {"code": refusal.status, "message": refusal.message, "status": _STATUSES[refusal.status]}
    }


def error(fault: Fault, model: str) -> tuple[int, Json]:
    status, message = _ERRORS[fault.kind]
    body = refusal_body(Refusal(message.format(model=model), status))
    if details := _details(fault):
        body["error"]["details"] = details
    return status, body


def _details(fault: Fault) -> list[Json]:
    details: list[Json] = []
    if fault.kind == "bad_key":
        details.append(
            {"@type": _DETAIL + "ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"}
        )
    if fault.kind == "rate_limit":
        violation = {"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}
        details.append({"@type": _DETAIL + "QuotaFailure", "violations": [violation]})
    if fault.retry_after is not None:
        details.append({"@type": _DETAIL + "RetryInfo", "retryDelay": f"{fault.retry_after:g}s"})
    return details
