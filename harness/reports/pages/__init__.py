"""The static site of `automat report`."""
