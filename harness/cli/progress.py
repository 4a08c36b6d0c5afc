"""A run's live phase, step, time and cost on stderr: a status line on a terminal, plain lines when piped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from harness.prompts import one_line
from harness.runs import events as e
from harness.runs.journal import Listener
from harness.runs.trace import headline, printable

# In a log, a long conversation shows this often that it is alive.
_QUIET_SECONDS = 30


def describe_usage(usage: e.Usage) -> str:
    return f"{usage.tokens:,} tokens" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"


class Progress:
    def __init__(self, write: Callable[[str], None], *, is_live: bool) -> None:
        self._write = write
        self._is_live = is_live
        self._began = self._last_line = time.monotonic()
        self._usage = e.Usage()
        self._phase = "starting"
        self._turns = 0
        self._doing: list[str] = []

    def __call__(self, event: e.Event) -> None:
        self._follow(event)
        line = "" if isinstance(event, e.Executed | e.RunEnded) else headline(event)
        if isinstance(event, e.RunStarted):
            line += f", in {event.directory}"
        is_due = not self._is_live and time.monotonic() - self._last_line > _QUIET_SECONDS
        if line or (is_due and isinstance(event, e.Replied) and (line := self._activity())):
            self._last_line = time.monotonic()
            with suppress(OSError):  # a closed terminal or pipe must not end a paid run
                self._write(f"[{self._meter()}] {one_line(printable(line))}")

    def status(self) -> str:
        return f"[{self._meter()}] {self._activity()}"

    def _follow(self, event: e.Event) -> None:
        match event:
            case e.RunStarted():
                self._phase, self._doing = "starting", []
            case e.RunResumed():
                self._began, self._usage = time.monotonic() - event.seconds_used, event.usage
            case e.PhaseStarted():
                self._phase, self._turns, self._doing = event.phase.upper(), 0, []
            case e.Diagnosed():
                self._phase, self._turns, self._doing = "EXECUTE", 0, []
            case e.Replied():
                self._usage += event.usage
                self._turns += 1
                self._doing = [call.name[:30] for call in event.calls]
            case e.Metered():
                self._usage += event.usage
            case e.StepStarted():
                self._doing.append(event.step)
            case e.ToolAnswered():
                self._doing = self._doing[1:]
            case e.StepFinished():
                self._doing = [name for name in self._doing if name != event.outcome.id]

    def _meter(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02} {describe_usage(self._usage)}"

    def _activity(self) -> str:
        turn = f", turn {self._turns}" if self._turns else ""
        return one_line(
            printable(self._phase + turn + (f": {', '.join(self._doing)}" if self._doing else ""))
        )


@contextmanager
def showing_progress() -> Iterator[Listener]:
    if not sys.stderr.isatty():
        yield Progress(lambda line: print(line, file=sys.stderr, flush=True), is_live=False)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    progress = Progress(lambda line: console.print(Text(line), soft_wrap=True), is_live=True)
    live = Live(
        console=console,
        get_renderable=lambda: Text(progress.status(), "bold", no_wrap=True, overflow="ellipsis"),
        transient=True,
        refresh_per_second=2,
    )
    try:
        live.start()
        yield progress
    finally:
        with suppress(OSError):
            live.stop()
