"""OpenAI's Responses API. Nothing is stored, so every request must carry its whole history."""

import time
from collections.abc import Iterator
from itertools import groupby

from . import openai_rules as rules
from .script import Call, Fault, Json, Message, Prompt, Reply, Request, Tool, token_counts
from .signatures import fingerprint, new_id, sign, tie_is_broken, verify
from .wire import Refusal, Stream, named_event, pieces

NAME = "responses"
HEARTBEAT = rules.HEARTBEAT
MAX_REQUEST_BYTES = rules.MAX_REQUEST_BYTES
refusal_body = rules.refusal_body

_SYSTEM_ROLES = ("system", "developer")
_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
# The SDK's objects have these fields and the service does not, so a plain dump of one is refused.
_SDK_FIELDS = ("parsed", "parsed_arguments", "async_")

Event = tuple[str, Json]


def _items(body: Json) -> list[Json]:
    given = body["input"]
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def _kind(item: Json) -> str:
    return item.get("type") or "message"


def _is_models(item: Json) -> bool:
    return item.get("role") == "assistant" or _kind(item) in ("reasoning", *_CALLS)


def _parts(item: Json) -> list[Json]:
    content = item.get("output" if _kind(item) in _RESULTS else "content") or []
    if isinstance(content, str):
        return [{"type": "output_text" if _is_models(item) else "input_text", "text": content}]
    return content


def read(body: Json) -> Prompt:
    messages = []
    for from_model, items in groupby(_items(body), _is_models):
        if from_model:
            messages.append(_message("assistant", list(items)))
        else:
            known = (item for item in items if _kind(item) in ("message", *_RESULTS))
            messages += [_message(item.get("role", "tool"), [item]) for item in known]
    systems = [body.get("instructions"), *(m.text for m in messages if m.role in _SYSTEM_ROLES)]
    tools = [
        Tool(tool.get("name") or tool["type"], tool.get("description") or "", tool.get("parameters"))
        for tool in body.get("tools") or ()
    ]
    spoken = [message for message in messages if message.role not in _SYSTEM_ROLES]
    return Prompt("\n".join(filter(None, systems)), tools, spoken)


def _message(role: str, items: list[Json]) -> Message:
    parts = [part for item in items if _kind(item) != "reasoning" for part in _parts(item)]
    sent = [Call(i["name"], i.get("arguments", i.get("input"))) for i in items if _kind(i) in _CALLS]
    return Message.of(
        role,
        [text for part in parts if (text := part.get("text") or part.get("refusal"))],
        [rules.image_data(part.get("image_url") or "") for part in parts if part["type"] == "input_image"],
        [call if (parsed := call.parsed) is None else Call(call.name, parsed) for call in sent],
    )


def check(body: Json, headers: dict[str, str]) -> None:
    rules.require(body, "", "model", "input")
    if previous := body.get("previous_response_id"):
        raise Refusal(
            f"Previous response with id '{previous}' not found.", 400, "previous_response_not_found"
        )
    for index, tool in enumerate(body.get("tools") or ()):
        if tool["type"] == "function":
            rules.check_function(tool, f"tools[{index}].")
    items = _items(body)
    for index, item in enumerate(items):
        _check_item(f"input[{index}]", item)
    _check_pairing(items)
    for from_model, turn in groupby(items, _is_models):
        if from_model:
            _check_reasoning(list(turn))


def _check_item(place: str, item: Json) -> None:
    kind = _kind(item)
    _refuse_sdk_fields(place, item)
    if kind == "function_call":
        rules.require(item, f"{place}.", "call_id", "name", "arguments")
        rules.check_arguments(item["arguments"], f"{place}.arguments")
    elif kind == "reasoning":
        rules.require(item, f"{place}.", "summary")
    elif kind in _RESULTS:
        rules.require(item, f"{place}.", "call_id", "output")
        _check_parts(f"{place}.output", item)
    elif kind == "message":
        rules.require(item, f"{place}.", "role", "content")
        if item["role"] not in (*_SYSTEM_ROLES, "user", "assistant"):
            raise Refusal(f"Invalid value: '{item['role']}'.", 400, "invalid_value", place)
        if item["role"] == "assistant" and not item["content"]:
            raise Refusal(f"Invalid '{place}.content': an assistant message must not be empty.", param=place)
        _check_parts(f"{place}.content", item)


def _refuse_sdk_fields(place: str, holder: Json) -> None:
    for name in _SDK_FIELDS:
        if name in holder:
            raise Refusal(
                f"Unknown parameter: '{place}.{name}'.", 400, "unknown_parameter", f"{place}.{name}"
            )


def _check_parts(place: str, item: Json) -> None:
    from_model = _is_models(item)
    for position, part in enumerate(_parts(item)):
        here, kind = f"{place}[{position}]", part["type"]
        _refuse_sdk_fields(here, part)
        if kind in ("text", "image_url") or from_model != (kind in ("output_text", "refusal")):
            supported = "'output_text' and 'refusal'" if from_model else "'input_text' and 'input_image'"
            raise Refusal(
                f"Invalid value: '{kind}'. Supported values: {supported}.", 400, "invalid_value", here
            )
        if kind == "output_text" and not part["text"]:
            raise Refusal(f"Invalid '{here}.text': empty string.", 400, "empty_string", here)
        if kind == "input_image" and not part.get("file_id"):
            rules.check_image(part["image_url"], f"{here}.image_url")


def _check_pairing(items: list[Json]) -> None:
    waiting: set[str] = set()
    for item in items:
        if _kind(item) in _CALLS:
            waiting.add(item["call_id"])
        elif _kind(item) in _RESULTS:
            if item["call_id"] not in waiting:
                message = f"No tool call found for function call output with call_id {item['call_id']}."
                raise Refusal(message, param="input")
            waiting.remove(item["call_id"])
    if waiting:
        raise Refusal(f"No tool output found for function call {min(waiting)}.", param="input")


def _check_reasoning(turn: list[Json]) -> None:
    encrypted, phase = None, ""
    for item in turn:
        kind, identifier = _kind(item), item.get("call_id") or item.get("id") or ""
        if kind == "reasoning":
            phase, encrypted = _unseal(item), item["encrypted_content"]
        elif tie_is_broken(identifier, encrypted):
            message = (
                f"Item '{identifier}' of type '{kind}' was provided without its required 'reasoning' item."
            )
            raise Refusal(message, param="input")
        elif kind == "message" and phase:
            # The real service takes this and answers worse, which no test would notice.
            if item.get("phase") != phase:
                raise Refusal(f"Item '{identifier}' was provided without its phase '{phase}'.", param="input")
            phase = ""
    if kind == "reasoning":
        message = f"Item '{identifier}' of type 'reasoning' was provided without its required following item."
        raise Refusal(message, param="input")


def _unseal(item: Json) -> str:
    """Verify a reasoning item, and give the phase of the message that was sent with it."""
    if not item.get("encrypted_content"):
        message = f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is false."
        raise Refusal(message, 404, param="input")
    summary, _, phase = (verify(item["encrypted_content"]) or "").partition(":")
    if summary != fingerprint("".join(part["text"] for part in item["summary"])):
        message = f"The encrypted content for item {item.get('id')} could not be verified."
        raise Refusal(message, 400, "invalid_encrypted_content")
    return phase


def whole(request: Request, reply: Reply) -> Json:
    # A model that declines says so in a refusal part and completes; a filter leaves no words.
    reason = {"length": "max_output_tokens", "refusal": None if reply.text else "content_filter"}.get(
        reply.stop
    )
    output = _output(reply)
    if reason and output:
        output[-1]["status"] = "incomplete"
    return {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": request.model,
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _usage(request, reply),
    }


def unfinished(request: Request, reply: Reply) -> Json:
    return whole(request, reply) | {"status": "in_progress", "incomplete_details": None, "usage": None}


def failed(request: Request, reply: Reply) -> Json:
    cause = {"code": "server_error", "message": rules.SERVER_ERROR}
    return unfinished(request, reply) | {"status": "failed", "error": cause}


def _output(reply: Reply) -> list[Json]:
    items, encrypted, phase = [], None, "commentary" if reply.calls else "final_answer"
    if reply.reasoning is not None:
        encrypted = sign(f"{fingerprint(reply.reasoning)}:{phase if reply.text else ''}")
        summary = [{"type": "summary_text", "text": reply.reasoning}] if reply.reasoning else []
        items.append(
            {"type": "reasoning", "id": new_id("rs_"), "summary": summary, "encrypted_content": encrypted}
        )
    if reply.text:
        items.append(_message_item(reply, encrypted) | ({"phase": phase} if encrypted else {}))
    return items + [_call_item(call, encrypted) for call in reply.calls]


def _message_item(reply: Reply, encrypted: str | None) -> Json:
    said = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
    return {
        "type": "message",
        "id": new_id("msg_", encrypted),
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "refusal", "refusal": reply.text} if reply.stop == "refusal" else said],
    }


def _call_item(call: Call, encrypted: str | None) -> Json:
    kind, field = ("custom_tool_call", "input") if call.custom else ("function_call", "arguments")
    return {
        "type": kind,
        "id": new_id("fc_"),
        "call_id": new_id("call_", encrypted),
        "name": call.name,
        field: call.raw,
        "status": "completed",
    }


def _usage(request: Request, reply: Reply) -> Json:
    read_tokens, written_tokens = token_counts(request, reply)
    return {
        "input_tokens": read_tokens,
        "input_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": written_tokens,
        "output_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
        "total_tokens": read_tokens + written_tokens,
    }


def stream(request: Request, reply: Reply) -> Stream:
    return stream_of(whole(request, reply))


def stream_of(response: Json) -> Stream:
    blank = {"status": "in_progress", "output": [], "usage": None, "error": None, "incomplete_details": None}
    events = [(kind, {"response": response | blank}) for kind in ("created", "in_progress")]
    for index, item in enumerate(response["output"]):
        events += [(kind, fields | {"output_index": index}) for kind, fields in _item_events(item)]
    events.append((response["status"], {"response": response}))
    sent = [
        named_event(f"response.{kind}", sequence_number=n, **rest) for n, (kind, rest) in enumerate(events)
    ]
    return Stream(sent[:-1], sent[-1:])


def _item_events(item: Json) -> Iterator[Event]:
    blank, fill = {
        "reasoning": ({"summary": [], "encrypted_content": None}, _summary_events),
        "message": ({"content": [], "status": "in_progress"}, _content_events),
        "function_call": ({"arguments": "", "status": "in_progress"}, _argument_events),
        "custom_tool_call": ({"input": "", "status": "in_progress"}, lambda _: ()),
    }[item["type"]]
    yield "output_item.added", {"item": item | blank}
    for kind, fields in fill(item):
        yield kind, fields | {"item_id": item["id"]}
    yield "output_item.done", {"item": item}


def _summary_events(item: Json) -> Iterator[Event]:
    for index, part in enumerate(item["summary"]):
        where = {"summary_index": index}
        yield "reasoning_summary_part.added", where | {"part": part | {"text": ""}}
        for piece in pieces(part["text"]):
            yield "reasoning_summary_text.delta", where | {"delta": piece}
        yield "reasoning_summary_text.done", where | {"text": part["text"]}
        yield "reasoning_summary_part.done", where | {"part": part}


def _content_events(item: Json) -> Iterator[Event]:
    (part,) = item["content"]
    name, extra = ("refusal", {}) if part["type"] == "refusal" else ("text", {"logprobs": []})
    where = {"content_index": 0}
    yield "content_part.added", where | {"part": part | {name: ""}}
    for piece in pieces(part[name]):
        yield f"{part['type']}.delta", where | extra | {"delta": piece}
    yield f"{part['type']}.done", where | extra | {name: part[name]}
    yield "content_part.done", where | {"part": part}


def _argument_events(item: Json) -> Iterator[Event]:
    for piece in pieces(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": piece}
    yield "function_call_arguments.done", {"arguments": item["arguments"]}


def stream_error(position: int) -> str:
    # The SDK's types put the fields at the top; the service nests them, and only that makes the SDK raise.
    nested = rules.error_body(rules.SERVER_ERROR, "server_error", "server_error")
    flat = {"code": "server_error", "message": rules.SERVER_ERROR, "param": None}
    return named_event("error", sequence_number=position, **flat, **nested)


def error(fault: Fault, model: str) -> tuple[int, Json]:
    if fault.kind != "context_overflow":
        return rules.error(fault, model)
    message = "Your input exceeds the context window of this model. Please adjust your input and try again."
    return 400, refusal_body(Refusal(message, 400, "context_length_exceeded", "input"))
