"""What OpenAI's two wire formats share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai

from harness.llm.endpoint import Endpoint
from harness.llm.faults import translated
from harness.llm.messages import PHASE_HEADER


class OpenAIClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self.model = endpoint.model
        self._client = openai.OpenAI(api_key=endpoint.key, base_url=endpoint.url, max_retries=0)

    @contextmanager
    def stream(self, route: str, body: bytes, phase: str, timeout: float) -> Iterator[Iterator[Any]]:
        # `post`, because `create` walks the whole history at every call.
        with (
            translated(openai.APIError),
            self._client.post(
                route,
                content=body,
                cast_to=object,
                stream=True,
                stream_cls=openai.Stream[object],
                options={"headers": {PHASE_HEADER: phase}, "timeout": timeout},
            ) as events,
        ):
            yield iter(events)

    def close(self) -> None:
        self._client.close()
