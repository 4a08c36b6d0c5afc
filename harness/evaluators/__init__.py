"""Grading: checks and evidence first, which need no model, then the judge."""
