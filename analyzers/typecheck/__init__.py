"""Type errors from pyright, which runs in the background and only when its inputs have changed."""

from .report import TypecheckResult, TypeProblem
from .runner import Typecheck

__all__ = ["TypeProblem", "Typecheck", "TypecheckResult"]
