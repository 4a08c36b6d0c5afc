"""`python -m harness.cli` is `automat`, for the processes that a suite starts."""

from harness.cli import main

main()
