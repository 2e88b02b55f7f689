"""What a probe computes with, beside the set-up interpreter's values, tuples and dicts."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, TypeGuard, cast

from ....core.entity import Entity
from ...evaluation.machine import Machine
from ...evaluation.values import (
    MISSING,
    PRIMITIVES,
    Default,
    Either,
    Function,
    Maybe,
    Seq,
    Unknown,
    Value,
    library_key,
)
from ...routes.matching import compiled

if TYPE_CHECKING:
    from .samples import Sample
    from .walk import Frame


class Mark(Enum):
    UNKNOWN = auto()
    TRUTHY = auto()
    FALSY = auto()
    HANDLER = auto()  # the next layer: whoever calls it has let the request through


UNKNOWN, TRUTHY, FALSY, HANDLER = Mark


class Part(Enum):
    """Of the request."""

    REQUEST = auto()  # also an ASGI scope, and a URL or its match
    HEADERS = auto()
    COOKIES = auto()
    QUERY = auto()
    FORM = auto()
    SESSION = auto()
    USER = auto()
    OPTIONS = auto()  # a Litestar handler, and its `opt`


class Absent(Entity):
    """What the code sees in place of something that the caller lacks, or computes from that."""

    value: Value = None
    is_required: bool = False  # the framework refuses a request without it


class Varying(Entity):
    """A value that depends on the route. `hints` are the texts that its path is compared with."""

    compute: Callable[[Sample], Value]
    hints: tuple[str, ...] = ()
    reads_path: bool = False
    reads_method: bool = False


class Closure(Entity):
    function: Function
    outer: Frame


class Model(Entity):
    """A library's callable, as a function of the call's arguments."""

    run: Callable[[list[Value], dict[str, Value]], Value]


class Several(Entity):
    """One of these, of which some can be called."""

    options: list[Value]


class Stop(Exception):
    """This path goes no further."""


VAGUE = Varying(lambda sample: UNKNOWN)
"""Depends on the route, in a way that is not understood."""
MADE_UP = "\0"
"""What a caller sends who does not know the secret."""
OPEN = "**"
"""Among the named arguments of a call: there may be others."""
_MADE_UP_FORMS = (MADE_UP, MADE_UP.encode())


def is_tuple(value: Value) -> TypeGuard[tuple[Value, ...]]:
    return type(value) is tuple


def is_concrete(value: Value) -> bool:
    if is_tuple(value):
        return all(map(is_concrete, value))
    return isinstance(value, (*PRIMITIVES, slice, re.Pattern))


def bare(value: Value) -> Value:
    return value.value if type(value) is Absent else value


def is_lacking(value: Value) -> bool:
    """Whether it is as good as no credential: a default such as "guest" is not."""
    if type(value) is not Absent:
        return False
    held = value.value
    return type(held) is Mark or not held or held in _MADE_UP_FORMS


def apply(operation: Callable[..., Value], *values: Value) -> Value:
    """A pure operation, on operands that are known, absent or vary by route."""
    operands = [*map(bare, values)]
    varying = [value for value in values if type(value) is Varying]
    is_absent = any(type(value) is Absent for value in values)
    if not all(type(value) is Varying or is_concrete(value) for value in operands):
        return VAGUE if varying else Absent(UNKNOWN) if is_absent else UNKNOWN
    if not varying:
        result = _attempt(operation, operands)
        return Absent(result) if is_absent else result
    has_slice = any(type(value) is slice for value in operands)  # which cannot be hashed
    return (_varying.__wrapped__ if has_slice else _varying)(operation, *operands)


@lru_cache(maxsize=512, typed=True)
def _varying(operation: Callable[..., Value], *operands: Value) -> Varying:
    """The same question is the same object, so that a route answers it once."""
    varying = [value for value in operands if type(value) is Varying]

    def compute(sample: Sample) -> Value:
        given = [value.compute(sample) if type(value) is Varying else value for value in operands]
        return UNKNOWN if UNKNOWN in given else _attempt(operation, given)

    reads_path = any(value.reads_path for value in varying)
    hints = tuple(hint for value in operands for hint in _hints(value)) if reads_path else ()
    return Varying(compute, hints, reads_path, any(value.reads_method for value in varying))


def _attempt(operation: Callable[..., Value], operands: list[Value]) -> Value:
    try:
        result: Value = operation(*operands)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return UNKNOWN
    return tuple(cast("list[Value]", result)) if type(result) is list else result


def _hints(value: Value) -> list[str]:
    if is_tuple(value):
        return [hint for item in value for hint in _hints(item)]
    if isinstance(value, re.Pattern):
        literal = re.sub(r"\\[a-zA-Z]|\.[*+]", " ", cast("re.Pattern[str]", value).pattern)
        return re.findall(r"[\w/.-]+", literal.replace("\\", ""))
    return [value] if type(value) is str else [*value.hints] if type(value) is Varying else []


def same(left: Value, right: Value) -> bool:
    if type(left) is not type(right):
        return False
    if type(left) is Absent:
        return same(left.value, right.value)
    return left is right or (is_concrete(left) and operator.eq(left, right))


def plain_truth(value: Value) -> bool | None:
    value = bare(value)
    if type(value) is Mark:
        return None if value is UNKNOWN else value is not FALSY
    if is_tuple(value):
        return None if value == (UNKNOWN,) else bool(value)
    return bool(value) if isinstance(value, PRIMITIVES) else None


def joined(left: Value, right: Value) -> Value:
    """One value that stands for either."""
    if same(left, right):
        return left
    if any(x is HANDLER or isinstance(x, Closure | Model | Several) for x in (left, right)):
        options = (o for x in (left, right) for o in (x.options if type(x) is Several else [x]))
        return Several([*{id(option): option for option in options}.values()])
    truth = plain_truth(left)
    if truth is None or truth != plain_truth(right):
        if is_lacking(left) and is_lacking(right):
            return Absent(UNKNOWN)
        return VAGUE if Varying in (type(left), type(right)) else UNKNOWN
    value = None if bare(left) is bare(right) is None else TRUTHY if truth else FALSY
    return Absent(value) if not truth and Absent in (type(left), type(right)) else value


def lifted(m: Machine, value: Value, *, may_change: bool = False) -> Value:
    """A value of the set-up interpreter. What starts out empty is often filled in later."""
    value = m.force(value)
    if may_change and (value is None or (type(value) is Default and value.is_literal)):
        return UNKNOWN if m.read(value) is None else m.read(value)
    value = m.read(value)
    if value is MISSING or isinstance(value, Unknown | Either | Maybe):
        return UNKNOWN
    if isinstance(value, Seq):
        items = m.plain_items(value)
        if items is None or (may_change and not items and value.kind != "tuple"):
            return UNKNOWN
        return tuple(lifted(m, item) for item in items)
    if library_key(value) == "re.compile" and hasattr(value, "arguments"):
        return as_pattern(lifted(m, value.arguments.raw(0)), len(value.arguments.values()) > 1)
    return value


def as_pattern(regex: Value, has_flags: bool = False) -> Value:
    source = getattr(regex, "pattern", regex)
    return (compiled(source) or UNKNOWN) if isinstance(source, str) and not has_flags else UNKNOWN
