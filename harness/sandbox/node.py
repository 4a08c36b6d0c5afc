"""A step's Slurm job: `python -m harness.sandbox.node FOLDER` runs one command, isolated as here."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

from harness.errors import AutomatError, Interrupted
from harness.files import Record, read_record, write_record
from harness.sandbox.boundary import Boundary, Grant
from harness.sandbox.environments import Environment
from harness.sandbox.folders import Folders
from harness.sandbox.isolation import choose_backend
from harness.sandbox.output import logged_capture
from harness.sandbox.shell import Shell
from harness.stop import Stop, stop_on_signals

ORDER, RESULT = "order.json", "result.json"


class Order(Record):
    """All that a node needs. It lies where no command can read or change it."""

    workdir: Path
    outputs: Path
    grants: tuple[Grant, ...]
    links: dict[Path, str]
    isolation: str
    offline: bool
    devices: tuple[str, ...]
    environment: Environment
    passed: dict[str, str]
    grace: float
    command: str
    variables: dict[str, str]
    timeout: float
    log: str


class Result(Record):
    exit_code: int | None = None
    output: str = ""
    seconds: float = 0
    log: str | None = None
    # Why the node could not run the command. That is no failure of the step's.
    fault: str | None = None


def _run(order: Order, stop: Stop) -> Result:
    backend = choose_backend(order.isolation, offline=order.offline, must_confine=True)
    boundary = Boundary(order.workdir, order.grants)
    boundary.links |= order.links
    prefix = backend.prefix(boundary, offline=order.offline, devices=order.devices)
    # Slurm names the job's GPUs in these.
    gpus = {name: value for name, value in os.environ.items() if name.endswith("_VISIBLE_DEVICES")}
    shell = Shell(
        prefix,
        Folders(order.workdir),
        order.environment,
        boundary,
        order.passed | gpus,
        confined=backend.confines,
    )
    variables, started = backend.variables(offline=order.offline) | order.variables, time.monotonic()
    with (
        closing(logged_capture(order.outputs, order.log, always=True)) as capture,
        shell.start(order.command, variables, capture.write) as tree,
    ):
        exit_code = tree.wait(order.timeout, stop, order.grace)
    return Result(
        exit_code=exit_code, output=capture.text(), seconds=time.monotonic() - started, log=capture.log
    )


def main(folder: Path) -> None:
    with stop_on_signals() as stop:
        try:
            result = _run(read_record(folder / ORDER, Order, fix=""), stop)
        except Interrupted as interrupted:
            sys.exit(128 + interrupted.signal_number)
        except (AutomatError, OSError) as error:
            result = Result(fault=f"On the node {os.uname().nodename}: {error}")
        write_record(folder / RESULT, result)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
