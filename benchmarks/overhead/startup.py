"""`automat --help` beside the import of one provider's SDK."""

import sys
from pathlib import Path

from benchmarks.overhead.figures import Row, ratio_row, spread, table
from benchmarks.overhead.metering import meter, variables_for
from tests.scenes import command_line

_COMMANDS = {"`--help`": command_line("--help"), "`import openai`": [sys.executable, "-c", "import openai"]}
# These are so short that one pair says little.
_PAIRS_A_REPEAT = 5


def measure(folder: Path, repeats: int) -> list[Row]:
    variables = variables_for(folder)
    _warm_up, *pairs = [
        [meter(command, folder, variables).wall for command in _COMMANDS.values()]
        for _ in range(1 + repeats * _PAIRS_A_REPEAT)
    ]
    ours, theirs = zip(*pairs, strict=True)
    print(
        table(("", f"wall, s, {len(pairs)} runs"), zip(_COMMANDS, map(spread, (ours, theirs)), strict=True))
    )
    return [ratio_row("`--help` / `import openai`, wall time", ours, theirs, 0.6)]
