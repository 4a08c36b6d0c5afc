"""Papers as markdown in which the numbers survive, parsed here or by a shared service."""
