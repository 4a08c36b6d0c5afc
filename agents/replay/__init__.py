"""Executes the plan that a replay was given."""
