"""`export.json`: where an exported run came from, and how it differs from the original."""

from typing import Literal

from pydantic import Field

from harness.files import Frozen, Record, read_record
from harness.runs.directory import RunDirectory
from harness.runs.manifest import Entry


class Omission(Frozen):
    why: Literal["licensed", "excluded", "secret", "answers", "private", "unreadable"]
    # None for a file that gives the answers away: a short one could be guessed from its digest.
    was: Entry | None = None


class Export(Record):
    time: float
    run: str
    with_answers: bool
    # The original's files as they were, its grading too, by which a stale export is told.
    original: dict[str, str]
    # The exported grading, which lies outside the manifest.
    grading: dict[str, Entry]
    left_out: dict[str, Omission] = Field(default_factory=dict)
    redacted: tuple[str, ...] = ()
    # What not every unzip program restores. A replay does.
    links: dict[str, str] = Field(default_factory=dict)
    executables: tuple[str, ...] = ()


def read_export(directory: RunDirectory) -> Export | None:
    if not directory.export.is_file():
        return None
    return read_record(directory.export, Export, fix="Unpack the zip again.")
