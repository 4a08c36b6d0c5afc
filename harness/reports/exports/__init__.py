"""Runs in forms that travel: an RO-Crate, and a log for Inspect."""
