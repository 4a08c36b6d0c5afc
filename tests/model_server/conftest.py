"""One small conversation driver for each SDK, so that one set of scenarios covers the four wires.

Each keeps its history as its SDK's documentation says to, and shares no code with the server.
"""

import base64
import io
import json
import ssl
from collections.abc import Iterator
from dataclasses import dataclass

import anthropic
import openai
import PIL.Image
import pytest
from google import genai
from google.genai import types
from openai.lib.streaming.chat import ChatCompletionStreamState

from tests.model_server import KEY, Call, ModelServer

SYSTEM = "You reproduce claims."
TOOL = {"name": "Bash", "description": "Run a command."}
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
HEADERS = {"X-AutoMat-Phase": "plan"}
# Left to itself the Gemini client loads every root certificate, which takes longer than a test.
NO_ROOTS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@dataclass
class Turn:
    text: str
    calls: list[Call]
    stop: str | None
    usage: tuple[int, int, int, int] | None  # input, cached, output and reasoning, as the wire has them


def encoded(image: bytes) -> str:
    return base64.b64encode(image).decode()


def call_of(name: str, raw: str) -> Call:
    try:
        return Call(name, json.loads(raw))
    except ValueError:
        return Call(name, raw)


class Driver:
    def __init__(self, url: str, key: str = KEY, timeout: float = 10):
        self.history: list = []
        self.open_calls: list = []
        self.deltas: list[str] = []
        self.sdk = self.connect(url, key, timeout)


class AnthropicDriver(Driver):
    wire = "anthropic"

    def connect(self, url, key, timeout):
        return anthropic.Anthropic(
            api_key=key, base_url=url, max_retries=0, timeout=timeout, default_headers=HEADERS
        )

    def say(self, text, image=None):
        content = [{"type": "text", "text": text}]
        if image:
            source = {"type": "base64", "media_type": "image/png", "data": encoded(image)}
            content.append({"type": "image", "source": source})
        self.history.append({"role": "user", "content": content})

    def give_results(self, *texts):
        pairs = zip(self.open_calls, texts, strict=False)
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in pairs]
        self.history.append({"role": "user", "content": results})

    def ask(self, stream=True, **more):
        tools = [TOOL | {"input_schema": SCHEMA}]
        settings = {
            "model": "m",
            "max_tokens": 99,
            "system": SYSTEM,
            "tools": tools,
            "messages": self.history,
        } | more
        if stream:
            with self.sdk.messages.stream(**settings) as events:
                self.deltas += events.text_stream
                message = events.get_final_message()
        else:
            message = self.sdk.messages.create(**settings)
        self.history.append(
            {"role": "assistant", "content": [b.model_dump(exclude_none=True) for b in message.content]}
        )
        self.open_calls = [block for block in message.content if block.type == "tool_use"]
        used = message.usage
        thinking = used.output_tokens_details and used.output_tokens_details.thinking_tokens
        return Turn(
            "".join(block.text for block in message.content if block.type == "text"),
            [Call(call.name, call.input) for call in self.open_calls],
            message.stop_reason,
            (used.input_tokens, used.cache_read_input_tokens, used.output_tokens, thinking),
        )

    def drop_reasoning(self):
        del self.history[1]["content"][0]

    def alter_reasoning(self):
        self.history[1]["content"][0]["thinking"] += "!"

    def break_arguments(self):
        self.history[1]["content"][-1]["input"] = '{"comm'

    def add_empty_turn(self):
        self.history.append({"role": "assistant", "content": []})


class OpenAIDriver(Driver):
    def connect(self, url, key, timeout):
        return openai.OpenAI(
            api_key=key, base_url=url + "/v1", max_retries=0, timeout=timeout, default_headers=HEADERS
        )

    def add_empty_turn(self):
        self.history.append({"role": "assistant", "content": ""})


class ResponsesDriver(OpenAIDriver):
    wire = "responses"

    def say(self, text, image=None):
        content = [{"type": "input_text", "text": text}]
        if image:
            content.append({"type": "input_image", "image_url": f"data:image/png;base64,{encoded(image)}"})
        self.history.append({"role": "user", "content": content})

    def give_results(self, *texts):
        for call, text in zip(self.open_calls, texts, strict=False):
            self.history.append({"type": "function_call_output", "call_id": call.call_id, "output": text})

    def ask(self, stream=True):
        tools = [TOOL | {"type": "function", "parameters": SCHEMA, "strict": False}]
        settings = {
            "model": "m",
            "instructions": SYSTEM,
            "tools": tools,
            "input": self.history,
            "store": False,
        }
        response = self._streamed(settings) if stream else self.sdk.responses.create(**settings)
        self.last = response
        self.history += [item.model_dump(exclude_none=True) for item in response.output]
        self.open_calls = [item for item in response.output if item.type == "function_call"]
        usage = (used := response.usage) and (
            used.input_tokens,
            used.input_tokens_details.cached_tokens,
            used.output_tokens,
            used.output_tokens_details.reasoning_tokens,
        )
        stop = response.incomplete_details.reason if response.incomplete_details else response.status
        calls = [call_of(call.name, call.arguments) for call in self.open_calls]
        return Turn(response.output_text, calls, None if stop == "in_progress" else stop, usage)

    def _streamed(self, settings):
        with self.sdk.responses.stream(**settings) as stream:
            events = list(stream)
        self.deltas += [event.delta for event in events if event.type == "response.output_text.delta"]
        return [event.response for event in events if hasattr(event, "response")][-1]

    def drop_reasoning(self):
        del self.history[1]

    def alter_reasoning(self):
        self.history[1]["encrypted_content"] = self.history[1]["encrypted_content"].swapcase()

    def break_arguments(self):
        next(item for item in self.history if "arguments" in item)["arguments"] = '{"comm'


class ChatDriver(OpenAIDriver):
    wire = "chat"

    def say(self, text, image=None):
        content = [{"type": "text", "text": text}]
        if image:
            content.append(
                {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded(image)}"}}
            )
        self.history.append({"role": "user", "content": content})

    def give_results(self, *texts):
        for call, text in zip(self.open_calls, texts, strict=False):
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": text})

    def ask(self, stream=True):
        tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA}}]
        settings = {
            "model": "m",
            "tools": tools,
            "messages": [{"role": "system", "content": SYSTEM}, *self.history],
        }
        completion = self._streamed(settings) if stream else self.sdk.chat.completions.create(**settings)
        (choice,) = completion.choices
        self.history.append(choice.message.model_dump(exclude_none=True))
        self.open_calls = choice.message.tool_calls or []
        usage = (used := completion.usage) and (
            used.prompt_tokens,
            used.prompt_tokens_details.cached_tokens,
            used.completion_tokens,
            used.completion_tokens_details.reasoning_tokens,
        )
        calls = [call_of(call.function.name, call.function.arguments) for call in self.open_calls]
        return Turn(choice.message.content or "", calls, choice.finish_reason, usage)

    def _streamed(self, settings):
        state = ChatCompletionStreamState()
        for chunk in self.sdk.chat.completions.create(
            **settings, stream=True, stream_options={"include_usage": True}
        ):
            self.deltas += [
                event.delta for event in state.handle_chunk(chunk) if event.type == "content.delta"
            ]
        return state.current_completion_snapshot

    def drop_reasoning(self):
        del self.history[1]["reasoning_content"]

    def alter_reasoning(self):
        self.history[1]["reasoning_content"] += "!"

    def break_arguments(self):
        self.history[1]["tool_calls"][0]["function"]["arguments"] = '{"comm'


class GeminiDriver(Driver):
    wire = "gemini"

    def connect(self, url, key, timeout):
        options = types.HttpOptions(
            base_url=url,
            headers=HEADERS,
            timeout=int(timeout * 1000),
            client_args={"verify": NO_ROOTS},
            async_client_args={"verify": NO_ROOTS, "ssl": NO_ROOTS},
        )
        return genai.Client(api_key=key, vertexai=False, http_options=options)

    def say(self, text, image=None):
        pictures = [types.Part.from_bytes(data=image, mime_type="image/png")] if image else []
        self.history.append(types.Content(role="user", parts=[types.Part(text=text), *pictures]))

    def give_results(self, *texts):
        results = [
            types.Part(function_response={"id": call.id, "name": call.name, "response": {"output": text}})
            for call, text in zip(self.open_calls, texts, strict=False)
        ]
        self.history.append(types.Content(role="user", parts=results))

    def ask(self, stream=True):
        config = types.GenerateContentConfig(
            system_instruction=SYSTEM,
            tools=[types.Tool(function_declarations=[TOOL | {"parameters_json_schema": SCHEMA}])],
            thinking_config=types.ThinkingConfig(include_thoughts=True),
        )
        settings = {"model": "m", "contents": self.history, "config": config}
        models = self.sdk.models
        chunks = (
            list(models.generate_content_stream(**settings))
            if stream
            else [models.generate_content(**settings)]
        )
        parts = [part for chunk in chunks for part in chunk.parts or ()]
        texts = [part.text for part in parts if part.text and not part.thought]
        self.deltas += texts
        self.history.append(types.Content(role="model", parts=parts))
        self.open_calls = [part.function_call for part in parts if part.function_call]
        used = chunks[-1].usage_metadata
        return Turn(
            "".join(texts),
            [Call(call.name, call.args) for call in self.open_calls],
            chunks[-1].candidates[0].finish_reason,
            (
                used.prompt_token_count,
                used.cached_content_token_count,
                used.candidates_token_count,
                used.thoughts_token_count,
            ),
        )

    def _signed_part(self):
        return next(part for part in self.history[1].parts if part.thought_signature)

    def drop_reasoning(self):
        self._signed_part().thought_signature = None

    def alter_reasoning(self):
        self._signed_part().thought_signature += b"!"

    def add_empty_turn(self):
        self.history.append(types.Content(role="model", parts=[]))


DRIVERS = {driver.wire: driver for driver in (AnthropicDriver, ResponsesDriver, ChatDriver, GeminiDriver)}


@pytest.fixture
def server() -> Iterator[ModelServer]:
    with ModelServer([]) as server:
        yield server


@pytest.fixture(params=DRIVERS)
def wire(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture
def connect(wire):
    """Makes drivers for the wire under test, each with one user message in its history."""
    made = []

    def make(url: str, **settings) -> Driver:
        made.append(DRIVERS[wire](url, **settings))
        made[-1].say("Begin.")
        return made[-1]

    yield make
    for driver in made:
        driver.sdk.close()


@pytest.fixture
def client(server, connect) -> Driver:
    return connect(server.url)


@pytest.fixture
def picture():
    def draw(width: int = 4, height: int = 3, kind: str = "png", mode: str = "RGB", **options) -> bytes:
        buffer = io.BytesIO()
        PIL.Image.new(mode, (width, height)).save(buffer, kind, **options)
        return buffer.getvalue()

    return draw
