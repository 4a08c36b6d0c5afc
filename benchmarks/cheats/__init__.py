"""Honest and cheating solutions, and how many of each the checks, the replay and the probe tell apart."""
