"""What a classification, or a layer of areas, is used for."""
