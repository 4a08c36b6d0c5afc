import pytest

from tests.model_server import Call, Message, ModelServer, Reply

CALLS = [Call("Bash", {"command": 'echo "3.6 Å"'}), Call("Bash", {})]
either_way = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


@either_way
def test_a_conversation_looks_the_same_on_every_wire(server, client, wire, stream, picture):
    server.script = [
        Reply("Let me look.", CALLS, reasoning="Two commands."),
        Reply("It is 3.6 Å.", reasoning="That settles it."),
        Reply("Yes."),
    ]
    first = client.ask(stream)
    client.give_results("3.6 Å", "nothing")
    second = client.ask(stream)
    client.say("Sure?", picture())
    client.ask(stream)

    assert (first.text, first.calls, second.text) == ("Let me look.", CALLS, "It is 3.6 Å.")
    last = server.requests[-1]
    assert (last.wire, last.phase, last.model, last.tools) == (wire, "plan", "m", ["Bash"])
    assert last.system == "You reproduce claims."
    assert last.messages == [
        Message("user", "Begin."),
        Message("assistant", "Let me look.", calls=CALLS),
        Message("tool", "3.6 Å"),
        Message("tool", "nothing"),
        Message("assistant", "It is 3.6 Å."),
        Message("user", "Sure?", images=1),
    ]
    assert [(request.turn, request.news) for request in server.requests] == [
        (0, "Begin."),
        (1, "3.6 Å\nnothing"),
        (2, "Sure?"),
    ]


def test_text_arrives_in_several_deltas(server, client):
    server.script = [Reply("The lattice constant is 3.6 Å.")]
    client.ask()
    assert "".join(client.deltas) == "The lattice constant is 3.6 Å."
    assert len(client.deltas) > 2


@either_way
def test_usage_is_split_as_each_service_splits_it(server, client, wire, stream):
    server.script = [Reply("Hi.", input_tokens=100, cached_tokens=70, output_tokens=50, reasoning_tokens=30)]
    expected = {"anthropic": (30, 70, 50, 30), "gemini": (100, 70, 20, 30)}.get(wire, (100, 70, 50, 30))
    assert client.ask(stream).usage == expected


def test_usage_is_estimated_from_sizes(server, client):
    server.script = [Reply("x" * 400)]
    client.say("y" * 4000)
    read, _, written, _ = client.ask().usage
    assert 1000 < read < 1200
    assert written == 100


def test_each_way_of_stopping_has_the_wires_own_word(server, client, wire):
    server.script = [Reply("Done."), Reply(calls=CALLS), Reply("Cut o", stop="length"), Reply(stop="refusal")]
    stops = []
    while server.script:
        del client.history[1:]
        stops.append(client.ask().stop)
    expected = {
        "anthropic": ["end_turn", "tool_use", "max_tokens", "refusal"],
        "responses": ["completed", "completed", "max_output_tokens", "content_filter"],
        "chat": ["stop", "tool_calls", "length", "content_filter"],
        "gemini": ["STOP", "STOP", "MAX_TOKENS", "SAFETY"],
    }
    assert stops == expected[wire]


@pytest.mark.parametrize("wire", ["responses", "chat"])
def test_openai_puts_a_worded_refusal_apart_from_the_text(server, client):
    server.script = [Reply("I will not.", stop="refusal")]
    assert client.ask().text == ""
    assert "'refusal': 'I will not.'" in str(client.history[-1])


def test_cut_off_arguments_arrive_as_the_wire_can_carry_them(server, client, wire):
    cut_off = Call("Bash", '{"command": "rm -r')
    server.script = [Reply(calls=[cut_off], stop="length")]
    turn = client.ask()
    assert turn.calls == {"anthropic": [Call("Bash", {})], "gemini": []}.get(wire, [cut_off])
    assert (turn.stop == "MALFORMED_FUNCTION_CALL") == (wire == "gemini")


def test_signatures_hold_on_another_server_behind_a_path_prefix(server, client, connect):
    server.script = [Reply("Let me look.", CALLS, reasoning="Two commands.")]
    client.ask()
    client.give_results("one", "two")
    with ModelServer([Reply("Welcome back.")]) as restarted:
        resumed = connect(restarted.url + "/gateway")
        resumed.history = client.history
        assert resumed.ask().text == "Welcome back."
