"""What each route takes and gives, as JSON Schema, and which changes to that break a caller."""
