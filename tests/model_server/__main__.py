"""Play the model yourself: `relay` serves, `next` shows the waiting request, and `reply` answers it.

Exit status: 0, done; 1, `next` saw no request in time; 2, bad input or no relay on that port.
"""

import argparse
import signal
import sys
import tempfile
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

from .recording import AUTHORS, Recording
from .relay import NOTHING_WAITS, Relay

_WAIT_SECONDS = 100  # under the two minutes that a model's shell tool commonly allows a command


def serve(options: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    recording = Recording(options.record, options.written_by) if options.record else None
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="relay-images-") as folder,
        Relay(Path(folder), options.port, recording) as relay,
    ):
        print(f"Relay on {relay.url}", flush=True)
        signal.pause()
    return 0


def show_next(options: argparse.Namespace) -> int:
    status, text = _ask(options.port, "GET", f"/relay/next?wait={options.wait:f}")
    print(text, end="")
    return {200: 0, NOTHING_WAITS: 1}.get(status, 2)


def send_reply(options: argparse.Namespace) -> int:
    status, text = _ask(options.port, "POST", "/relay/reply", sys.stdin.buffer.read())
    if status != 200:
        print(text, end="", file=sys.stderr)
        return 2
    # From here on nothing is a failure, lest the same reply be sent twice.
    print("The reply was sent.\n", flush=True)
    try:
        show_next(options)
    except ConnectionError:
        print("The relay has closed.")
    return 0


def _ask(port: int, method: str, target: str, body: bytes | None = None) -> tuple[int, str]:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, target, body)
        response = connection.getresponse()
        return response.status, response.read().decode()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.model_server", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, run, summary in (
        ("relay", serve, "serve any key, and hold each request until it is answered"),
        ("next", show_next, "print the waiting request"),
        ("reply", send_reply, 'send {"text": ..., "calls": [{"name": ..., "arguments": {...}}]} from stdin'),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        command.add_argument("--port", type=int, required=True)
        if run is serve:
            command.add_argument(
                "--record", type=Path, metavar="FILE.jsonl", help="a new file for the replies"
            )
            command.add_argument("--written-by", choices=AUTHORS, default="model", help="default: model")
        else:
            command.add_argument("--wait", type=float, default=_WAIT_SECONDS, metavar="SECONDS")
    return parser


def main() -> int:
    options = _parser().parse_args()
    try:
        return options.run(options)
    except ConnectionError:
        print(f"No relay answers on port {options.port}.", file=sys.stderr)
    except OSError as problem:
        print(problem, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
