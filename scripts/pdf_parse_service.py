"""The shared PDF service. The same as `automat pdf serve`."""

import sys
from pathlib import Path

# So that it runs from a checkout that was never installed.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

if __name__ == "__main__":
    from harness.cli import main

    sys.argv[1:1] = ["pdf", "serve"]
    main()
