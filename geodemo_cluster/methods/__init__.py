"""One file for each family of methods. Arrays hold clusters on axis -2 and areas on axis -1."""
