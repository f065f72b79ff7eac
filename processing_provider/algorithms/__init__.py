"""The algorithms. Each composes parameter groups and calls the core."""
