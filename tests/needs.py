"""Skipping for a missing component, except in CI, where everything must be there."""

import os

import pytest


def need(present, what):
    if present:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI lacks {what}")
    pytest.skip(f"needs {what}")
