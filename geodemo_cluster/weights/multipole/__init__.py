"""The hierarchical sum over all pairs of places."""
