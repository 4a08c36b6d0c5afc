"""Drives one headless session of a coding CLI. An adapter tells it how to call the CLI and how to read it."""
