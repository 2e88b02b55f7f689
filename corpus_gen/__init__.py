"""The types, examples and docs of the versions that a project has installed."""
