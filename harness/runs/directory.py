"""The one place that knows a run directory's file names."""

import secrets
from datetime import datetime, timedelta
from pathlib import Path

from harness.files import Record, write_atomically, write_record

_RESERVE_BYTES = 256 * 1024
# For each accepted document: the stem of its markdown, and that of its parsed fields.
_DOCUMENTS = {
    "plan": ("plan", "plan"),
    "setup": ("setup_report", "setup_result"),
    "analyze": ("analysis_report", "analysis_result"),
}


def claim_folder(root: Path, claim_id: str) -> Path:
    """Makes `<root>/<claim_id>_<YYYYMMDD_HHMMSS>`. If that second is taken, it takes the next free one."""
    root.mkdir(parents=True, exist_ok=True)
    moment = datetime.now()
    while True:
        path = root.resolve() / f"{claim_id}_{moment:%Y%m%d_%H%M%S}"
        try:
            path.mkdir()
        except FileExistsError:
            moment += timedelta(seconds=1)
        else:
            return path


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.outputs = path / "outputs"
        self.journal = path / "events.jsonl"
        self.trace = path / "trace.log"
        self.environment = path / "environment.json"
        self.recovery_summary = path / "recovery_summary.json"
        self.results = path / "results.json"
        self.evaluation = path / "repro_evaluation_results.json"
        self.judge_prompt = path / "repro_eval_prompt.txt"
        self.evaluations = path / "evaluations"

    def save_document(self, phase: str, markdown: str, fields: Record, snapshot: int | None = None) -> None:
        """Writes a phase's markdown and its parsed fields; with `snapshot`, as that round's copy."""
        markdown_stem, fields_stem = _DOCUMENTS[phase]
        write_atomically(self.path / f"{markdown_stem}{_round(snapshot)}.md", markdown)
        write_record(self.path / f"{fields_stem}{_round(snapshot)}.json", fields)

    def execution(self, snapshot: int | None = None) -> Path:
        return self.path / f"execution_results{_round(snapshot)}.json"

    def diagnosis(self, round_: int, step: str, attempt: int) -> Path:
        return self.path / f"diagnosis_round{round_}_{step}_attempt{attempt}.json"

    def phase_error(self, phase: str, kind: str | None = None) -> Path:
        return self.path / f"phase_error_{phase}{f'_{kind}' if kind else ''}.json"

    def hold_reserve(self) -> None:
        """Sets space aside, so that a run which fills the disk can still record that it did."""
        # Random bytes, because a file system that compresses would store zeros for free.
        (self.path / ".reserve").write_bytes(secrets.token_bytes(_RESERVE_BYTES))

    def release_reserve(self) -> None:
        (self.path / ".reserve").unlink(missing_ok=True)

    def remove_drafts(self) -> None:
        """Removes what a killed process left of its atomic writes."""
        for draft in self.path.glob(".*.tmp"):
            draft.unlink(missing_ok=True)


def _round(number: int | None) -> str:
    return "" if number is None else f"_round{number}"
