"""What Publish makes with QGIS: the print layout, and the layers with their final names."""
