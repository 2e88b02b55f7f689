"""A package's pages and docstrings, cut into sections and into snippets that can stand alone."""
