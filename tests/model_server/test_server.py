import json
import socket
import threading
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.model_server import KEY, Call, Fault, ModelServer, Reply

CHAT = "/v1/chat/completions"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello."}]}
HEADERS = {"authorization": f"Bearer {KEY}", "anthropic-version": "2023-06-01"}


def open_connection(server):
    return closing(HTTPConnection("127.0.0.1", server.port, timeout=10))


def post(connection, body=HELLO, path=CHAT, headers=HEADERS):
    connection.request("POST", path, json.dumps(body) if isinstance(body, dict) else body, headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


@pytest.fixture
def http(server):
    with open_connection(server) as connection:
        yield connection


@pytest.mark.parametrize(
    ("script", "raised"),
    [(lambda _: 1 / 0, ZeroDivisionError), ([], AssertionError), (lambda _: None, TypeError)],
)
def test_a_scripts_failure_is_a_400_and_is_raised_at_the_end(script, raised):
    with pytest.raises(raised), ModelServer(script) as server, open_connection(server) as http:
        status, _ = post(http)
    assert status == 400


def test_the_callers_list_is_left_whole(server, http):
    server.script = replies = [Reply("One."), Reply("Two.")]
    post(http)
    assert (len(replies), server.script) == (2, [Reply("Two.")])


def test_a_server_can_take_any_key_and_keep_nothing():
    with ModelServer([Reply("Hi.")], key=None, keep=False) as server, open_connection(server) as http:
        assert post(http, headers={})[0] == 200
    assert server.requests == []


@pytest.mark.parametrize(
    "body", ["{", "[]", '{"model": NaN}', {"model": "m", "messages": [7]}, {"model": "m", "messages": [{}]}]
)
def test_a_misshapen_body_is_refused(server, http, body):
    assert post(http, body)[0] == 400
    assert len(server.refused) == 1


def test_a_wrong_path_is_a_404_that_is_noted(server, http):
    assert post(http, path="/chat/completions")[0] == 404
    assert server.refused == ["Invalid URL (POST /chat/completions)"]


def test_a_chunked_body_is_read(server, http):
    server.script = [Reply("Hi."), Reply("Hi.")]
    raw = json.dumps(HELLO).encode()
    assert [post(http, iter([raw[:9], raw[9:]]))[0] for _ in range(2)] == [200, 200]


def test_unknown_fields_tools_and_items_do_no_harm(server, http):
    server.script = lambda request: Reply(f"{request.tools} {request.news}")
    extras = {"model": "m", "novelty": 1, "tools": [{"type": "web_search"}]}
    messages = [{"role": "user", "content": [{"type": "novelty"}, {"type": "text", "text": "Hello."}]}]
    for path, body in {
        "/anthropic/v1/messages?beta=true": {"max_tokens": 9, "messages": messages},
        "/v1/responses": {"input": [{"type": "novelty"}, {"role": "user", "content": "Hello."}]},
        CHAT: {"messages": messages},
    }.items():
        assert "['web_search'] Hello." in str(post(http, extras | body, path)[1]).replace("\\", "")


def test_clients_that_vanish_make_no_noise(capfd):
    before = set(threading.enumerate())
    with ModelServer(lambda _: Reply("x" * 10**6), key=None) as server:
        body = json.dumps(HELLO)
        whole = f"POST {CHAT} HTTP/1.1\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
        for sent in (b"", b"nonsense\r\n", whole[:20], whole[:-5], whole):
            with socket.create_connection(("127.0.0.1", server.port)) as peer:
                peer.sendall(sent)
        with open_connection(server) as http:
            assert post(http)[0] == 200
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()
    assert (capfd.readouterr().err, server.refused) == ("", [])


def test_a_hang_blocks_no_one_else_and_ends_with_the_server():
    with ModelServer([Fault("hang"), Reply("Hi.")]) as server:
        hung = HTTPConnection("127.0.0.1", server.port, timeout=10)
        hung.request("POST", CHAT, json.dumps(HELLO), HEADERS)
        while len(server.script) == 2:
            time.sleep(0.01)
        with open_connection(server) as http:
            assert post(http)[0] == 200
    with pytest.raises(ConnectionError):
        hung.getresponse()


def test_a_long_conversation_keeps_one_connection(server, http):
    server.script = lambda request: Reply(calls=[Call("Bash", {"command": f"echo {request.turn}"})])
    messages, ports = list(HELLO["messages"]), set()
    for _ in range(50):
        said = post(http, HELLO | {"messages": messages})[1]["choices"][0]["message"]
        messages += [
            said,
            {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "x" * 2000},
        ]
        ports.add(http.sock.getsockname())
    assert (server.requests[-1].turn, len(ports)) == (49, 1)
