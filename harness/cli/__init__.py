"""The command line. Only this package prints, and each command imports what it needs when it runs."""

import sys

import typer

from harness.cli import claims, demo, doctor, pdf, resume, run, status
from harness.errors import AutomatError, InputError

app = typer.Typer(
    add_completion=False,
    # A traceback with local variables would show keys.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True)(run.run)
app.command()(demo.demo)
app.command()(resume.resume)
app.command()(status.status)
app.command()(doctor.doctor)
app.add_typer(claims.app, name="claims")
app.add_typer(pdf.app, name="pdf")


def main() -> None:
    try:
        app(prog_name="automat")
    except (AutomatError, OSError) as error:
        from harness.runs.trace import printable

        print(f"automat: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
