"""Choosing variables, and grouping alike rows into granules that stand in for them."""
