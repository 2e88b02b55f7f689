"""Read-only access to the declared development database."""
