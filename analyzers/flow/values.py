"""What is known of a value inside a function: what it is, and where it came from."""

from __future__ import annotations

from typing import Any, Final, Literal

import msgspec

from ..evaluation.values import Class, Scope
from ..python import nodes as n

# Marks. `SQL`, `HOST` and `PATH` say for which sink request data is still dangerous.
UNLISTED: Final = 64  # no look-up has found it, so it is not the name of something that exists
UNRESOLVED: Final = 128  # it may hold `..`, so how it starts says nothing of where it leads
SQL: Final = 1 | UNLISTED
HOST: Final = 2
PATH: Final = 4 | UNRESOLVED
REQUEST: Final = 8
SECRET: Final = 16
DIGEST: Final = 32
DANGERS: Final = SQL | HOST | PATH
UNTRUSTED: Final = DANGERS | REQUEST

UNKNOWN_PART: Final = "\0"
_DEEPEST_SHAPE = 3


class Frozen(msgspec.Struct, frozen=True, cache_hash=True):
    pass


class Flow(Frozen, frozen=True):
    ref: Any = None
    """One of the classes below, a value of the set-up interpreter, or None if it is not known."""
    marks: int = 0

    def holds(self, marks: int) -> bool:
        """As a whole, or in a field."""
        fields = self.ref.fields if type(self.ref) is Shape else ()
        return bool(self.marks & marks) or any(value.marks & marks for _, value in fields)

    def without(self, marks: int) -> Flow:
        if not self.marks & marks:
            return self
        ref = self.ref
        if type(ref) is Shape:
            ref = Shape(ref.kind, tuple((k, v.without(marks)) for k, v in ref.fields), ref.cls)
        return Flow(ref, self.marks & ~marks)


class Text(Frozen, frozen=True):
    """A string. Each part that is not known is written as `UNKNOWN_PART`."""

    text: str
    is_setting: bool = False  # only a default, which a deployment may change

    @property
    def literal(self) -> str | None:
        return None if self.is_setting or UNKNOWN_PART in self.text else self.text


class Fixed(Frozen, frozen=True):
    """True, False, None or a number, written in the code."""

    value: Any


class Shape(Frozen, frozen=True):
    """A value whose parts are told apart. A dict's keys are always the code's own."""

    kind: Literal["instance", "dict", "tuple", "list", "form"]
    fields: tuple[tuple[Any, Flow], ...] = ()  # a list has one, which stands for every item
    cls: Class | None = None

    def get(self, key: object) -> Flow | None:
        return next((value for name, value in self.fields if name == key), None)


class Typed(Frozen, frozen=True):
    """Known only by an annotation, which is resolved if the value is ever looked into."""

    annotation: n.Expr
    scope: Scope


class Method(Frozen, frozen=True):
    """A function with its first arguments: a bound method, or a partial."""

    function: Any
    given: tuple[Flow, ...]
    in_thread: bool = False


class Kind(Frozen, frozen=True):
    name: str


THE_REQUEST: Final = Kind("request")
HEADERS: Final = Kind("the request's headers")
PATH_PARAMETERS: Final = Kind("the parameters in the request's path")
HARMLESS: Final = Kind("a number, a flag, a hash or a masked secret")
RANDOM_ID: Final = Kind("a new UUID, which is a secret only if its name says so")
COLUMN: Final = Kind("an ORM column")
SQL_CLAUSE: Final = Kind("SQL text inside a statement object")

NOTHING: Final = Flow()
SCALAR: Final = Flow(HARMLESS)
FROM_CALLER: Final = Flow(None, UNTRUSTED)
_NONE = Fixed(None)


def shaped(kind: Any, fields: list[tuple[Any, Flow]], cls: Class | None = None) -> Flow:
    """An instance's marks stay with its fields; a collection also has them as a whole."""
    marks = 0
    if kind != "instance":
        for _, value in fields:
            marks |= value.marks
    return Flow(
        Shape(kind, tuple((key, _shallow(value, 1)) for key, value in fields[:40]), cls), marks
    )


def _shallow(flow: Flow, depth: int) -> Flow:
    ref = flow.ref
    if type(ref) is not Shape or not ref.fields:
        return flow
    fields = (
        () if depth >= _DEEPEST_SHAPE else tuple((k, _shallow(v, depth + 1)) for k, v in ref.fields)
    )
    return Flow(Shape(ref.kind, fields, ref.cls), flow.marks)


def list_of(item: Flow) -> Flow:
    return shaped("list", [(0, item)])


def join(a: Flow, b: Flow) -> Flow:
    """What is known of a value that may be either."""
    if a is b or a == b:
        return a
    return Flow(_join_refs(a, b), a.marks | b.marks)


def join_all(flows: list[Flow]) -> Flow:
    result = flows[0] if flows else NOTHING
    for flow in flows[1:]:
        result = join(result, flow)
    return result


def _common_start(a: str, b: str) -> str:
    return a[
        : next(
            (at for at, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), len(b)
        )
    ]


def _join_refs(left: Flow, right: Flow) -> Any:
    a, b = left.ref, right.ref
    if a == b:
        return a
    if type(a) is Text and type(b) is Text:
        if bool(left.marks & UNTRUSTED) != bool(right.marks & UNTRUSTED):
            return a if left.marks & UNTRUSTED else b
        return Text(_common_start(a.text, b.text) + UNKNOWN_PART)
    if type(a) is Shape and type(b) is Shape and a.cls is b.cls:
        if a.kind == b.kind:
            fields = dict(a.fields)
            for key, value in b.fields:
                fields[key] = join(fields.get(key, value), value)
            return Shape(a.kind, tuple(fields.items()), a.cls)
        return None
    for one, other, other_marks in ((a, b, right.marks), (b, a, left.marks)):
        is_constant = type(one) is Text or type(one) is Fixed
        if one is not None and not is_constant and (other is None or other == _NONE):
            return None if other_marks and (type(one) is Shape or one is HARMLESS) else one
    return SQL_CLAUSE if SQL_CLAUSE in (a, b) else None
