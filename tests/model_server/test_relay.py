import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import openai
import pytest

from tests.model_server import Call, ModelServer, recorded
from tests.model_server.relay import Relay

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-S", "-m", "tests.model_server"]  # -S: it must need no installed package
LOOK = {"text": "Looking.", "calls": [{"name": "Bash", "arguments": {"command": "ls"}}]}
on_chat = pytest.mark.parametrize("wire", ["chat"])


def run(*arguments, stdin=""):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, input=stdin, capture_output=True, text=True, timeout=30)


def control(relay, action, body=None):
    with closing(HTTPConnection("127.0.0.1", relay.port)) as connection:
        connection.request("POST", f"/relay/{action}", json.dumps(body))
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor()
    yield pool
    pool.shutdown(wait=False)


@pytest.fixture
def relay(tmp_path):
    with Relay(tmp_path) as relay:
        yield relay


@pytest.fixture
def relay_port(tmp_path):
    command = [
        *COMMAND,
        "relay",
        "--port",
        "0",
        "--record",
        tmp_path / "played.jsonl",
        "--written-by",
        "person",
    ]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        yield int(process.stdout.readline().rpartition(":")[2])
        process.terminate()
    assert process.returncode == 0


def two_turns(client, image):
    first = client.ask()
    client.give_results("paper.pdf")
    client.say("And this.", image)
    return first.calls, client.ask().text


@on_chat
def test_a_conversation_is_played_from_the_shell_and_plays_back(relay_port, connect, pool, picture, tmp_path):
    client = connect(f"http://127.0.0.1:{relay_port}", key="any", timeout=60)
    played = pool.submit(two_turns, client, picture())

    first = run("next", "--port", relay_port).stdout
    for shown in (
        "phase plan",
        "You reproduce claims.",
        "tool Bash",
        "Run a command.",
        '"command"',
        "Begin.",
    ):
        assert shown in first
    second = run("reply", "--port", relay_port, stdin=json.dumps(LOOK)).stdout
    assert "paper.pdf" in second
    assert "Begin." not in second
    assert Path(re.search(r"\[image: (.*)\]", second)[1]).read_bytes() == picture()
    assert run("reply", "--port", relay_port, "--wait", 0, stdin='{"text": "Done."}').returncode == 0
    assert played.result() == ([Call("Bash", {"command": "ls"})], "Done.")

    recording = tmp_path / "played.jsonl"
    assert "person-written" in recording.read_text().splitlines()[0]
    with ModelServer(recorded(recording)) as server:
        assert two_turns(connect(server.url), picture()) == played.result()


def test_waiting_clients_are_kept_alive_past_their_time_limit(relay, connect, pool):
    relay.heartbeat_seconds = 0.02
    turns = [pool.submit(connect(relay.url, timeout=0.6).ask, stream) for stream in (True, False)]
    control(relay, "next?wait=10")
    time.sleep(0.7)
    for _ in turns:
        control(relay, "next?wait=10")
        control(relay, "reply", {"text": "At last."})
    assert [turn.result().text for turn in turns] == ["At last.", "At last."]


@on_chat
def test_an_unreadable_reply_leaves_the_request_waiting(relay, connect, pool):
    turn = pool.submit(connect(relay.url).ask)
    control(relay, "next?wait=10")
    for wrong in ("text", {"tool_calls": []}, {"text": 7}, {"calls": [{"name": "Bash"}]}):
        assert control(relay, "reply", wrong)[0] == 400
    control(relay, "reply", {"text": "Mended."})
    assert turn.result().text == "Mended."


@on_chat
def test_a_reply_goes_to_a_retry_and_never_to_another_request(relay, connect, pool):
    impatient, other = connect(relay.url, timeout=0.3), connect(relay.url)
    other.say("Something else.")
    abandoned = pool.submit(impatient.ask)
    control(relay, "next?wait=10")
    assert isinstance(abandoned.exception(), openai.APITimeoutError)
    pool.submit(other.ask)
    time.sleep(0.3)  # for the relay to see the client gone
    assert control(relay, "reply", {"text": "Late."})[0] == 409

    retried = pool.submit(connect(relay.url).ask)
    while control(relay, "reply", {"text": "Late."})[0] == 409 and not retried.done():
        time.sleep(0.01)
    assert retried.result().text == "Late."


@on_chat
def test_a_resumed_conversation_is_shown_whole(relay, connect, pool):
    client = connect(relay.url)
    client.history.append({"role": "assistant", "content": "Said before."})
    client.say("Go on.")
    pool.submit(client.ask)
    assert "Said before." in control(relay, "next?wait=10")[1]


def test_next_says_when_nothing_waits_and_when_no_relay_runs(tmp_path):
    with Relay(tmp_path) as relay:
        idle = run("next", "--port", relay.port, "--wait", 0)
    gone = run("next", "--port", relay.port)
    assert (idle.returncode, gone.returncode) == (1, 2)
    assert "No request" in idle.stdout
    assert "No relay" in gone.stderr


def test_a_recording_is_never_overwritten(tmp_path):
    (path := tmp_path / "played.jsonl").write_text("precious")
    assert run("relay", "--port", 0, "--record", path).returncode == 2
    assert path.read_text() == "precious"


@on_chat
def test_playback_fails_when_the_phases_differ(connect, tmp_path):
    (path := tmp_path / "played.jsonl").write_text('{}\n{"phase": "setup", "reply": {}}\n')
    with (
        pytest.raises(AssertionError, match="setup, not plan"),
        ModelServer(recorded(path)) as server,
        pytest.raises(openai.BadRequestError),
    ):
        connect(server.url).ask()
