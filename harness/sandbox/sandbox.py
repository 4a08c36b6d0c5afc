"""One run's sandbox, from its making to its removal."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.claims.pack import Pack
from harness.errors import InfrastructureError
from harness.files import MIB
from harness.runs.events import PackagesChanged, SandboxOpened
from harness.runs.journal import Journal
from harness.sandbox import nofollow, policy
from harness.sandbox.backends import Backend
from harness.sandbox.boundary import Boundary, Grant
from harness.sandbox.disk import require_room
from harness.sandbox.environments import Environment
from harness.sandbox.folders import Folders, temporary_folder
from harness.sandbox.layer import Layer, install_again, lent_pip
from harness.sandbox.output import LOGS, logged_capture
from harness.sandbox.shell import Shell
from harness.sandbox.site import Provisions
from harness.sandbox.strays import Strays
from harness.sandbox.view import View
from harness.stop import Stop

_REINSTALL_SECONDS = 1800
# Between a model's tool calls, the search for strays takes at most this share of the time.
_SAVING_SHARE = 0.05
_QUICK_SAVE_SECONDS = 0.05


@dataclass(frozen=True)
class SandboxSpec:
    pack: Pack
    view: View
    environment: Environment
    backend: Backend
    offline: bool = False
    grace: float = 25
    secrets: tuple[str, ...] = ()
    # What else may be read: the CLI that is the agent, and skills.
    programs: tuple[Path, ...] = ()
    site: Provisions = field(default_factory=Provisions)
    # What else must not be: the key file, and a suite's other runs.
    private: tuple[Path, ...] = ()
    # Whether steps run on other nodes. The sandbox then lies beside the run, where they can reach it.
    is_shared: bool = False

    @property
    def passed_variables(self) -> dict[str, str]:
        """What a command gets of the operator's environment, here or on a node."""
        return policy.passed_variables(self.secrets) | dict(self.site.variables)


@dataclass(frozen=True)
class CommandResult:
    # None after a time-out.
    exit_code: int | None
    # Stdout and stderr together. Long output is cut to its two ends.
    output: str
    seconds: float
    log: str | None


class Sandbox:
    def __init__(
        self, spec: SandboxSpec, folders: Folders, outputs: Path, journal: Journal, stop: Stop
    ) -> None:
        self.spec = spec
        self.workdir = folders.workdir
        self.outputs = outputs
        self.scratch = folders.tmp
        self.home = folders.home
        self.boundary = boundary_for(spec, folders, outputs)
        # The plan's parameters and what its Setup exported. Every command gets them.
        self.variables: dict[str, str] = {}
        # Whether a resumed run had to make its sandbox anew.
        self.rebuilt = False
        self.folders = folders
        self._journal = journal
        self._stop = stop
        self._layer = Layer(folders.layer, spec.environment)
        self._strays = Strays(folders.workdir, outputs, spec.view)
        self._shell = Shell(
            spec.backend.prefix(self.boundary, offline=spec.offline, devices=spec.site.devices),
            folders,
            spec.environment,
            self.boundary,
            spec.passed_variables,
            confined=spec.backend.confines,
        )
        self._layer_seen = 0
        self._next_save = 0.0

    def run(
        self,
        command: str,
        *,
        timeout: float,
        variables: Mapping[str, str] | None = None,
        log: str | None = None,
    ) -> CommandResult:
        """Runs bash in the work folder. With `log`, the output is kept under that name, however short."""
        started = time.monotonic()
        capture = logged_capture(self.outputs, log or f"bash_{secrets.token_hex(4)}", always=bool(log))
        with closing(capture):
            exit_code = self.stream(command, capture.write, timeout=timeout, variables=variables)
        result = CommandResult(exit_code, capture.text(), time.monotonic() - started, capture.log)
        if exit_code != 0 or "No space left on device" in result.output:
            require_room(self.outputs, self.workdir)
        return result

    def stream(
        self,
        command: str,
        on_output: Callable[[bytes], None],
        *,
        timeout: float,
        variables: Mapping[str, str] | None = None,
        until: Callable[[], bool] = lambda: False,
    ) -> int | None:
        """Hands on the output as it comes. The exit status is None if we ended the command."""
        self._stop.check()
        needed = self.spec.backend.variables(offline=self.spec.offline)
        try:
            with self._shell.start(
                command, {**needed, **self.variables, **(variables or {})}, on_output
            ) as tree:
                exit_code = tree.wait(timeout, self._stop, self.spec.grace, until)
        finally:
            self._reopen_folders()
        self._strays.mend_link()
        return exit_code

    def tidy(self) -> None:
        """After a command that ran elsewhere."""
        self._reopen_folders()
        self._strays.mend_link()

    def save(self, *, if_due: bool = False) -> None:
        """Puts in the run directory what a later sandbox would need: strays, and the list of packages."""
        if (changed := self._layer.changed_at()) != self._layer_seen:
            self._layer_seen = changed
            if (installed := self._layer.installed()) != self.packages():
                self._journal.append(PackagesChanged(packages=installed))
        started = time.monotonic()
        if not if_due or started >= self._next_save:
            self._strays.save()
            spent = time.monotonic() - started
            self._next_save = started + (spent / _SAVING_SHARE if spent > _QUICK_SAVE_SECONDS else 0)

    def strays(self) -> list[tuple[Path, os.stat_result]]:
        return self._strays.find()

    def restore_strays(self) -> None:
        """Puts what `outputs/strays/` holds in its place beside `artifacts/`."""
        self._strays.restore()

    def packages(self) -> dict[str, str]:
        recorded = self._journal.last(PackagesChanged)
        return recorded.packages if recorded else {}

    def read_artifact(self, name: str, limit: int = MIB) -> str:
        return read_artifact(self.outputs, name, limit)

    def write_artifact(self, name: str, text: str) -> None:
        """Leaves `text` in a file of `artifacts/`. Anything else that was there is set aside."""
        with suppress(OSError):
            if self.read_artifact(name) == text:
                return
        self.set_aside(name)
        with nofollow.open_to_write(self.outputs / name) as file:
            file.write(text.encode())

    def set_aside(self, name: str) -> None:
        """Moves a file of `artifacts/` out of the way, and keeps it."""
        if nofollow.status(self.outputs / name):
            nofollow.make_folder(self.outputs / LOGS)
            nofollow.rename(
                self.outputs / name, self.outputs / LOGS / f"set_aside_{secrets.token_hex(3)}_{name}"
            )

    def _reopen_folders(self) -> None:
        """A command that locked its own folders must not make the next one look like our failure."""
        for folder in (self.outputs, *self.folders.writable):
            try:
                mode = folder.stat().st_mode
            except FileNotFoundError:
                raise InfrastructureError(f"{folder} was removed while the run was using it.") from None
            if mode & 0o700 != 0o700:
                folder.chmod(mode | 0o700)

    def _build(self) -> None:
        self.spec.view.place(self.workdir / "agent_view", may_link=self.spec.backend.confines)
        (self.workdir / "artifacts").symlink_to(self.outputs)
        self._layer.build()
        self._strays.restore()
        self._strays.repoint_links()
        if packages := self.packages():
            result = self.run(install_again(packages), timeout=_REINSTALL_SECONDS, log="reinstall")
            if result.exit_code != 0:
                self._journal.warn(f"The agent's packages could not be installed again: see {result.log}.")

    def _close(self) -> None:
        """If the strays cannot be saved, the folders stay, and a resume takes them up."""
        if self.folders.has_jobs():  # they go on without us
            return
        if os.path.isdir(self.workdir):
            nofollow.unlock_tree(self.workdir, self.outputs)
            self._strays.mend_link()
            self.save()
        self.folders.remove()


def read_artifact(outputs: Path, name: str, limit: int = MIB) -> str:
    """A text file that the agent wrote, which may be a link within `outputs`. Raises OSError."""
    data = Boundary(outputs, [Grant(outputs, "read")]).read_bytes(name, limit)
    return data.decode("utf-8-sig", errors="replace")


@contextmanager
def open_sandbox(spec: SandboxSpec, outputs: Path, journal: Journal, stop: Stop) -> Iterator[Sandbox]:
    outputs.mkdir(exist_ok=True)
    earlier = journal.last(SandboxOpened)
    folders, survived = _choose_folders(spec, outputs, earlier)
    opened = journal.append(SandboxOpened(path=str(folders.workdir)))
    try:
        if not survived:
            folders.make(outputs)
        sandbox = Sandbox(spec, folders, outputs, journal, stop)
        if not survived:
            sandbox.rebuilt = earlier is not None
            sandbox._build()
        folders.mark_ready(opened.time)
    except BaseException:
        if not survived:
            folders.remove()
        raise
    try:
        yield sandbox
    finally:
        sandbox._close()


def _choose_folders(spec: SandboxSpec, outputs: Path, earlier: SandboxOpened | None) -> tuple[Folders, bool]:
    """The folders to use, and whether they stand ready. The old path is best: the model knows it."""
    root = outputs.parents[1] / ".sandboxes" if spec.is_shared else temporary_folder()
    root.mkdir(exist_ok=True)
    if earlier:
        folders = Folders(Path(earlier.path))
        if folders.belong_to(outputs):
            if folders.are_from(earlier.time):
                return folders, True
            folders.remove()
        if folders.workdir.parent == root and not folders.exist():
            return folders, False
    return Folders.named_for(spec.pack.claim_id, root), False


def boundary_for(spec: SandboxSpec, folders: Folders, outputs: Path) -> Boundary:
    pack, environment, run = spec.pack, spec.environment, outputs.parent
    private = [
        *spec.private,
        pack.root,
        *policy.neighbouring_packs(pack.root, spec.site.mounts),
        run,
        run.parent,
        folders.workdir.parent,
    ]
    private += [folder for folder in policy.own_packages() if folder not in environment.packages]
    readable = [
        *environment.folders,
        *spec.programs,
        *spec.site.mounts,
        *lent_pip(),
        *spec.view.large_sources(pack.agent_view.resolve()),
    ]
    grants = policy.machine_grants(readable, private)
    grants += [Grant(folder, "write") for folder in (*folders.writable, outputs)]
    grants.append(Grant(folders.scripts, "read"))
    if spec.backend.private_tmp:
        grants = policy.with_private_tmp(grants, folders.tmp)
    return Boundary(folders.workdir, grants)
