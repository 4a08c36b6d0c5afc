"""Runs the solution that comes with a pack."""
