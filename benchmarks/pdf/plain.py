"""What we compare with: Docling and pdftotext, called directly."""

import io
import subprocess

from docling.datamodel.base_models import InputFormat
from docling.datamodel.pipeline_options import NativePdfPipelineOptions
from docling.document_converter import DocumentConverter, NativePdfFormatOption
from docling_core.types.io import DocumentStream


class PlainDocling:
    """The model-free pipeline. Pictures are off, as in ours: its default would flatter our speed."""

    def __init__(self) -> None:
        options = NativePdfPipelineOptions(generate_page_images=False, generate_picture_images=False)
        self._converter = DocumentConverter(
            [InputFormat.PDF], {InputFormat.PDF: NativePdfFormatOption(pipeline_options=options)}
        )

    def __call__(self, data: bytes) -> str:
        stream = DocumentStream(name="paper.pdf", stream=io.BytesIO(data))
        return self._converter.convert(stream).document.export_to_markdown()


def pdftotext(data: bytes) -> str:
    return subprocess.run(
        ["pdftotext", "-", "-"], input=data, capture_output=True, check=True
    ).stdout.decode()
