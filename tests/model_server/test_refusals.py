import anthropic
import openai
import pytest
from google.genai import errors

from tests.model_server import Call, Reply, images


def on(*wires):
    return pytest.mark.parametrize("wire", wires)


@pytest.fixture
def refusal(server):
    """Asks, and gives the words that the request was refused with."""

    def ask(client, statuses=(400,), **settings) -> str:
        accepted = len(server.requests)
        with pytest.raises((anthropic.APIStatusError, openai.APIStatusError, errors.ClientError)) as caught:
            client.ask(**settings)
        assert caught.value.response.status_code in statuses
        assert len(server.requests) == accepted
        return server.refused[-1]

    return ask


@pytest.fixture
def called(server, client):
    """A client that has just been asked for two tool calls."""
    server.script = [Reply("Looking.", [Call("Bash", {"command": "ls"})] * 2, reasoning="Twice.")]
    client.ask()
    return client


@pytest.fixture
def answered(called):
    called.give_results("one", "two")
    return called


def test_a_wrong_key_is_refused(server, connect, refusal):
    assert "key" in refusal(connect(server.url, key="wrong"), statuses=(400, 401))


def test_an_unanswered_call_is_refused(called, refusal, wire):
    called.give_results("one")
    words = {"anthropic": "without `tool_result`", "responses": "No tool output", "chat": "must be followed"}
    assert words.get(wire, "number of function response parts") in refusal(called)


def test_a_result_for_no_call_is_refused(answered, refusal, wire):
    answered.history[1:] = answered.history[-1:]
    words = {
        "anthropic": "unexpected `tool_use_id`",
        "responses": "No tool call",
        "chat": "must be a response",
    }
    assert words.get(wire, "immediately after a function call") in refusal(answered)


def test_dropped_reasoning_is_refused(answered, refusal, wire):
    answered.drop_reasoning()
    words = {"anthropic": "`thinking`", "gemini": "missing a thought_signature"}
    assert words.get(wire, "reasoning") in refusal(answered)


def test_altered_reasoning_is_refused(answered, refusal, wire):
    answered.alter_reasoning()
    words = {"responses": "could not be verified", "chat": "reasoning_content"}
    assert words.get(wire, "signature") in refusal(answered)


@on("anthropic", "responses", "chat")
def test_arguments_that_are_not_json_are_refused(answered, refusal, wire):
    answered.break_arguments()
    assert ("valid dictionary" if wire == "anthropic" else "not a JSON text") in refusal(answered)


def test_an_empty_assistant_turn_is_refused(client, refusal):
    client.add_empty_turn()
    client.say("Go on.")
    assert "empty" in refusal(client)


@on("anthropic", "chat", "gemini")
def test_an_empty_text_block_is_refused(client, refusal, wire):
    client.say("")
    assert ("initialized field" if wire == "gemini" else "empty") in refusal(client)


def test_bytes_that_are_no_image_are_refused(client, refusal):
    client.say("Look.", b"not a picture")
    assert "image" in refusal(client)


@on("responses")
def test_a_dropped_phase_is_refused(answered, refusal):
    assert answered.history[2].pop("phase") == "commentary"
    assert "phase" in refusal(answered)


@on("responses")
def test_a_reasoning_item_needs_its_encrypted_content(answered, refusal):
    del answered.history[1]["encrypted_content"]
    assert "not persisted" in refusal(answered, statuses=(404,))


@on("responses")
def test_item_ids_may_be_left_out(server, answered):
    server.script = [Reply("Fine.")]
    for item in answered.history:
        item.pop("id", None)
    assert answered.ask().text == "Fine."


@on("responses")
def test_a_field_that_only_the_sdk_has_is_refused(answered, refusal):
    answered.history[3]["parsed_arguments"] = {"command": "ls"}
    assert "input[3].parsed_arguments" in refusal(answered)


@on("anthropic", "responses")
def test_a_turn_of_reasoning_alone_is_refused(server, client, refusal, wire):
    server.script = [Reply(reasoning="Let me thi", stop="length")]
    client.ask()
    client.say("Go on.")
    assert ("final block" if wire == "anthropic" else "following item") in refusal(client)


@on("gemini")
def test_gemini_wants_a_signature_even_with_no_reasoning(server, client, refusal):
    server.script = [Reply(calls=[Call("Bash", {})])]
    client.ask()
    client.give_results("one")
    client.drop_reasoning()
    assert "thought_signature" in refusal(client)


@on("gemini")
def test_gemini_wants_all_results_in_one_content(answered, refusal):
    results = answered.history.pop()
    answered.history += [results.model_copy(update={"parts": [part]}) for part in results.parts]
    assert "number of function response parts" in refusal(answered)


@on("chat")
def test_an_image_in_a_chat_tool_message_is_refused(answered, refusal, picture):
    answered.say("Look.", picture())
    content = answered.history.pop()["content"]
    answered.history[-1]["content"] = content
    assert "only allowed for messages with role 'user'" in refusal(answered)


@on("anthropic")
def test_text_before_a_result_is_refused(answered, refusal):
    answered.history[-1]["content"].insert(0, {"type": "text", "text": "Here:"})
    assert "immediately after" in refusal(answered)


@on("anthropic")
def test_the_fifth_cache_mark_is_refused(server, client, refusal):
    server.script = [Reply("Fine.")]
    marked = {"type": "text", "text": "Rule.", "cache_control": {"type": "ephemeral"}}
    assert "Found 5" in refusal(client, system=[marked] * 5)
    assert client.ask(system=[marked] * 4).text == "Fine."


@on("anthropic")
def test_max_tokens_is_required(client, refusal):
    assert refusal(client, max_tokens=None) == "max_tokens: Field required"


@on("anthropic")
def test_anthropics_image_limits_hold(client, refusal, picture):
    for words, pictures in {
        "8000 pixels": [picture(8001, 1)],
        "2000 pixels": [picture(2001, 1)] * 21,
        "5 MB": [picture() + bytes(4 * 2**20)],
        "media type": [picture(kind="jpeg")],
    }.items():
        client.history.clear()
        for image in pictures:
            client.say("Look.", image)
        assert words in refusal(client)
    client.history[0]["content"][1]["source"]["data"] = "not base64!"
    assert "invalid base64" in refusal(client)


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "png"},
        {"kind": "gif"},
        {"kind": "jpeg"},
        {"kind": "jpeg", "progressive": True},
        {"kind": "webp"},
        {"kind": "webp", "lossless": True},
        {"kind": "webp", "mode": "RGBA"},
    ],
    ids=str,
)
def test_an_images_size_is_read_from_its_header(picture, options):
    raw = picture(30, 700, **options)
    assert images.identify(raw) == images.Image(f"image/{options['kind']}", 700)
    assert images.identify(raw[:9]) is None
