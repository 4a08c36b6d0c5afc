"""Plans as data: the parser of `plan.md`, and the engine that executes one."""
