"""`automat pdf`: parse a paper, serve the parser to a cluster, and fetch its models."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Parse papers, here or as a shared service.", no_args_is_help=True)


@app.command()
def parse(
    file: Annotated[Path, typer.Argument(help="The PDF.")],
    pages: Annotated[str | None, typer.Option(help="Such as 3, 2-5, 1,4-6 or 7-.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the service's JSON instead.")] = False,
) -> None:
    """Print a paper as markdown. Uses the service if AUTOMAT_PDF_PARSE_SERVICE_URL is set."""
    from contextlib import closing

    from harness.errors import AutomatError, InputError
    from harness.pdf.client import PdfClient
    from harness.pdf.document import BadPdf, ParseFailed

    with closing(PdfClient.from_environment()) as client:
        try:
            paper = client.parse(_read(file), pages)
        except ParseFailed as error:
            raise AutomatError(f"{file}: {error}") from None
        except BadPdf as error:
            raise InputError(f"{file}: {error}") from None
    if as_json:
        typer.echo(paper.model_dump_json(indent=2))
        return
    for warning in paper.warnings:
        typer.echo(f"warning: {warning}", err=True)
    for page in paper.pages:
        typer.echo(f"<!-- page {page.number} of {paper.page_count}, {paper.parser} -->\n\n{page.markdown}\n")
        for warning in page.warnings:
            typer.echo(f"warning: page {page.number}: {warning}", err=True)


def _read(file: Path) -> bytes:
    from harness.errors import InputError
    from harness.pdf.document import MAX_BYTES

    try:
        with file.open("rb") as opened:
            return opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Check the path.") from None
