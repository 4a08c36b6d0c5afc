"""One run: resolve → sandbox → agent → evaluate → clean up."""

import signal
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from harness.agent import Agent, Assignment
from harness.claims.checks import Conclusion
from harness.claims.pack import load_pack
from harness.errors import AgentFailure, AutomatError, InputError, Interrupted, LimitReached, Paused
from harness.evaluators.evaluation import Grader, evaluate
from harness.files import write_record
from harness.llm.budget import Budget, Limits
from harness.llm.model import Model
from harness.options import resolve_options
from harness.preflight import Prepared, prepare, prepare_grader
from harness.resuming import (
    is_over,
    is_settled,
    operators_edit,
    options_to_regrade,
    options_to_resume,
    pack_of,
    record_edit,
)
from harness.runs.directory import RunDirectory, claim_folder
from harness.runs.events import PhaseStarted, RunEnded, RunResumed, RunStarted, Status
from harness.runs.history import History
from harness.runs.journal import Journal, Listener
from harness.runs.lease import Lease, LeaseLost
from harness.runs.run import GRADED, Run, ending, read_history, summarize
from harness.sandbox.archive import ARCHIVE_ROOT, archive
from harness.sandbox.disk import is_full
from harness.sandbox.inventory import take_inventory
from harness.sandbox.sandbox import open_sandbox
from harness.stop import Stop, stop_on_signals

_OWNERS: dict[type[BaseException], Status] = {
    Paused: "paused",
    AgentFailure: "failed",
    LimitReached: "stopped",
    Interrupted: "interrupted",
}


@dataclass(frozen=True)
class Caller:
    """What the caller brings besides flags."""

    listener: Listener | None = None
    agent: Agent | None = None


@dataclass(frozen=True)
class Outcome:
    run: Run
    signal_number: int | None = None
    archive: Path | None = None


def start(claim_path: Path, flags: Mapping[str, object], caller: Caller) -> Outcome:
    prepared = prepare(load_pack(claim_path), resolve_options(flags), caller.agent, caller.listener)
    options, pack = prepared.options, prepared.pack
    if options.archive:
        claim_folder(ARCHIVE_ROOT, pack.claim_id).rmdir()
    directory = RunDirectory(claim_folder(options.artifacts_root, pack.claim_id))
    with _holding(directory) as (lease, stop), _journal(directory, prepared, lease, caller) as journal:
        journal.append(
            RunStarted(
                claim_id=pack.claim_id,
                claim=pack.claim,
                pack=str(pack.root),
                directory=str(directory.path),
                agent=prepared.agent.name,
                model=prepared.endpoint and prepared.endpoint.model,
                isolation=prepared.sandbox.backend.name,
                runs_plan=prepared.kind.runs_plan,
                options=prepared.recorded_options,
            )
        )
        _attempt(prepared, directory, journal, stop)
        return _close(prepared, directory, journal, stop)


def resume(
    path: Path, flags: Mapping[str, object], caller: Caller, claim_path: Path | None = None
) -> Outcome:
    directory = RunDirectory(path.resolve())
    directory.require_journal()
    with _holding(directory) as (lease, stop):
        history = read_history(directory)
        options = options_to_resume(history, flags, caller.agent)
        run = summarize(directory, history, alive=False)
        if is_settled(run, history, options):
            write_record(directory.results, run.results)
            return Outcome(run)
        prepared = prepare(pack_of(history, claim_path), options, caller.agent, caller.listener)
        edit = operators_edit(directory, history)
        seconds_used = history.seconds_used(until=lease.last_heartbeat)
        with _journal(directory, prepared, lease, caller) as journal:
            if not is_over(history, options):
                isolation, pack = prepared.sandbox.backend.name, str(prepared.pack.root)
                journal.append(
                    RunResumed(
                        pack=pack,
                        isolation=isolation,
                        options=prepared.recorded_options,
                        seconds_used=seconds_used,
                        usage=journal.usage,
                    )
                )
                record_edit(edit, directory, journal)
                _attempt(prepared, directory, journal, stop)
            return _close(prepared, directory, journal, stop)


def regrade(
    path: Path, flags: Mapping[str, object], caller: Caller, claim_path: Path | None = None
) -> Outcome:
    directory = RunDirectory(path.resolve())
    directory.require_journal()
    with _holding(directory) as (_, stop):
        history = read_history(directory)
        end = ending(history)
        if end is None or end.status not in GRADED:
            raise InputError(
                f"{path}: the run is not finished, so it has no grade. Run `automat resume` on it."
            )
        pack = pack_of(history, claim_path)
        grader = prepare_grader(
            pack, options_to_regrade(history, flags), history.start.agent, caller.listener
        )
        return Outcome(_grade(directory, history, grader, stop), stop.signal_number)


@contextmanager
def _holding(directory: RunDirectory) -> Iterator[tuple[Lease, Stop]]:
    with (
        stop_on_signals() as stop,
        Lease(directory.path, on_loss=lambda: stop.request(signal.SIGKILL)) as lease,
    ):
        directory.remove_drafts()
        yield lease, stop


@contextmanager
def _journal(directory: RunDirectory, prepared: Prepared, lease: Lease, caller: Caller) -> Iterator[Journal]:
    journal = Journal(
        directory.journal, directory.trace, secrets=prepared.sandbox.secrets, listener=caller.listener
    )
    journal.guard = lease.check
    with closing(journal):
        yield journal


def _attempt(prepared: Prepared, directory: RunDirectory, journal: Journal, stop: Stop) -> None:
    """Lets the agent work, and journals how that ended and who owns it."""
    try:
        directory.hold_reserve()
        directory.clear_phase_errors()
        write_record(directory.results, summarize(directory, journal, alive=True).results)
        _run_agent(prepared, directory, journal, stop)
    except LeaseLost:
        raise
    except (Exception, Interrupted) as error:
        journal.guard()
        directory.release_reserve()
        owned = (status for kind, status in _OWNERS.items() if isinstance(error, kind))
        end = journal.append(RunEnded(status=next(owned, "infrastructure_error"), reason=_reason(error)))
        if end.status in ("failed", "infrastructure_error") and (phase := journal.last(PhaseStarted)):
            details = [] if isinstance(error, AutomatError) else traceback.format_tb(error.__traceback__)
            directory.save_phase_error(phase.phase, end.reason or "", details=details)
    else:
        directory.release_reserve()
        journal.append(RunEnded(status="completed"))


def _run_agent(prepared: Prepared, directory: RunDirectory, journal: Journal, stop: Stop) -> None:
    options, spec = prepared.options, prepared.sandbox
    if not spec.backend.confines:
        journal.warn("Commands ran with no isolation, so they could reach the answer key and our records.")
    budget = Budget(
        Limits(options.max_time, options.max_cost, options.max_tokens), journal, journal.seconds_used()
    )
    with ExitStack() as stack:
        stack.callback(lambda: write_record(directory.environment, take_inventory(spec, journal)))
        write_record(directory.environment, take_inventory(spec, journal))
        sandbox = stack.enter_context(open_sandbox(spec, directory.outputs, journal, stop))
        stack.enter_context(closing(prepared.pdf))
        model = None
        if prepared.endpoint:
            model = stack.enter_context(
                closing(Model(prepared.endpoint, journal, budget, stop, options.max_outage))
            )
        assignment = Assignment(
            prepared.pack, options, directory, journal, sandbox, budget, stop, prepared.pdf, model
        )
        if conclusion := prepared.agent.attempt(assignment):
            if conclusion not in get_args(Conclusion):
                raise AgentFailure(f"The agent's conclusion is not one of {', '.join(get_args(Conclusion))}.")
            assignment.conclude(conclusion)


def _reason(error: BaseException) -> str:
    if is_full(error):
        return "The disk is full. Make room for the run's directory and under TMPDIR."
    if isinstance(error, (AutomatError, Paused, Interrupted, OSError)):
        return str(error)
    return f"An error in AutoMat or in the agent's own code: {error!r}"


def _close(prepared: Prepared, directory: RunDirectory, journal: Journal, stop: Stop) -> Outcome:
    grader, end = prepared.grader, ending(journal)
    if end and end.status == "stopped" and grader.endpoint:
        grader = replace(
            grader, endpoint=None, no_judge="A limit was reached, so no judge was paid. --evaluate asks one."
        )
    run = _grade(directory, journal, grader, stop)
    is_archived = prepared.options.archive and run.results.status not in ("paused", "interrupted")
    copy = archive(directory, prepared.pack.claim_id, prepared.sandbox.view) if is_archived else None
    return Outcome(run, stop.signal_number if run.results.status == "interrupted" else None, copy)


def _grade(directory: RunDirectory, history: History, grader: Grader, stop: Stop) -> Run:
    end = ending(history)
    if end and end.status in GRADED:
        with suppress(Interrupted):
            evaluate(directory, history, end, grader, stop)
    run = summarize(directory, history, alive=False)
    write_record(directory.results, run.results)
    return run
