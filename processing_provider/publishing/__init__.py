"""What Publish makes with QGIS: the PDF, its print layout, and the layers with final names."""
