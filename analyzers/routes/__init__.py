"""The route table of every app in a project."""
