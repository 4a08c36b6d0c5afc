"""Makes packs from other benchmarks, and audits any pack."""
