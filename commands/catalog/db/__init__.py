"""Read the declared development database, and never change it."""
