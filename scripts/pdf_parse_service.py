"""The shared PDF service. The same as `automat pdf serve`."""

import sys
from pathlib import Path

# So that it runs from a checkout that was never installed.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

if __name__ == "__main__":
    import typer

    from harness.cli.pdf import serve
    from harness.errors import AutomatError, InputError

    try:
        typer.run(serve)
    except AutomatError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
