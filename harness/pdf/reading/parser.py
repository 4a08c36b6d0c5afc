"""One paper through Docling."""

import hashlib
import io

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from docling.datamodel.base_models import InputFormat
from docling.datamodel.pipeline_options import NativePdfPipelineOptions
from docling.datamodel.settings import settings
from docling.document_converter import DocumentConverter, NativePdfFormatOption
from docling_core.types.io import DocumentStream

from harness.pdf.document import Page, ParsedPdf
from harness.pdf.tiers import Choice, Demand, without_layout


class Parser:
    def warm(self, demand: Demand) -> Choice:
        return Choice(tier="native") if demand == "native" else without_layout(demand, "it is not built")

    def parse(self, data: bytes, pdf: pdfium.PdfDocument, demand: Demand) -> ParsedPdf:
        choice = self.warm(demand)
        settings.artifacts_path = None
        options = NativePdfPipelineOptions(generate_page_images=False, generate_picture_images=False)
        formats = {InputFormat.PDF: NativePdfFormatOption(pipeline_options=options)}
        converter = DocumentConverter(format_options={**formats})
        document = converter.convert(DocumentStream(name="paper.pdf", stream=io.BytesIO(data))).document
        pages = [Page(number=n, markdown=document.export_to_markdown(page_no=n)) for n in document.pages]
        sha256 = hashlib.sha256(data).hexdigest()
        return ParsedPdf(
            sha256=sha256, parser=choice.parser, pages=pages, page_count=len(pdf), warnings=choice.warnings
        )
