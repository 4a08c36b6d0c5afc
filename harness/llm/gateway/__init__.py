"""Lets a CLI in the sandbox call one model, with no key and within the run's limits."""
