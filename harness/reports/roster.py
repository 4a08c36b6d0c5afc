"""Finds the runs in suites and folders, and sorts them into claims and conditions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.claims.catalog import tags_of
from harness.errors import InputError
from harness.options import Options
from harness.reports.dossier import Disclosure, Dossier, open_dossier
from harness.runs.directory import RunDirectory
from harness.runs.run import GRADED, find_runs, is_replay
from harness.suites.planning import CIRCUMSTANCES
from harness.suites.suite import Claim, Slot, Standing, State, definition_file, open_suite
from harness.suites.summary import Trial

# They make no other condition: where the server was, where the run paused, and which judge was wished for.
_INCIDENTAL = CIRCUMSTANCES | {"models", "base_url", "stop_after", "no_judge"}
_INCIDENTAL |= {"judge_provider", "judge_model", "judge_base_url"}


@dataclass(frozen=True)
class _Found:
    """A run, a suite's place for one, or both."""

    path: Path | None
    slot: Slot | None = None
    options: Options | None = None


@dataclass(frozen=True)
class Entry:
    # Both None for a suite's run that has not begun.
    path: Path | None
    dossier: Dossier | None
    # None for what does not count: a replay beside other runs, and a second copy, as `--archive` leaves.
    trial: Trial | None


class Roster:
    """Opens one run at a time as it is walked, for a thousand journals would not fit in memory."""

    def __init__(self, folders: Sequence[Path], disclosure: Disclosure) -> None:
        self._found, self._disclosure, self._conditions = _find_all(folders), disclosure, _Conditions()
        self.paths = [found.path for found in self._found if found.path]
        # These two fill as it is walked.
        self.conditions = self._conditions.options
        self.unreadable: list[str] = []

    def __iter__(self) -> Iterator[Entry]:
        seen, only_replays = set(), all(is_replay(RunDirectory(path)) for path in self.paths)
        for found in sorted(self._found, key=lambda found: found.slot is None):
            dossier, counts = None, found.slot is not None
            try:
                dossier = open_dossier(found.path, self._disclosure) if found.path else None
            except InputError as error:
                self.unreadable.append(str(error))
            if dossier:
                start = dossier.history.start
                is_new = (start.directory, start.time) not in seen
                seen.add((start.directory, start.time))
                counts |= is_new and (not start.parent or only_replays)
            yield Entry(found.path, dossier, self._conditions.trial(found, dossier) if counts else None)


def _find_all(folders: Sequence[Path]) -> list[_Found]:
    """Replays too. A folder may hold suites beside its runs."""
    found: dict[object, _Found] = {}
    for folder in folders:
        inside = list(_in_folder(folder.resolve()))
        if not inside:
            raise InputError(f"{folder}: there is no run there. Give a run, a suite, or a folder of runs.")
        for item in inside:
            if item.slot or item.path not in found:
                found[item.path or item.slot] = item
    return list(found.values())


def _in_folder(folder: Path) -> Iterator[_Found]:
    if not definition_file(folder).is_file():
        runs = find_runs(folder, must_exist=False)
        yield from map(_Found, runs)
        suites = [] if runs == [folder] else sorted(folder.glob(f"*/{definition_file(folder).name}"))
        yield from (found for file in suites for found in _in_folder(file.parent))
        return
    suite = open_suite(folder)
    for slot in suite.slots():
        own = run if (run := slot.run()) and run.is_dir() else None
        yield _Found(own, slot, suite.definition.conditions[slot.condition])
        yield from (_Found(path) for path in find_runs(slot.folder, must_exist=False) if path != own)


class _Conditions:
    """Names each set of options. Runs outside a suite are of one condition if their settings agree."""

    def __init__(self) -> None:
        self.options: dict[str, Options] = {}
        self._alike: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        # By label, the judge of its runs that have a verdict.
        self._judges: dict[str, str] = {}

    def trial(self, found: _Found, dossier: Dossier | None) -> Trial:
        if slot := found.slot:
            assert found.options
            return Trial(self._label(slot.condition, found.options, None), slot.claim, slot.standing())
        assert dossier
        results, pack = dossier.results, dossier.pack
        # What the run really had, and not what `auto` or a default stood for.
        had = {name: getattr(results, name) for name in ("agent", "model", "isolation", "verify")}
        wished = f"{results.agent} {results.model or ''}".strip() + "".join(f" + {s}" for s in results.skills)
        judge = None if results.success is None else results.judge or "none"
        label = self._label(wished, dossier.history.start.options.model_copy(update=had), judge)
        claim = Claim(id=results.claim_id, path=Path(), tags=tags_of(pack) if pack else ())
        return Trial(label, claim, Standing(_state(dossier), results))

    def _label(self, wished: str, options: Options, judge: str | None) -> str:
        settings = {name: value for name, value in options if name not in _INCIDENTAL}
        alike = self._alike[wished, repr(settings)]
        label = next((name for name in alike if judge in (None, self._judges.get(name, judge))), None)
        if label is None:
            label = wished
            if first := self.options.get(wished):
                flags = [
                    f"{n.replace('_', '-')} {v}"[:40] for n, v in settings.items() if getattr(first, n) != v
                ]
                label += f" ({', '.join(flags[:3]) if flags else f'judge {judge}'})"
            if label in self.options:
                label += f" {len(self.options) + 1}"
            self.options[label] = options
            alike.append(label)
        if judge:
            self._judges[label] = judge
        return label


def _state(dossier: Dossier) -> State:
    results = dossier.results
    if dossier.damage or results.status == "infrastructure_error" or results.awaits_judge:
        return "error"
    return "done" if results.status in GRADED else "running" if results.status == "running" else "waiting"
