"""Runs a pack's own grader, for a check with `script`. Neither it nor the files that it reads are trusted."""

import os
import re
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from harness.claims.checks import Check
from harness.claims.pack import Pack
from harness.errors import InputError
from harness.plans.plan import REPORT
from harness.runs.verdict import CheckResult
from harness.sandbox import nofollow, policy
from harness.sandbox.boundary import Boundary, Grant, follow
from harness.sandbox.folders import temporary_folder
from harness.sandbox.isolation import choose_backend
from harness.sandbox.output import Capture
from harness.sandbox.process import Launch, ProcessTree
from harness.stop import Stop

TIMEOUT_SECONDS = 600
# No answer can cause these, so they are the grader's own fault.
_BROKEN = re.compile(
    r"(ModuleNotFoundError|ImportError|SyntaxError|IndentationError|NameError|bwrap|warden):"
)


class PackGrader:
    def __init__(self, pack: Pack, outputs: Path, report: str | None, isolation: str, stop: Stop) -> None:
        self._pack, self._outputs, self._report = pack, outputs, report
        self._isolation, self._stop = isolation, stop

    def __call__(self, check: Check) -> CheckResult:
        def result(passed: bool | None, reason: str) -> CheckResult:
            expected = f"a pass from {check.script}"
            return CheckResult(
                name=check.name, passed=passed, expected=expected, reason=reason, broken=passed is None
            )

        if link := self._link_into_the_grader():
            return result(False, f"{link} is a link into the grader's own files")
        try:
            status, output = self._run(check)
        except InputError as error:
            return result(None, str(error))
        last_line = (output.strip().splitlines() or [f"the grader exited with status {status}"])[-1][:300]
        if status is None:
            return result(False, f"the grader did not finish in {TIMEOUT_SECONDS} s")
        return result(None if status and _BROKEN.match(last_line) else status == 0, last_line)

    def _run(self, check: Check) -> tuple[int | None, str]:
        assert self._pack.expected
        backend = choose_backend(self._isolation, offline=self._isolation != "none", must_confine=True)
        with tempfile.TemporaryDirectory(prefix="automat_grader_", dir=temporary_folder()) as name:
            # The key is copied to a path that the agent could not have known, and so not linked to.
            folder = Path(name)
            shutil.copytree(self._pack.expected, folder / "expected", copy_function=shutil.copyfile)
            (folder / "artifacts").symlink_to(self._outputs)
            (folder / REPORT).write_text(self._report or "{}")
            ours = [Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable)]
            grants = policy.machine_grants(ours, [self._pack.root, self._outputs.parent])
            grants += [Grant(self._outputs, "read"), Grant(folder, "write")]
            prefix = backend.prefix(Boundary(folder, grants), offline=backend.confines)
            # -E and -s, and a script's folder as the only one added: nothing of the agent's is imported.
            argv = [*prefix, sys.executable, "-E", "-s", f"expected/{check.script}", check.name]
            variables = {
                "PATH": os.defpath,
                "HOME": name,
                "TMPDIR": name,
                "LANG": "C.UTF-8",
                "MPLBACKEND": "Agg",
            }
            capture = Capture("", lambda: None, always_log=False)
            tree = ProcessTree(Launch(argv, variables, folder), capture.write)
            return tree.wait(TIMEOUT_SECONDS, self._stop, grace=0), capture.text()

    def _link_into_the_grader(self) -> Path | None:
        """By way of /proc/self/cwd, an output could be the expected file itself."""
        for relative, info in nofollow.walk(self._outputs):
            if stat.S_ISLNK(info.st_mode):
                with suppress(OSError):
                    target, links = follow(self._outputs / relative)
                    if target.is_relative_to(self._pack.root) or any(
                        path.is_relative_to("/proc") for path in (target, *links)
                    ):
                        return relative
        return None
