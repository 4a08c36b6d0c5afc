"""A server whose replies someone outside writes, through `/relay/next` and `/relay/reply`."""

import json
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from . import transcript
from .answers import Answer
from .connection import Connection, Incoming
from .recording import Recording, parse_reply
from .script import Reply, Request
from .server import ModelServer

NOTHING_WAITS = 408


@dataclass(frozen=True)
class _Waiting:
    request: Request
    text: str
    reply: Future[Reply] = field(default_factory=Future)


class Relay(ModelServer):
    """Requests that arrive side by side queue up, and are shown and answered oldest first."""

    def __init__(self, image_folder: Path, port: int = 0, recording: Recording | None = None):
        super().__init__(self._hold, key=None, port=port, keep=False)
        self._image_folder = image_folder
        self._recording = recording
        self._changed = threading.Condition()
        self._queue: list[_Waiting] = []
        self._shown: _Waiting | None = None
        self._conversations: dict[tuple[object, ...], int] = {}

    def answer(self, incoming: Incoming, connection: Connection) -> Answer:
        target = urlsplit(incoming.target)
        if target.path == "/relay/next":
            return self._show(float(parse_qs(target.query).get("wait", ["0"])[0]), connection)
        if target.path == "/relay/reply":
            return self._deliver(incoming.body)
        return super().answer(incoming, connection)

    def _hold(self, request: Request) -> Future[Reply]:
        opening = (request.phase, request.system, *(message.text for message in request.messages[:1]))
        with self._changed:
            # A resumed run may bring a long history that this relay has never shown.
            whole = request.turn == 0 or opening not in self._conversations
            number = self._conversations.setdefault(opening, len(self._conversations) + 1)
            waiting = _Waiting(request, transcript.render(request, number, whole, self._image_folder))
            self._queue.append(waiting)
            self._changed.notify_all()
        return waiting.reply

    def _oldest(self) -> _Waiting | None:
        self._queue = [waiting for waiting in self._queue if not waiting.reply.done()]
        return self._queue[0] if self._queue else None

    def _show(self, seconds: float, connection: Connection) -> Answer:
        with self._changed:
            if waiting := self._changed.wait_for(self._oldest, seconds):
                connection.check_presence()  # a `next` that was interrupted has shown nothing
                self._shown = waiting
                return _plain(waiting.text)
        refusal = f" The last one that was refused: {self.refused[-1]}" if self.refused else ""
        return _plain(
            f"No request came within {seconds:g} s. Steps may be running, or the run is over.{refusal}\n",
            NOTHING_WAITS,
        )

    def _deliver(self, body: bytes) -> Answer:
        try:
            reply = parse_reply(json.loads(body))
        except ValueError as problem:
            return _plain(f"Nothing was sent, for the reply could not be read: {problem}\n", 400)
        with self._changed:
            waiting = self._addressee()
            if waiting is None or not waiting.reply.set_running_or_notify_cancel():
                return _plain(
                    "Nothing was sent, for no request that you have seen is waiting. Run `next`.\n", 409
                )
            if self._recording:
                self._recording.add(waiting.request.phase, reply)
            waiting.reply.set_result(reply)
            self._shown = None
        return _plain("")

    def _addressee(self) -> _Waiting | None:
        """The request that was shown last, or its repetition by a client that timed out."""
        if self._shown is None:
            return None
        body = self._shown.request.body
        return next(
            (held for held in self._queue if held.request.body == body and not held.reply.done()), None
        )


def _plain(text: str, status: int = 200) -> Answer:
    return Answer(text.encode(errors="replace").decode(), status, "text/plain; charset=utf-8")
