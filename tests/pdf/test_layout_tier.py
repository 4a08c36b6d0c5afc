"""The layout tier without its models: our options on Docling's real classes, and documents built by hand.

Docling is imported inside the tests, so that collecting them stays quick.
"""

from types import SimpleNamespace

import pytest

from harness.errors import InfrastructureError
from harness.pdf import tiers
from harness.pdf.document import ParserUnavailable
from harness.pdf.models import fetch_models
from tests.pdf.drawn import pdf, power, text

PAPER = pdf(
    power("Doping of 10", "18", y=700)
    + power("We found 10", "20", y=680)
    + text("Metal", y=640)
    + text("Density", 200, 640)
    + text("Cu|Ni", y=625)
    + power("10", "-3", 200, 625)
    + power("Overlooked 10", "5", y=100),
    power("and then 10", "21", y=700),
)


def put_models(folder):
    for name in tiers.MODEL_FOLDERS:
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "model.safetensors").touch()


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.setattr(tiers, "missing_extra", lambda: None)
    put_models(tiers.models_folder())


def layout_document():
    """What the layout pipeline gives for PAPER, with the exponents lost as it loses them."""
    from docling_core.types import doc

    def box(x, y):
        return doc.BoundingBox(l=x, r=x + 100, b=y - 2, t=y + 9, coord_origin=doc.CoordOrigin.BOTTOMLEFT)

    def place(page, y, span):
        return doc.ProvenanceItem(page_no=page, bbox=box(72, y), charspan=span)

    document = doc.DoclingDocument(name="paper")
    for number in (1, 2):
        document.add_page(number, doc.Size(width=612, height=792))
    document.add_heading("Doping of 10 18", prov=place(1, 700, (0, 15)))
    paragraph = document.add_text(
        doc.DocItemLabel.TEXT, "We found 10 20 and then 10 21", prov=place(1, 680, (0, 14))
    )
    paragraph.prov.append(place(2, 700, (15, 29)))
    cells = [
        doc.TableCell(
            text=content,
            bbox=box(72 + 128 * x, 640 - 15 * y).to_top_left_origin(792),
            start_row_offset_idx=y,
            end_row_offset_idx=y + 1,
            start_col_offset_idx=x,
            end_col_offset_idx=x + 1,
        )
        for y, row in enumerate([("Metal", "Density"), ("Cu|Ni", "10 -3")])
        for x, content in enumerate(row)
    ]
    document.add_table(doc.TableData(table_cells=cells, num_rows=2, num_cols=2), prov=place(1, 640, (0, 0)))
    pages = [SimpleNamespace(page_no=number) for number in (1, 2)]
    return SimpleNamespace(document=document, pages=pages, errors=[], input=SimpleNamespace(page_count=2))


def parse(load_layout, demand="auto"):
    from harness.pdf.reading.converters import load_converter
    from harness.pdf.reading.parser import Parser
    from harness.pdf.reading.pdf_file import open_pdf

    parser = Parser(lambda tier: load_layout() if tier == "layout" else load_converter(tier))
    with open_pdf(PAPER) as opened:
        return parser.parse(PAPER, opened, demand)


def fail(*_):
    raise RuntimeError("CUDA out of memory")


def test_headings_tables_and_split_paragraphs_get_their_exponents_back(installed):
    paper = parse(lambda: SimpleNamespace(convert=lambda _: layout_document()))
    assert (paper.parser, paper.warnings) == ("docling-layout", [])
    assert paper.pages[0].markdown.split("\n\n") == [
        "## Doping of 10^{18}",
        "We found 10^{20}",
        "| Metal | Density |\n| --- | --- |\n| Cu\\|Ni | 10^{-3} |",
        "Overlooked 10^{5}",
    ]
    assert paper.pages[1].markdown == "and then 10^{21}"


@pytest.mark.parametrize("load", [fail, lambda: SimpleNamespace(convert=fail)], ids=["loading", "converting"])
def test_a_failure_of_the_layout_tier_steps_down_aloud_unless_it_was_demanded(installed, load):
    paper = parse(load)
    assert paper.parser == "docling-native" and "CUDA out of memory" in paper.warnings[0]
    assert "10^{20}" in paper.pages[0].markdown
    with pytest.raises(ParserUnavailable, match="CUDA out of memory"):
        parse(load, "layout")


def test_the_tier_follows_the_demand_and_the_models(installed, monkeypatch, tmp_path):
    assert tiers.choose("auto") == tiers.Choice(tier="layout")
    assert tiers.choose("native") == tiers.Choice(tier="native")
    monkeypatch.setenv("DOCLING_ARTIFACTS_PATH", str(tmp_path))
    assert "fetch-models" in tiers.choose("auto").step_down


@pytest.mark.parametrize(("on_gpu", "batch"), [(True, 64), (False, 4)])
def test_our_options_and_folders_are_those_of_the_installed_docling(on_gpu, batch, monkeypatch):
    from docling.document_converter import PdfFormatOption
    from docling.models.stages.table_structure.table_structure_model import TableStructureModel

    from harness.pdf.reading.converters import layout_options

    monkeypatch.setenv("DOCLING_DEVICE", "cuda:1")
    options = PdfFormatOption(pipeline_options=layout_options(on_gpu)).pipeline_options
    # Pydantic drops a keyword that it does not know, so a renamed option would pass unseen.
    assert {
        "artifacts_path",
        "do_ocr",
        "do_table_structure",
        "table_structure_options",
    } <= options.model_fields_set
    assert (options.layout_batch_size, options.accelerator_options.device) == (batch, "cuda:1")
    layout_folder = options.layout_options.model_spec.repo_id.replace("/", "--")
    assert (layout_folder, TableStructureModel._model_repo_folder) == tiers.MODEL_FOLDERS


def test_fetching_puts_the_models_where_the_parser_looks(monkeypatch, tmp_path):
    def download(repo_id, local_dir, **_):
        assert local_dir.name == repo_id.replace("/", "--")
        local_dir.mkdir()
        (local_dir / "model.safetensors").touch()
        return local_dir

    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    fetch_models(tmp_path / "models")
    assert tiers.missing_models(tmp_path / "models") is None


def test_fetching_fails_when_the_hub_is_away_though_the_folder_has_files(monkeypatch, tmp_path):
    put_models(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InfrastructureError, match="could not be fetched"):
        fetch_models(tmp_path)
