"""Publish a package's types, examples and docs for coding agents."""
