"""`automat suite`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from harness.cli import flags
from harness.cli.run import run as run_one

app = typer.Typer(help="Run many claims under several conditions, here or on Slurm.", no_args_is_help=True)
Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The suite's folder.")]
_NOT_FOR_SUITES = ("claim_path", "stop_after", "evaluate", "artifact_dir", "artifacts_root", "json")


def _with_run_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command that takes `**_` the flags of a single run, so the two lists cannot drift apart."""
    own = {name: p for name, p in inspect.signature(command).parameters.items() if name != "_"}
    more = {
        n: p for n, p in inspect.signature(run_one).parameters.items() if n not in (*own, *_NOT_FOR_SUITES)
    }
    command.__signature__ = inspect.Signature([*own.values(), *more.values()])  # type: ignore[attr-defined]
    command.__annotations__ = {name: p.annotation for name, p in (own | more).items()}
    return command


@app.command()
@_with_run_flags
def run(
    context: typer.Context,
    sources: Annotated[
        list[Path], typer.Argument(metavar="PACK...", help="Packs, folders of packs, or a suite.yaml.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The suite's folder.")] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs of each claim. Default 1.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs at once. Default 1; on Slurm, all.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", min=1e-6, max=1e9, help="For all runs and judges.")
    ] = None,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Submit the runs as job arrays, and return.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check everything, and say what would run.")
    ] = False,
    **_: Any,
) -> None:
    """Run a suite. The same command again resumes what is unfinished and retries our own errors."""
    from harness.cli.suite_runs import run_suite
    from harness.suites.request import read_request

    options = {name: value for name, value in flags.given_options(context).items() if name != "slurm"}
    request = read_request(sources, options, repeats, budget, out)
    raise typer.Exit(run_suite(request, jobs, on_slurm=slurm, dry_run=dry_run))


@app.command()
def status(directory: Directory) -> None:
    """Count its runs by state, and name those that need attention."""
    from harness.cli.suite_runs import describe, troubles
    from harness.suites.progress import standings
    from harness.suites.suite import open_suite

    suite = open_suite(directory)
    found = standings(suite)
    print("\n".join([describe(suite, found), *troubles(found)]))


@app.command()
def cancel(directory: Directory) -> None:
    """Stop its jobs and processes. `suite run` goes on with them later."""
    from harness.suites import progress
    from harness.suites.suite import open_suite

    print(f"Asked {progress.cancel(open_suite(directory))} run(s) to stop.")


@app.command()
def summary(
    directory: Directory,
    floor: flags.Floor = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV, one line a condition.")] = False,
    json: flags.Json = False,
) -> None:
    """Success, score and cost for each condition, with 95% intervals, and the conditions in pairs."""
    from harness.cli.suite_summary import as_csv, as_text
    from harness.suites.suite import open_suite
    from harness.suites.summary import summarize_suite

    found = summarize_suite(open_suite(directory), floor)
    print(found.model_dump_json(indent=2) if json else as_csv(found).rstrip() if csv else as_text(found))


@app.command(hidden=True)
def work(
    directory: Path, slot: Annotated[str | None, typer.Argument()] = None, batch: str | None = None
) -> None:
    """One run of a suite, as `suite run` starts it."""
    import signal

    from harness.cli.progress import showing_progress
    from harness.cli.verdict import finish
    from harness.suites import cluster
    from harness.suites.suite import open_suite
    from harness.suites.worker import fill

    suite = open_suite(directory)
    with showing_progress() as listener:
        outcome = fill(
            suite, cluster.slot_of_this_job(suite, batch) if batch else suite.slot(slot or ""), listener
        )
    status = finish(outcome, as_json=False) if outcome else 0
    # Slurm requeues a job that it pre-empts, but not one whose time is up.
    if batch and outcome and outcome.signal_number == signal.SIGUSR1:
        cluster.requeue_this_job()
    raise typer.Exit(status)
