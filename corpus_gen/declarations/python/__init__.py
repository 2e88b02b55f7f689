"""Python: each file becomes facts alone, and names are followed across them when asked for."""
