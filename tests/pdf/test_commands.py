"""`automat pdf` and the service's script, with the real parser."""

import json

import pytest
from typer.testing import CliRunner

from harness.cli.pdf import app
from harness.errors import InputError
from tests.pdf.drawn import pdf, power
from tests.pdf.serving import REAL, serving

PAPER = pdf("", power("A density of 10", "20"), "")


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def test_parse_prints_pages_on_stdout_and_warnings_on_stderr(tmp_path):
    (tmp_path / "a.pdf").write_bytes(PAPER)
    result = run("parse", tmp_path / "a.pdf", "--pages", "2-")
    assert result.stdout.startswith("<!-- page 2 of 3, docling-native -->\n\nA density of 10^{20}\n")
    assert "warning: Stepped down" in result.stderr
    assert "warning: page 3: The page has no text" in result.stderr


def test_the_script_serves_what_parse_prints(tmp_path, monkeypatch):
    (tmp_path / "a.pdf").write_bytes(PAPER)
    with serving(REAL, tmp_path, parser="native") as service:
        monkeypatch.setenv("AUTOMAT_PDF_PARSE_SERVICE_URL", service.url)
        paper = json.loads(run("parse", tmp_path / "a.pdf", "--json").stdout)
        assert service.metric("pdf_papers_total", source="parse") == 1
    assert (paper["pages"][1]["markdown"], paper["warnings"]) == ("A density of 10^{20}", [])


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"<html>", "HTML")])
def test_a_bad_file_is_an_input_error_that_names_it(tmp_path, content, cause):
    if content:
        (tmp_path / "a.pdf").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.pdf: .*{cause}"):
        run("parse", tmp_path / "a.pdf")
