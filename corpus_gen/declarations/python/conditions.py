"""Whether the test of an `if` holds for the project's Python: True, False, or None for unknown."""

import ast
import operator
import os
import platform
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Protocol

from .facts import LOADS
from .writing import dotted

UNKNOWN: Any = object()
SOMETHING: Any = object()
"""A module, a class or a function: it is true, and not None."""

_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, holder: item in holder,
    ast.NotIn: lambda item, holder: item not in holder,
}
_STRING_METHODS = ("startswith", "endswith", "lower", "find")


class Scope(Protocol):
    @property
    def python_version(self) -> tuple[int, int]: ...
    @property
    def is_checking(self) -> bool: ...
    def value_of(self, name: str) -> Any: ...
    def loads(self, module: str, name: str) -> bool | None: ...


@lru_cache(maxsize=4096)
def _parsed(text: str) -> ast.expr:
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return ast.Constant(...)


def evaluate(text: str, scope: Scope) -> Any:
    try:
        return _value(_parsed(text), scope)
    except (TypeError, ValueError, LookupError):
        return UNKNOWN


def truth(value: Any) -> bool | None:
    return None if value is UNKNOWN else bool(value)


def _value(node: ast.expr, scope: Scope) -> Any:
    match node:
        case ast.Constant(value):
            return UNKNOWN if value is ... else value
        case ast.UnaryOp(ast.Not(), operand):
            holds = truth(_value(operand, scope))
            return UNKNOWN if holds is None else not holds
        case ast.BoolOp(op, operands):
            decisive, result = isinstance(op, ast.Or), isinstance(op, ast.And)
            for operand in operands:
                if (holds := truth(_value(operand, scope))) is decisive:
                    return decisive
                result = UNKNOWN if holds is None else result
            return result
        case ast.Name() | ast.Attribute():
            return _named(dotted(node), scope)
        case ast.Call(function, arguments):
            return _called(function, [_value(each, scope) for each in arguments], scope)
        case _:
            return _computed(node, scope)


def _computed(node: ast.expr, scope: Scope) -> Any:
    def known(part: ast.expr) -> Any:
        if (value := _value(part, scope)) is UNKNOWN:
            raise ValueError
        return value

    try:
        match node:
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return tuple(map(known, items))
            case ast.Subscript(owner, ast.Slice(lower, upper, None)):
                return known(owner)[lower and known(lower) : upper and known(upper)]
            case ast.Subscript(owner, index):
                return known(owner)[known(index)]
            case ast.Compare(left, operators, others):
                values = [*map(known, [left, *others])]
                steps = zip(operators, values, values[1:], strict=False)
                return all(_COMPARISONS[type(op)](first, second) for op, first, second in steps)
            case _:
                return UNKNOWN
    except (TypeError, ValueError, LookupError):
        return UNKNOWN


def _named(name: str, scope: Scope) -> Any:
    major, minor = scope.python_version
    facts = {
        "version_info": (major, minor, 99),
        "version_info.major": major,
        "version_info.minor": minor,
        "platform": sys.platform,
        "os.name": os.name,
        "implementation.name": "cpython",
        "__name__": "a module",
    }
    plain = name.lstrip("_").removeprefix("sys.") if "." in name else name
    if name.rpartition(".")[2].lstrip("_") in ("TYPE_CHECKING", "MYPY"):
        return scope.is_checking
    return facts[plain] if plain in facts else scope.value_of(name) if name else UNKNOWN


def _called(function: ast.expr, arguments: list[Any], scope: Scope) -> Any:
    name = dotted(function)
    if name == "hasattr" or UNKNOWN in arguments:
        return UNKNOWN
    if name == LOADS:
        results = [scope.loads(*wanted.partition(":")[::2]) for wanted in arguments]
        return False if False in results else UNKNOWN if None in results else True
    if name.endswith("find_spec") and arguments:
        return SOMETHING if scope.loads(str(arguments[0]), "") else None
    if name in ("platform.system", "platform.python_implementation"):
        return platform.system() if name == "platform.system" else "CPython"
    if name == "bool" and arguments:
        return bool(arguments[0])
    if isinstance(function, ast.Attribute) and function.attr in _STRING_METHODS:
        owner = _value(function.value, scope)
        return getattr(owner, function.attr)(*arguments) if isinstance(owner, str) else UNKNOWN
    return UNKNOWN
