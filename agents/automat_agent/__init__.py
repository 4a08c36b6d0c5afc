"""The phased agent: the model plans, and Python executes."""
