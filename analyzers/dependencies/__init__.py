"""What a project declares, what it imports, and where the two differ."""
