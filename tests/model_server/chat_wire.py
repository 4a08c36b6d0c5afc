"""OpenAI's Chat Completions, with the `reasoning_content` that compatible servers add."""

import time
from collections.abc import Iterator

from . import openai_rules as rules
from .script import Call, Fault, Json, Message, Prompt, Reply, Request, Tool, token_counts
from .signatures import new_id, tie_is_broken
from .wire import Refusal, Stream, data_event, pieces

NAME = "chat"
HEARTBEAT = rules.HEARTBEAT
MAX_REQUEST_BYTES = rules.MAX_REQUEST_BYTES
refusal_body = rules.refusal_body

_SYSTEM_ROLES = ("system", "developer")
_ROLES = (*_SYSTEM_ROLES, "user", "assistant", "tool")


def read(body: Json) -> Prompt:
    messages = [_message(message) for message in body["messages"]]
    specs = [tool.get(tool["type"]) or {"name": tool["type"]} for tool in body.get("tools") or ()]
    return Prompt(
        "\n".join(message.text for message in messages if message.role in _SYSTEM_ROLES),
        [Tool(spec.get("name", ""), spec.get("description", ""), spec.get("parameters")) for spec in specs],
        [message for message in messages if message.role not in _SYSTEM_ROLES],
    )


def _message(message: Json) -> Message:
    content = message.get("content") or message.get("refusal") or ""
    functions = [call["function"] for call in message.get("tool_calls") or () if "function" in call]
    sent = [Call(function["name"], function["arguments"]) for function in functions]
    calls = [call if (parsed := call.parsed) is None else Call(call.name, parsed) for call in sent]
    if isinstance(content, str):
        return Message(message["role"], content, 0, calls)
    texts = [part["text"] for part in content if part["type"] == "text"]
    images = [rules.image_data(part["image_url"]["url"]) for part in content if part["type"] == "image_url"]
    return Message.of(message["role"], texts, images, calls)


def check(body: Json, headers: dict[str, str]) -> None:
    rules.require(body, "", "model", "messages")
    if not body["messages"]:
        raise Refusal("Invalid 'messages': empty array.", 400, "empty_array", "messages")
    if body.get("stream_options") and not body.get("stream"):
        raise Refusal("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
    for index, tool in enumerate(body.get("tools") or ()):
        if tool["type"] == "function":
            rules.require(tool, f"tools[{index}].", "function")
            rules.check_function(tool["function"], f"tools[{index}].function.")
    for index, message in enumerate(body["messages"]):
        _check_message(f"messages[{index}]", message)
    _check_pairing(body["messages"])


def _check_message(place: str, message: Json) -> None:
    role, content = message["role"], message.get("content")
    if role not in _ROLES:
        raise Refusal(f"Invalid value: '{role}'.", 400, "invalid_value", f"{place}.role")
    if role == "assistant":
        _check_assistant(place, message)
    elif content is None:
        raise Refusal("Invalid value for 'content': expected a string, got null.", param=f"{place}.content")
    if content is not None and not isinstance(content, str):
        for position, part in enumerate(content):
            _check_part(f"{place}.content[{position}]", role, part)


def _check_part(place: str, role: str, part: Json) -> None:
    if part["type"] == "text" and not part["text"]:
        raise Refusal(f"Invalid '{place}.text': empty string.", 400, "empty_string", place)
    if part["type"] == "image_url":
        if role != "user":
            raise Refusal(
                f"Invalid '{place}'. Image URLs are only allowed for messages with role 'user', "
                f"but this message with role '{role}' contains an image URL.",
                code="invalid_value",
            )
        rules.check_image(part["image_url"]["url"], f"{place}.image_url.url")


def _check_assistant(place: str, message: Json) -> None:
    calls = message.get("tool_calls")
    if calls == []:
        raise Refusal(f"Invalid '{place}.tool_calls': empty array.", 400, "empty_array")
    if not (calls or message.get("content") or message.get("refusal")):
        raise Refusal(f"Invalid '{place}': a message with role 'assistant' must not be empty.", param=place)
    for position, call in enumerate(calls or ()):
        rules.require(call, f"{place}.tool_calls[{position}].", "id", "type")
        if call["type"] == "function":
            arguments = call["function"]["arguments"]
            rules.check_arguments(arguments, f"{place}.tool_calls[{position}].function.arguments")
        # DeepSeek and Kimi insist on this; vLLM calls the field `reasoning`.
        if tie_is_broken(call["id"], message.get("reasoning_content") or message.get("reasoning")):
            raise Refusal(f"{place}: The `reasoning_content` in the thinking mode must be passed back.")


def _check_pairing(messages: list[Json]) -> None:
    waiting: list[str] = []
    for index, message in enumerate(messages):
        if message["role"] != "tool":
            _refuse_unanswered(waiting)
            waiting = [call["id"] for call in message.get("tool_calls") or ()]
        elif message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            raise Refusal(
                "Invalid parameter: messages with role 'tool' must be a response to a preceeding message "
                "with 'tool_calls'.",
                param=f"messages.[{index}].role",
            )
    _refuse_unanswered(waiting)


def _refuse_unanswered(waiting: list[str]) -> None:
    if waiting:
        raise Refusal(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            "'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(waiting),
            param="messages",
        )


def whole(request: Request, reply: Reply) -> Json:
    choice = {"index": 0, "message": _assistant(reply), "logprobs": None, "finish_reason": _finish(reply)}
    return {
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.model,
        "choices": [choice],
        "usage": _usage(request, reply),
    }


def unfinished(request: Request, reply: Reply) -> Json:
    completion = whole(request, reply)
    completion["choices"][0]["finish_reason"] = None
    return completion


def _assistant(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": None, "refusal": None}
    if reply.text or not reply.calls:
        message["refusal" if reply.stop == "refusal" and reply.text else "content"] = reply.text
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": new_id("call_", reply.reasoning),
                "type": "function",
                "function": {"name": call.name, "arguments": call.raw},
            }
            for call in reply.calls
        ]
    return message


def _finish(reply: Reply) -> str:
    if reply.stop == "refusal":
        # A model that declines says so in `refusal` and stops as usual; a filter leaves no words.
        return "stop" if reply.text else "content_filter"
    return reply.stop or ("tool_calls" if reply.calls else "stop")


def _usage(request: Request, reply: Reply) -> Json:
    read_tokens, written_tokens = token_counts(request, reply)
    return {
        "prompt_tokens": read_tokens,
        "completion_tokens": written_tokens,
        "total_tokens": read_tokens + written_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
    }


def stream(request: Request, reply: Reply) -> Stream:
    completion = whole(request, reply)
    frame = completion | {"object": "chat.completion.chunk", "usage": None}

    def chunk(delta: Json, finish: str | None = None) -> str:
        return data_event(frame | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    ending = [chunk({}, _finish(reply))]
    if (request.body.get("stream_options") or {}).get("include_usage"):
        ending.append(data_event(frame | {"choices": [], "usage": completion["usage"]}))
    content = [chunk(delta) for delta in _deltas(completion["choices"][0]["message"])]
    return Stream(content, [*ending, "data: [DONE]\n\n"])


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    for name in ("reasoning_content", "content", "refusal"):
        for piece in pieces(message.get(name) or ""):
            yield {name: piece}
    for index, call in enumerate(message.get("tool_calls", ())):
        yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def stream_error(position: int) -> str:
    return data_event(rules.error_body(rules.SERVER_ERROR, "server_error"))


def error(fault: Fault, model: str) -> tuple[int, Json]:
    if fault.kind != "context_overflow":
        return rules.error(fault, model)
    message = (
        "This model's maximum context length is 128000 tokens. However, your messages resulted in "
        "131072 tokens. Please reduce the length of the messages."
    )
    return 400, refusal_body(Refusal(message, 400, "context_length_exceeded", "messages"))
