"""The ways in which interpreted code stops early."""

from typing import Final

from ..python import nodes as n

RETURN: Final = "return"
BREAK: Final = "break"
CONTINUE: Final = "continue"
RAISE: Final = "raise"


class Raised(Exception):
    """The project's code raised an exception with this class name."""


class OutOfSteps(Exception):
    pass


class Recursing(Exception):
    """Unwinds to the first call of a function that keeps calling itself."""

    def __init__(self, node: n.FunctionDef) -> None:
        self.node = node
