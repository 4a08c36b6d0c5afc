"""Claim packs and their answer keys."""
