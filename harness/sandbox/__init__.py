"""Where the agent works: isolation, environments and processes."""
