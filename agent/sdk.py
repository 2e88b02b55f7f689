"""What a component is written with. A file of `@tool` functions is a whole component.

The gate gives pyright a copy of this file, so it imports nothing else of nifra.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

__all__ = ["ToolError", "tool"]

F = TypeVar("F", bound=Callable[..., Any])


class ToolError(Exception):
    """Fails the call with this message and code, and with no traceback in the log."""

    def __init__(self, message: str, code: str = "tool-failed") -> None:
        super().__init__(message)
        self.code = code


class Declared(NamedTuple):
    function: Callable[..., Any]
    timeout: float = 60
    needs_approval: bool = False
    hidden: bool = False


DECLARED: list[Declared] = []


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *, timeout: float = 60, needs_approval: bool = False, hidden: bool = False
) -> Callable[[F], F]: ...
def tool(
    function: F | None = None,
    /,
    *,
    timeout: float = 60,
    needs_approval: bool = False,
    hidden: bool = False,
) -> F | Callable[[F], F]:
    """Its name, docstring and typed parameters become the tool's name, description and schema.

    `timeout` is in seconds. With `needs_approval` a person approves each call. A `hidden` tool is
    for people and other components, and not for the model.
    """

    def declare(function: F) -> F:
        DECLARED.append(Declared(function, timeout, needs_approval, hidden))
        return function

    return declare(function) if function else declare
