"""From a paper to a claim pack: find candidates, let a person review them, and write the key."""
