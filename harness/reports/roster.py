"""Finds the runs in suites and folders, and sorts them into claims and conditions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.claims.catalog import tags_of
from harness.errors import InputError
from harness.options import Options
from harness.reports.dossier import Dossier
from harness.runs.run import GRADED, find_runs
from harness.suites.planning import CIRCUMSTANCES
from harness.suites.suite import Claim, Slot, Standing, State, definition_file, open_suite
from harness.suites.summary import Trial

# They make no other condition: where the pack or the server was, or where the run paused.
_INCIDENTAL = CIRCUMSTANCES | {"models", "base_url", "judge_base_url", "stop_after"}


@dataclass(frozen=True)
class Found:
    """A run, a suite's place for one, or both."""

    path: Path | None
    slot: Slot | None = None
    options: Options | None = None


def find_all(folders: Sequence[Path]) -> list[Found]:
    """Replays too. A folder may hold suites beside its runs."""
    found: dict[object, Found] = {}
    for folder in folders:
        inside = list(_in_folder(folder.resolve()))
        if not inside:
            raise InputError(f"{folder}: there is no run there. Give a run, a suite, or a folder of runs.")
        for item in inside:
            if item.slot or item.path not in found:
                found[item.path or item.slot] = item
    return list(found.values())


def _in_folder(folder: Path) -> Iterator[Found]:
    if not definition_file(folder).is_file():
        runs = find_runs(folder, must_exist=False)
        yield from map(Found, runs)
        suites = [] if runs == [folder] else sorted(folder.glob(f"*/{definition_file(folder).name}"))
        yield from (found for file in suites for found in _in_folder(file.parent))
        return
    suite = open_suite(folder)
    for slot in suite.slots():
        own = run if (run := slot.run()) and run.is_dir() else None
        yield Found(own, slot, suite.definition.conditions[slot.condition])
        yield from (Found(path) for path in find_runs(slot.folder, must_exist=False) if path != own)


@dataclass
class Conditions:
    """Names each set of options. Runs outside a suite are of one condition if their settings agree."""

    options: dict[str, Options] = field(default_factory=dict)
    _labels: dict[tuple[str, str], str] = field(default_factory=dict)
    _uses: Counter[str] = field(default_factory=Counter)

    def trial(self, found: Found, dossier: Dossier | None) -> Trial:
        if found.slot and found.options:
            return Trial(
                self._label(found.slot.condition, found.options), found.slot.claim, found.slot.standing()
            )
        assert dossier
        results, pack = dossier.results, dossier.pack
        # What the run really had, which `auto` and a grading that came later may have changed.
        settled = {
            "agent": results.agent,
            "model": results.model,
            "isolation": results.isolation,
            "verify": results.verify,
        }
        options = dossier.history.start.options.model_copy(update=settled)
        skills = "".join(f" + {name}" for name in results.skills)
        claim = Claim(id=results.claim_id, path=Path(), tags=tags_of(pack) if pack else ())
        label = self._label(f"{results.agent} {results.model or ''}".strip() + skills, options)
        return Trial(label, claim, Standing(_state(dossier), results))

    def _label(self, wished: str, options: Options) -> str:
        settings = dict(options)
        key = (wished, repr([value for name, value in settings.items() if name not in _INCIDENTAL]))
        if key not in self._labels:
            self._uses[wished] += 1
            label = wished
            if first := self.options.get(wished):
                other = [n for n, value in first if n not in _INCIDENTAL and settings[n] != value]
                label += f" ({', '.join(f'{name} {settings[name]}'[:40] for name in other[:3])})"
            self._labels[key] = label if label not in self.options else f"{label} {self._uses[wished]}"
            self.options[self._labels[key]] = options
        return self._labels[key]


def _state(dossier: Dossier) -> State:
    results = dossier.results
    if dossier.damage or results.status == "infrastructure_error" or results.awaits_judge:
        return "error"
    return "done" if results.status in GRADED else "running" if results.status == "running" else "waiting"
