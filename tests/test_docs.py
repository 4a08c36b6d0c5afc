"""The manual's examples run as written, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import run_claim
from harness.claims.checks import load_checks
from harness.options import resolve_options
from harness.plans.parser import parse_plan
from tests.scenes import ROOT

PAGES = {page.name: page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def blocks(page, language):
    return [body for _, body in re.findall(rf"^(`{{3,}}){language}\n(.*?)^\1$", PAGES[page], re.S | re.M)]


@pytest.mark.parametrize("page", ["running.md", "grading.md", "suites.md"])
def test_the_commands_run(page):
    one_run = run_claim("claims/madelung-nacl", agent="reference").path
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command in blocks(page, "bash"):
        done = subprocess.run(["bash", "-ec", command], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        for other in set(one_run.parent.iterdir()) - {one_run}:
            shutil.rmtree(other)


@pytest.mark.parametrize(("page", "printed"), [("running.md", "True "), ("agents.md", "passed=0 total=3")])
def test_the_python_runs(page, printed, capsys):
    (example,) = blocks(page, "python")
    exec(example, {})
    assert capsys.readouterr().out.startswith(printed)


def test_the_example_files_are_valid():
    Path("automat.toml").write_text("".join(blocks("running.md", "toml")))
    Path("checks.yaml").write_text(blocks("packs.md", "yaml")[0])
    assert resolve_options({}).max_cost == 20 and len(load_checks(Path("checks.yaml"))) == 2
    assert parse_plan(blocks("agents.md", "markdown")[0]).steps[0].timeout_seconds == 600


def test_every_link_leads_to_a_page_and_a_heading():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            headings = re.findall(r"^#+ (.*)", PAGES[Path(target).name or page], re.M)
            slugs = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            assert not anchor or anchor in slugs, (page, target, anchor)
