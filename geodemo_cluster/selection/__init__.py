"""Granules: groups of alike rows that stand in for them, and the variables that define them."""
