"""From whatever was registered to the function or class that handles the request."""

from __future__ import annotations

from typing import NamedTuple

from ...core.entity import Entity
from ..evaluation.arguments import Arguments
from ..evaluation.classes import enum_value, find_in_class
from ..evaluation.library import LIBRARY
from ..evaluation.machine import Machine
from ..evaluation.values import (
    MISSING,
    Bound,
    Class,
    Decorated,
    Decoration,
    Descriptor,
    External,
    Function,
    Lazy,
    Object,
    Value,
)
from ..python.nodes import ParameterKind

VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
_DEEPEST_WRAPPING = 40


class ClassView(NamedTuple):
    """The state of what `as_view()` returns."""

    cls: Value


class Declared(NamedTuple):
    """The state of a handler that is declared now and registered later, as Litestar's are."""

    function: Value
    methods: Value


class View(Entity):
    target: Value  # a Function, a Class, a library's name, or something unknown
    decorations: list[Decoration] = []  # outermost first
    receiver: Value = None  # the instance or class of a method
    given: list[Value] = []  # positional arguments already bound
    given_names: dict[str, Value] = {}
    options: Arguments | None = None  # of `as_view()`

    @property
    def function(self) -> Function | None:
        return self.target if isinstance(self.target, Function) else None


class Operation(NamedTuple):
    """One HTTP method of a view. `member` is the method of a class view that serves it."""

    method: str
    member: str = ""


def _as_view(cls: Value, arguments: Arguments) -> Value:
    return Object(External("as_view"), arguments, state=ClassView(cls))


LIBRARY.class_methods.update(as_view=_as_view, as_asgi=_as_view)


def unwrap(m: Machine, value: Value) -> View:
    view = View(None)
    for _ in range(_DEEPEST_WRAPPING):
        inner = _peel(m, value, view)
        if inner is MISSING:
            break
        value = inner
    view.target = value
    return view


def _peel(m: Machine, value: Value, view: View) -> Value:
    """What is inside one layer of wrapping, which is noted on the view; or `MISSING`."""
    if isinstance(value, Lazy):
        result = m.read(value)
        if (
            not isinstance(result, Function | Decorated | Object | Class | Bound)
            and value.arguments
        ):
            inner = _wrapped_argument(m, value.callee, value.arguments, view)
            return result if inner is MISSING else inner
        return result
    if isinstance(value, Decorated):
        view.decorations.append(value.decoration)
        return value.inner
    if isinstance(value, Descriptor):
        return value.function
    if isinstance(value, Bound):
        view.given[:0] = value.positional
        view.given_names.update(value.named or {})
        if value.named is None:
            view.receiver = value.positional[0]
        return value.function
    if isinstance(value, Function):
        return _inside_wrapper(m, value, view)
    if isinstance(value, Object):
        if isinstance(value.state, ClassView):
            view.options = value.arguments
            return value.state.cls
        if isinstance(value.maker, Class):
            callable_ = find_in_class(m, value.maker, "__call__") is not MISSING
            return m.attribute(value, "__call__") if callable_ else MISSING
        return _wrapped_argument(m, value.maker, value.arguments, view)
    options = m.options(value)
    return options[0].value if options and options[0].value is not value else MISSING


def _is_view(m: Machine, value: Value) -> bool:
    value = m.read(value)
    if isinstance(value, Object) and isinstance(value.maker, External) and value.state is None:
        return any(_is_view(m, inner) for inner in value.arguments.positional[:1])
    return isinstance(value, Function | Decorated | Bound) or (
        isinstance(value, Object) and isinstance(value.state, ClassView)
    )


def _wrapped_argument(m: Machine, callee: Value, arguments: Arguments, view: View) -> Value:
    """`login_required(view)`, and `cache_page(60)(view)`."""
    inner = next((value for value in arguments.positional[:2] if _is_view(m, value)), MISSING)
    if inner is not MISSING:
        factory = callee.owner if isinstance(callee, External) else None
        if isinstance(factory, Object) and callee.name.endswith("()"):
            view.decorations.append(
                Decoration(factory.maker, factory.arguments, factory, arguments.place)
            )
        else:
            view.decorations.append(Decoration(callee, None, callee, arguments.place))
    return inner


def _inside_wrapper(m: Machine, function: Function, view: View) -> Value:
    decorator = function.scope.function
    inner = function.attrs.get("__wrapped__", MISSING)
    forwards = any(p.kind is ParameterKind.KWARGS for p in function.node.parameters)
    if inner is MISSING and decorator and forwards:
        given = (function.scope.vars.get(p.name) for p in decorator.node.parameters[:2])
        inner = next((value for value in given if _is_view(m, value)), MISSING)
    if inner is not MISSING and decorator:
        view.decorations.append(Decoration(decorator, None, decorator, decorator.place))
    return inner


def defined_verbs(m: Machine, cls: Value) -> list[Operation]:
    """The HTTP methods that a project class defines as methods of its own."""
    if not isinstance(cls, Class):
        return []
    return [
        Operation(verb.upper(), verb)
        for verb in VERBS
        if (member := find_in_class(m, cls, verb)) is not MISSING and m.read(member) is not None
    ]


def listed_methods(m: Machine, methods: Value) -> list[str] | None:
    """Upper-case method names from a list or one name; none if they are not known."""
    value = m.read(methods)
    items = m.plain_items(value) if isinstance(value, list) else [value]
    names: list[str] = []
    for item in items if items is not None else [None]:
        name = enum_value(m, m.read(item))
        if isinstance(name, External) and name.last.lower() in VERBS:  # `HTTPMethod.GET`
            name = name.last
        if not isinstance(name, str):
            return None
        names.append(name.upper())
    return [*dict.fromkeys(names)]


def operations_for(m: Machine, methods: Value, view: View) -> list[Operation]:
    """For methods that were listed at registration. `*` stands for a list that is not known."""
    by_class = isinstance(view.target, Class)
    names = listed_methods(m, methods) or ["*"]
    return [Operation(name, name.lower() if by_class and name != "*" else "") for name in names]


def name_of(value: Value) -> str:
    """The dotted name of a function, a class or a library's value."""
    if isinstance(value, Object):
        value = value.maker
    if isinstance(value, Function | Class | External):
        return value.name.removesuffix("()")
    return "<unknown>"
