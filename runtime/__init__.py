"""What runs the app: a child in the project's own interpreter."""
