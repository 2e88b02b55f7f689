"""The corpora that a package publishes."""
