"""Whether the programs and files that a pack needs will be there inside the sandbox."""

import os
from string import Template

from harness.sandbox.folders import Folders
from harness.sandbox.sandbox import SandboxSpec, boundary_for
from harness.sandbox.shell import search_path


def missing_needs(spec: SandboxSpec) -> list[str]:
    needs, folders = spec.pack.needs, Folders.named_for(spec.pack.claim_id)
    if not needs.programs and not needs.files:
        return []
    boundary = boundary_for(spec, folders, folders.workdir / "run" / "outputs")
    path = search_path(spec.environment, boundary, spec.site.variables, confined=spec.backend.confines)

    def is_there(file: str) -> bool:
        return os.path.exists(file) and (not spec.backend.confines or boundary.status(file) is not None)

    def is_program(name: str) -> bool:
        return any(
            is_there(file) and os.access(file, os.X_OK) for file in (f"{folder}/{name}" for folder in path)
        )

    def is_file(name: str) -> bool:
        return is_there(Template(name).safe_substitute(spec.environment.variables))

    return [
        entry
        for entries, is_met in ((needs.programs, is_program), (needs.files, is_file))
        for entry in entries
        if not any(is_met(choice.strip()) for choice in entry.split("|"))
    ]
