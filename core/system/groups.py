"""A `Group` holds a child and all that it starts, and dies with nifra."""

import sys

if sys.platform == "win32":
    from .jobs import Group
else:
    from .watchdogs import Group

__all__ = ["Group"]
