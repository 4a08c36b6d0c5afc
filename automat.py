#!/usr/bin/env python3
"""`python automat.py ARGS` is `automat ARGS`."""

from harness.cli import main

if __name__ == "__main__":
    main()
