"""Makes one pack from each task of CORE-Bench."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.authoring.archives import SUFFIXES
from harness.authoring.capsules import Level, find_capsule, install_capsule
from harness.authoring.corebench_tasks import Task, is_vision, load_tasks
from harness.claims.pack import load_pack, view_entries
from harness.claims.shelf import Arrival, Receipt, Shelf, open_shelf
from harness.errors import InputError
from harness.evaluators.checks import Answers, grade_checks
from harness.evaluators.report import Report
from harness.files import SCHEMA_VERSION
from harness.prompts import Prompts
from harness.texts import one_line

CONTAINER_RISK = (
    "The medium level has the agent run Docker. Whoever can do that can read every file on the machine, "
    "answers and keys included, so these packs run only with --isolation none. Use a machine that you can "
    "throw away."
)
_CREDIT = {
    "citation": "Z. S. Siegel et al., CORE-Bench (2024)",
    "url": "https://github.com/siegelz/core-bench",
    "licence": "The instruction, questions and answers are CORE-Bench's, under the MIT licence. "
    "The capsule is its authors', under its own licence.",
}
_PROMPTS = Prompts(__file__)


@dataclass(frozen=True)
class Import:
    tasks: Path
    capsules: Path
    level: Level
    out: Path
    only: Sequence[str] = ()
    allow_containers: bool = False
    force: bool = False


def import_corebench(order: Import) -> Iterator[Arrival]:
    """A task that fails leaves no pack, and does not stop the others."""
    if order.level == "medium" and not order.allow_containers:
        raise InputError(f"{CONTAINER_RISK} To import them all the same, pass --allow-containers.")
    tasks = _chosen(order)
    if order.out.resolve().is_relative_to(order.capsules.resolve()):
        raise InputError(f"{order.out}: packs would mix with the capsules there. Choose another --out.")
    if not any(find_capsule(order.capsules, task.capsule_id) for task in tasks):
        raise InputError(_no_capsule(order, tasks[0]))
    with open_shelf(order.out, force=order.force) as shelf:
        work = shelf.backroom / "importing"
        for task in tasks:
            shutil.rmtree(work, ignore_errors=True)  # what a killed import left
            try:
                arrival = _import_task(task, order, shelf, work)
            except InputError as error:
                arrival = Arrival(task.capsule_id, "failed", (str(error),))
            finally:
                shutil.rmtree(work, ignore_errors=True)
            yield arrival


def answer_key(task: Task, level: Level) -> str:
    """The text of `checks.yaml`."""
    checks = []
    for question, answer in task.answers.items():
        check: dict[str, object] = {"name": question, "rule": "corebench"}
        if isinstance(answer, str):
            check["text"] = answer
        elif isinstance(answer, list):
            check["equals"] = json.dumps(answer)
        else:
            # To CORE-Bench, as to Python, true is the number 1.
            check["runs"] = [run[question] + 0 for run in task.results]
        if level == "easy" or is_vision(question):
            check |= {"source": "read", "probe": False}
        checks.append(check if level == "easy" else check | {"held_out": True})
    return yaml.safe_dump(checks, sort_keys=False, width=110)


def _chosen(order: Import) -> list[Task]:
    tasks = load_tasks(order.tasks)
    if unknown := sorted(set(order.only) - {task.capsule_id for task in tasks}):
        raise InputError(f"{order.tasks}: it has no task {unknown[0]}. Ids are like {tasks[0].capsule_id}.")
    return [task for task in tasks if not order.only or task.capsule_id in order.only]


def _no_capsule(order: Import, task: Task) -> str:
    return (
        f"{order.capsules / task.capsule_id}: there is no such folder, nor such an archive "
        f"({', '.join(SUFFIXES)}). Put the capsule there, or choose tasks with --only."
    )


def _import_task(task: Task, order: Import, shelf: Shelf, work: Path) -> Arrival:
    capsule = find_capsule(order.capsules, task.capsule_id)
    if capsule is None:
        raise InputError(_no_capsule(order, task))
    staged = work / "pack" / task.capsule_id
    for name, text in _files(task, order.level).items():
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).write_text(text.rstrip("\n") + "\n", encoding="utf-8")
    view, graders = staged / "agent_view/assets", staged / "reference/expected"
    links = install_capsule(capsule, order.level, view, graders, work / "capsule")
    remarks = [*_unanswerable(task, staged), *_quoted_numbers(task)]
    if links:
        names = ", ".join(map(str, links[:3])) + (", …" if links[3:] else "")
        remarks.append(f"{len(links)} link(s) that lead to nothing inside the capsule were left out: {names}")
    arrival = shelf.place(staged, Receipt(source=f"CORE-Bench ({order.level})"))
    return Arrival(arrival.name, arrival.outcome, (*arrival.remarks, *remarks))


def _unanswerable(task: Task, staged: Path) -> list[str]:
    """Opens the pack as a run would, and grades the reference runs with it."""
    pack = load_pack(staged)
    view_entries(pack)
    graded = [grade_checks(pack.checks, Answers(Report(json.dumps(run), ""))) for run in task.results]
    return [
        f"CORE-Bench's rule fails its own reference answer to {results[0].name[:80]!r}. Check its type."
        for results in zip(*graded, strict=True)
        if not all(result.passed for result in results)
    ]


def _quoted_numbers(task: Task) -> Iterator[str]:
    for question, answer in task.answers.items():
        if isinstance(answer, str) and re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", answer.strip().lower()):
            yield f"The answer to {question[:80]!r} is in quotes, so it is graded as text, with no interval."


def _files(task: Task, level: Level) -> dict[str, str]:
    keys = [json.dumps(question, ensure_ascii=False) for question in task.answers]
    claim = _PROMPTS.render("corebench_claim", task=task, level=level, keys=keys)
    return {
        "agent_view/claim.txt": claim,
        "meta/claim.md": f"# {one_line(task.capsule_title)}\n\n{claim}",
        "meta/provenance.json": json.dumps(_provenance(task, level), indent=2, ensure_ascii=False),
        "reference/reproduction.txt": _PROMPTS.render("corebench_reproduction", task=task, level=level),
        "reference/expected/checks.yaml": answer_key(task, level),
    }


def _provenance(task: Task, level: Level) -> dict[str, object]:
    tags = [re.sub(r"[^\w+#]+", "-", label.lower()).strip("-") for label in (task.field, task.language)]
    tags += ["vision"] if any(map(is_vision, task.answers)) else []
    provenance: dict[str, object] = {
        "schema_version": SCHEMA_VERSION,
        "claim_id": task.capsule_id,
        "title": task.capsule_title,
        "type": "interpretation" if level == "easy" else "from_artifacts",
        "tags": ["corebench", level, *filter(None, tags)],
        "source": {**_CREDIT, "capsule": task.capsule_doi},
    }
    if level == "medium":
        # No isolated sandbox has the socket, so such a run is refused before any money is spent.
        provenance["needs"] = {
            "programs": ["docker"],
            "files": ["/var/run/docker.sock"],
            "install": "automat --isolation none --claim-path PACK  # on a disposable machine with Docker",
        }
    return provenance
