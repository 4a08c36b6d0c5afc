import anthropic
import httpx2
import openai
import pytest
from google.genai import errors

from tests.model_server import Fault, Reply

API_ERRORS = (anthropic.APIError, openai.APIError, errors.APIError)
SERVICES = ("anthropic", "openai", "gemini")
EXPECTED = {  # the status and a telltale, for each of SERVICES
    "rate_limit": [(429, "rate_limit_error"), (429, "rate_limit_exceeded"), (429, "PerMinute")],
    "overloaded": [(529, "overloaded_error"), (503, "overloaded"), (503, "UNAVAILABLE")],
    "server_error": [(500, "api_error"), (500, "server_error"), (500, "INTERNAL")],
    "bad_key": [(401, "authentication_error"), (401, "invalid_api_key"), (400, "API_KEY_INVALID")],
    "no_credit": [(400, "balance is too low"), (429, "insufficient_quota"), (429, "RESOURCE_EXHAUSTED")],
    "bad_request": [(400, "invalid_request"), (400, "invalid_request"), (400, "INVALID_ARGUMENT")],
    "unknown_model": [(404, "not_found_error"), (404, "model_not_found"), (404, "NOT_FOUND")],
    "context_overflow": [(400, "too long"), (400, "context_length_exceeded"), (400, "exceeds the maximum")],
}


def failure(client, stream=True):
    with pytest.raises((*API_ERRORS, httpx2.TransportError)) as caught:
        client.ask(stream)
    return caught.value


def test_errors_have_each_services_status_and_words(server, client, wire):
    column = SERVICES.index(wire if wire in SERVICES else "openai")
    for kind, expected in EXPECTED.items():
        server.script = [Fault(kind)]
        status, telltale = expected[column]
        error = failure(client)
        assert error.response.status_code == status, kind
        assert telltale in error.response.text
    assert server.refused == []


def test_the_delay_stands_where_the_service_puts_it(server, client, wire):
    server.script = [Fault("rate_limit", retry_after=7)]
    error = failure(client)
    assert error.response.headers.get("retry-after") == (None if wire == "gemini" else "7")
    assert ("'retryDelay': '7s'" in str(error)) == (wire == "gemini")


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
def test_a_broken_answer_raises_and_the_next_request_works(server, client, stream):
    server.script = [Fault("stream_error"), Fault("drop"), Reply("Again.")]
    lost = (anthropic.APIConnectionError, openai.APIConnectionError, httpx2.RemoteProtocolError)
    assert not isinstance(failure(client, stream), lost)
    assert isinstance(failure(client, stream), lost)
    assert client.ask(stream).text == "Again."


def test_a_failed_response_raises_on_every_wire_but_responses(server, client, wire):
    server.script = [Fault("response_failed")]
    if wire == "responses":
        assert (client.ask().stop, client.last.error.code) == ("failed", "server_error")
    else:
        assert isinstance(failure(client), API_ERRORS)


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
def test_a_truncated_answer_has_content_and_no_stop_reason(server, client, stream):
    server.script = [Fault("truncate")]
    turn = client.ask(stream)
    assert turn.text or client.deltas
    assert turn.stop is None


def test_a_hang_outlasts_the_clients_patience(server, connect):
    server.script = [Fault("hang")]
    error = failure(connect(server.url, timeout=0.1))
    assert isinstance(error, anthropic.APITimeoutError | openai.APITimeoutError | httpx2.TimeoutException)


def test_a_misspelt_fault_is_caught_where_it_is_written():
    with pytest.raises(ValueError, match="rate_limit"):
        Fault("ratelimit")
