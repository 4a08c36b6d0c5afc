import sys
from pathlib import Path

import pytest

from tests.scenes import read_json

PAPER = """\
# Sums of squares in copper

DOI: 10.5555/specimen.1

## Methods

We used a cutoff of 520 eV.

## Results

The lattice constant is 3.615 Å. The bulk modulus is 138 ± 2 GPa, and the gap is 1.12 eV.

Smith et al. measured a melting point of 1358 K. The sample was cooled to [?] 33 [?]C. Grains span 40–63 μm.
"""


class Drafting:
    """A paper and its pack, driven from the command line."""

    pack = Path("pack")
    paper = Path("paper.md")
    claim = pack / "agent_view" / "claim.txt"
    checks = pack / "reference" / "expected" / "checks.yaml"

    def __init__(self, cli):
        self.cli = cli

    def new(self, text=PAPER, *words, **options):
        self.paper.write_text(text)
        return self.cli("claims", "new", self.paper, *words, out=self.pack, **options)

    def review(self, *words, **options):
        return self.cli("claims", "review", self.pack, *words, **options)

    @property
    def candidates(self):
        return read_json(self.pack / "meta" / "candidates.json")["candidates"]

    @property
    def reviews(self):
        return read_json(self.pack / "meta" / "reviews.json")["reviews"]

    def id_of(self, value):
        return next(candidate["id"] for candidate in self.candidates if candidate["value"] == value)

    def accept(self, number, *words, **options):
        return self.review("--accept", self.id_of(number), *words, **options)

    def snapshot(self):
        return {path: path.read_bytes() for path in self.pack.rglob("*") if path.is_file()}


@pytest.fixture
def drafting(cli):
    return Drafting(cli)


@pytest.fixture
def draft(drafting):
    assert drafting.new()[0] == 0
    return drafting


@pytest.fixture
def typing(draft, monkeypatch):
    """Reviews at the prompt. When the lines run out, the input ends."""

    def typing(*lines):
        left = list(lines)

        def answer(_prompt):
            if not left:
                raise EOFError
            return left.pop(0)

        monkeypatch.setattr("builtins.input", answer)
        for stream in (sys.stdin, sys.stdout):
            monkeypatch.setattr(stream, "isatty", lambda: True)
        status, out, _ = draft.review()
        assert status == 0 and not left
        return out

    return typing
