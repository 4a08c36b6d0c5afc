"""What a run hears of the parser that read its paper."""

import pytest

from harness.pdf import tiers
from harness.pdf.client import PdfClient
from harness.pdf.document import Page, ParsedPdf
from tests.model_server import Call
from tests.pdf.drawn import paper
from tests.scenes import does, events, write_files


@pytest.mark.parametrize("has_extra", [False, True])
def test_a_step_down_warns_a_run_only_where_the_extra_is_installed(attempt, pack, monkeypatch, has_extra):
    monkeypatch.setattr(tiers, "find_spec", lambda _: has_extra)
    choice, page = tiers.choose("auto"), Page(number=1, markdown="Text")
    reply = ParsedPdf(sha256="", parser=choice.parser, pages=[page], page_count=1, warnings=choice.warnings)
    monkeypatch.setattr(PdfClient, "parse", lambda *_: reply)
    write_files(pack, {"agent_view/p.pdf": paper()})
    run = attempt({"max_turns": 1}, plan=[does(Call("ParsePDF", {"path": "agent_view/p.pdf"}))])
    assert "Stepped down" in reply.warnings[0]
    assert "parsed by docling-native" in events(run.path, "tool_answered")[0]["text"]
    assert any("Stepped down" in event["message"] for event in events(run.path, "warning")) == has_extra
