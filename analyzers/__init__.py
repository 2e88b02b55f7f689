"""Source to facts: Python, routes and types."""
