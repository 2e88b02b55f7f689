"""What the tables of several frameworks have in common."""

from collections.abc import Callable, Iterator

from ...evaluation.arguments import Arguments
from ...evaluation.classes import find_in_class, member_names
from ...evaluation.library import LibraryMethod
from ...evaluation.values import (
    Bound,
    Class,
    Decorated,
    External,
    Native,
    Object,
    Seq,
    Value,
    library_key,
)
from ..registry import Endpoint, Entry
from ..views import Operation, View, operations_for

UUID = "[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}"
SHORTCUTS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
ROUTE_DECORATORS = " ".join(f"@{word}" for word in ("/", "route", *SHORTCUTS))


def decorator(apply: Callable[[Value], object]) -> Native:
    """A decorator that gives back what it is applied to."""

    def run(arguments: Arguments) -> Value:
        apply(arguments.raw(0))
        return arguments.raw(0)

    return Native(run)


def forward(
    obj: Object, method: str, given: Arguments, *positional: Value, **named: Value
) -> Value:
    """Call another method as the framework would, so that a subclass's override of it runs.

    The registration keeps the place of the call that the project's own code made.
    """
    m = given.machine
    arguments = Arguments(m, given.place, [*positional], named, given.open)
    already = len(m.registered)
    result = m.call(m.attribute(obj, method), arguments, at_once=True)
    for entry in m.registered[already:]:
        if isinstance(entry, Entry):
            entry.options.place = given.place
    return result


def without(arguments: Arguments, *names: str) -> dict[str, Value]:
    return {name: value for name, value in arguments.named.items() if name not in names}


def shortcut(verb: str, route_method: str, path_name: str) -> LibraryMethod:
    """`.get(path)` is `.route(path, methods=["GET"])`."""

    def run(obj: Object, arguments: Arguments) -> Value:
        named = {**without(arguments, path_name), "methods": Seq([verb.upper()])}
        return forward(obj, route_method, arguments, arguments.raw(0, path_name), **named)

    return run


def marked_methods(owner: Object, *keys: str) -> Iterator[tuple[str, Arguments, Value]]:
    """Each method under one of these decorators: its last name, its arguments, the bound method."""
    m, cls = owner.arguments.machine, owner.maker
    if not isinstance(cls, Class):
        return
    for name in member_names(m, cls):
        member = m.read(find_in_class(m, cls, name))
        while isinstance(member, Decorated):
            mark, member = member.decoration, member.inner
            if mark.arguments and library_key(mark.callee) in keys:
                yield mark.callee.last, mark.arguments, Bound(member, [owner])


def listed_operations(endpoint: Endpoint, view: View) -> list[Operation]:
    return operations_for(endpoint.options.machine, endpoint.methods, view)


def holding(entry: Entry) -> Object:
    """A value for an entry that is put in a list, as `Route(...)` and `path(...)` are."""
    return Object(External(f"{entry.framework.name}.Route"), entry.options, state=entry)
