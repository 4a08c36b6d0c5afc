"""Makes and executes one replay: a run of its own, with its parent's scripts and none of its results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from wcmatch import glob

from harness.attempts import grade, holding
from harness.errors import InputError
from harness.evaluators.answers import find_answers
from harness.evaluators.checks import Answers
from harness.plans.documents import ANALYSIS_REPORT, PLAN, SETUP_REPORT
from harness.plans.plan import REPORT, Plan
from harness.plans.render import render_plan
from harness.plans.step_files import place_in_outputs
from harness.preflight import Prepared
from harness.runs.directory import RunDirectory, claim_folder
from harness.runs.events import Event, Executed, Execution, PackagesChanged, PlanAccepted, StepFinished
from harness.runs.history import History
from harness.runs.run import GRADED, Run, ending, read_history
from harness.sandbox import nofollow
from harness.sandbox.patterns import is_pattern
from harness.sandbox.sandbox import LOGS
from harness.stop import Stop

_NEVER_COPIED = (REPORT, LOGS, ".session", PLAN.name, SETUP_REPORT.name, ANALYSIS_REPORT.name)


@dataclass(frozen=True)
class Source:
    """A finished run that a replay starts from."""

    directory: RunDirectory
    history: History

    @property
    def execution(self) -> Execution | None:
        executed = self.history.last(Executed)
        return executed.execution if executed else None

    def plan(self) -> Plan:
        """The accepted plan, with the commands that DIAGNOSE changed."""
        accepted = self.history.last(PlanAccepted)
        if accepted is None:
            raise InputError(
                f"{self.directory.path}: it has no accepted plan.md, so there is nothing to replay."
            )
        plan, execution = PLAN.parse(accepted.markdown), self.execution
        if execution is None or execution.round != accepted.round:
            return plan
        ran = {outcome.id: outcome.command for outcome in execution.steps if outcome.command}
        steps = tuple(
            step.model_copy(update={"command": ran.get(step.id, step.command)}) for step in plan.steps
        )
        return plan.model_copy(
            update={"steps": steps, "setup": execution.setup.command if execution.setup else plan.setup}
        )

    def written_by(self, steps: Iterable[str] | None = None) -> list[str]:
        """Paths and patterns within `outputs/`: what the steps declare, and what we saw them write."""
        plan, names = self.plan(), None if steps is None else set(steps)
        declared = (path for step in plan.steps if names is None or step.id in names for path in step.outputs)
        filled = (Template(path).safe_substitute(plan.parameters, AUTOMAT_SANDBOX=".") for path in declared)
        finishes = (end for end in self.history.all(StepFinished) if names is None or end.outcome.id in names)
        seen = [place_in_outputs(path) for end in finishes for path in end.wrote]
        # A declared folder may hold the step's own scripts. Where we watched, we know better.
        is_watched = self.history.start.runs_plan
        places = (place for place in map(place_in_outputs, filled) if place not in (".", "strays"))
        return [*seen, *(p for p in places if not (is_watched and (self.directory.outputs / p).is_dir()))]

    def answers(self, prepared: Prepared, stop: Stop) -> Answers:
        return find_answers(self.directory, self.history, prepared.pack, prepared.options.isolation, stop)


@dataclass(frozen=True)
class Recipe:
    plan: Plan
    # What of the source's outputs is not copied.
    left_out: list[str]
    # Files to write over the copy, by their place in `outputs/`.
    overlay: Mapping[str, bytes] = field(default_factory=dict)


def leaving_out(places: list[str]) -> Callable[[Path], bool]:
    exact, patterns = {*places, *_NEVER_COPIED}, [place for place in places if is_pattern(place)]

    def is_left_out(path: Path) -> bool:
        is_matched = bool(patterns) and glob.globmatch(path, patterns, flags=glob.GLOBSTAR | glob.BRACE)
        return str(path) in exact or path.name == "__pycache__" or is_matched

    return is_left_out


def lay_out(source: Source, recipe: Recipe, root: Path) -> RunDirectory:
    directory = RunDirectory(claim_folder(root, source.history.start.claim_id))
    directory.outputs.mkdir()
    nofollow.copy_tree(source.directory.outputs, directory.outputs, leaving_out(recipe.left_out))
    for name, content in {PLAN.name: render_plan(recipe.plan).encode(), **recipe.overlay}.items():
        with nofollow.open_to_write(directory.outputs / name) as file:
            file.write(content)
    return directory


def execute(
    source: Source, plan: Plan, directory: RunDirectory, prepared: Prepared, stop: Stop
) -> tuple[Source, Run]:
    """Goes on with the replay in `directory` if it has begun. Raises Interrupted after a signal."""
    with holding(directory, stop) as held:
        if not directory.journal.exists():
            given: list[Event] = [PlanAccepted(round=0, markdown=render_plan(plan))]
            # The versions that the source had, which its Setup block may not pin.
            if installed := source.history.last(PackagesChanged):
                given.append(PackagesChanged(packages=installed.packages))
            history = held.begin(prepared, given, parent=str(source.directory.path))
        elif not (end := ending(history := read_history(directory))) or end.status not in GRADED:
            history = held.go_on(prepared, history)
        held.seal(history, prepared.grader)
        run = grade(directory, history, prepared.grader, stop)
    stop.check()
    return Source(directory, history), run
