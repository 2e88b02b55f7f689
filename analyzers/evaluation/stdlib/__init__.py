"""What the standard library, and the usual settings libraries, mean in set-up code."""

from . import builtin_functions, environment, functional, importing, paths

__all__ = ["builtin_functions", "environment", "functional", "importing", "paths"]
