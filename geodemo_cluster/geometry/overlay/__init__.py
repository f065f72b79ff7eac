"""Points in polygons, and polygons over polygons, for whole layers at once in NumPy."""
