"""One table for each framework: what its calls mean. Importing a table registers it."""

from . import django, fastapi, flask, flask_extensions, litestar, ninja, rest_framework

__all__ = ["django", "fastapi", "flask", "flask_extensions", "litestar", "ninja", "rest_framework"]
