"""One model behind any provider, with retries and prices."""

import importlib
import time
from collections.abc import Callable
from functools import cached_property

import tenacity

from harness.errors import InfrastructureError
from harness.llm import prices
from harness.llm.budget import Budget
from harness.llm.endpoint import Endpoint
from harness.llm.faults import ProviderFault
from harness.llm.messages import Dialogue, Provider
from harness.runs.events import Replied, Retrying
from harness.runs.journal import Journal
from harness.stop import Stop

_PROVIDERS = {
    "anthropic": ("anthropic_messages", "AnthropicMessages"),
    "responses": ("openai_responses", "OpenAIResponses"),
    "chat": ("openai_chat", "OpenAIChat"),
    "gemini": ("gemini", "Gemini"),
}
# The longest silence of a stream. A model may reason for many minutes before its first word.
_SILENCE_SECONDS = 900
# An address that has never answered is more likely a typing error than an outage.
_FIRST_CONTACT_SECONDS = 20
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60) + tenacity.wait_random(0, 0.25)


class ContextOverflow(InfrastructureError):
    """The history is too long. It is our failure only if compacting does not help."""


class ImagesRefused(InfrastructureError):
    """The model reads text alone."""


class Model:
    def __init__(
        self, endpoint: Endpoint, journal: Journal, budget: Budget, stop: Stop, max_outage: float
    ) -> None:
        self.endpoint = endpoint
        self.journal = journal
        self.budget = budget
        self.sees_images = True
        self._stop = stop
        self.max_outage = max_outage

    @cached_property
    def context_window(self) -> int | None:
        return self.endpoint.context_window or prices.context_window(
            self.endpoint.provider, self.endpoint.model
        )

    @cached_property
    def _provider(self) -> Provider:
        module, name = _PROVIDERS[self.endpoint.wire]
        kind: Callable[[Endpoint], Provider] = getattr(
            importlib.import_module(f"{__package__}.providers.{module}"), name
        )
        return kind(self.endpoint)

    def ask(self, dialogue: Dialogue) -> Replied:
        """Gets the next reply and journals it."""
        self.budget.check()
        outage = _Outage(self)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, ProviderFault) and error.may_pass
            ),
            wait=outage.pause,
            stop=outage.is_too_long,
            before_sleep=outage.announce,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            reply = retrying(self._request, dialogue)
        except ProviderFault as fault:
            kinds = {"overflow": ContextOverflow, "no_images": ImagesRefused}
            error = kinds.get(fault.kind, InfrastructureError)
            raise error(fault.advice(self.endpoint, dialogue.phase)) from fault
        usage = prices.priced(reply.usage, self.endpoint.provider, self.endpoint.model)
        if not usage.tokens:
            self.journal.warn("The server reports no token counts, so cost and token limits do not see it.")
            usage = usage.model_copy(update={"cost_usd": None})
        return self.journal.append(reply.model_copy(update={"usage": usage}))

    def close(self) -> None:
        if "_provider" in vars(self):
            self._provider.close()

    def _request(self, dialogue: Dialogue) -> Replied:
        provider = self._provider
        timeout = max(0.1, min(_SILENCE_SECONDS, self.budget.time_left()))
        try:
            with self._stop.interruptible():
                return provider.complete(dialogue, timeout, self.budget.check_time)
        except ProviderFault:
            # A request that our own deadline cut short is no outage.
            self.budget.check_time()
            raise

    def _sleep(self, seconds: float) -> None:
        with self._stop.interruptible():
            time.sleep(seconds)


class _Outage:
    """The retries of one request."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._began: float | None = None

    def pause(self, state: tenacity.RetryCallState) -> float:
        return max(_fault(state).retry_after or 0, _BACKOFF(state))

    def is_too_long(self, state: tenacity.RetryCallState) -> bool:
        self._began = self._began or time.monotonic()
        patience = self._model.max_outage
        if _fault(state).kind == "unreachable" and not self._model.journal.last(Replied):
            patience = min(patience, _FIRST_CONTACT_SECONDS)
        left = min(patience - (time.monotonic() - self._began), self._model.budget.time_left() - 1)
        return state.upcoming_sleep > left

    def announce(self, state: tenacity.RetryCallState) -> None:
        self._model.journal.append(Retrying(cause=_fault(state).detail, wait_seconds=state.upcoming_sleep))


def _fault(state: tenacity.RetryCallState) -> ProviderFault:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, ProviderFault)
    return error
