"""`automat verify`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli import flags
from harness.errors import InputError


def verify(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Runs, or folders of runs.")],
    reseal: Annotated[
        bool, typer.Option("--reseal", help="Accept the changes. That stays on record.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With --reseal, do not ask.")] = False,
    claim_path: flags.ClaimPath = None,
) -> None:
    """Check that no file of a run or of its pack has changed since the run ended."""
    from harness.runs.run import find_runs
    from harness.runs.trace import printable

    whole = True
    for path in [path for folder in directories for path in find_runs(folder)]:
        try:
            whole &= _verify(path, claim_path, reseal=reseal, yes=yes)
        except InputError as error:
            whole = False
            print(printable(str(error)))
    raise typer.Exit(int(not whole))


def _verify(path: Path, claim_path: Path | None, *, reseal: bool, yes: bool) -> bool:
    import getpass

    from harness.claims.pack import locate_pack
    from harness.prompts import one_line
    from harness.runs.directory import RunDirectory
    from harness.runs.lease import Lease
    from harness.runs.manifest import read_manifest
    from harness.runs.run import rewrite_results
    from harness.runs.trace import printable
    from harness.sandbox import seal

    directory = RunDirectory(path.resolve())
    sealed = read_manifest(directory)
    if sealed is None:
        raise InputError(
            f"{path}: it has no manifest.json. It is unfinished, not ours, or has lost its seal."
        )
    pack = claim_path or locate_pack(sealed.claim_id, sealed.pack_path, directory.path)
    now = seal.take_manifest(directory, pack)
    found = seal.differences(directory, sealed, now)
    notes = [] if now.pack else ["its pack was not found, so not checked"]
    notes += [f"resealed {len(sealed.reseals)} time(s)"] if sealed.reseals else []
    print(printable(f"{path}: {', '.join([f'{len(found)} difference(s)' if found else 'whole', *notes])}"))
    for difference in found:
        where = " (in the pack)" if difference.where == "pack" else ""
        print(f"  {difference.change:<8}{one_line(printable(difference.path))}{where}")
    if not found or not reseal or not (yes or typer.confirm("Accept these changes?")):
        return not found
    with Lease(directory.path):
        seal.reseal(directory, sealed, now, by=getpass.getuser())
        rewrite_results(directory)
    print("  resealed")
    return True
