"""Python files to facts, and the links between them."""
