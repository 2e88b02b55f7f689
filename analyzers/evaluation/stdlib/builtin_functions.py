"""Built-in functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import containers
from ..arguments import Arguments
from ..builtin_methods import copy_of, in_order
from ..choices import is_opaque, only_under
from ..classes import member_names, mro_of
from ..library import LIBRARY
from ..operators import concatenate, unknown_from
from ..settings import holds_settings
from ..values import (
    MISSING,
    PRIMITIVES,
    Bound,
    Class,
    Condition,
    Decorated,
    Dict,
    External,
    Function,
    Generic,
    Module,
    Native,
    Object,
    Seq,
    Unknown,
    Value,
    as_default,
)

_CALLABLES = (Function, Decorated, Bound, Native, Class)
_PLAIN_TYPES = frozenset({"str", "int", "float", "bool", "bytes", "list", "tuple", "set", "dict"})


def pure(function: Callable[..., Any], arguments: Arguments) -> Value:
    m = arguments.machine
    return containers.on_plain_values(m, function, arguments.positional, arguments.named)


for _function in (int, float, range, min, max, abs):
    LIBRARY.functions[f"builtins.{_function.__name__}"] = partial(pure, _function)


def _collection(kind: str, arguments: Arguments) -> Value:
    items = containers.spread(arguments.machine, arguments.raw(0))
    return Seq(dict.fromkeys(items) if kind == "set" else items, kind)


LIBRARY.function("builtins.list", "builtins.iter", "collections.deque")(
    partial(_collection, "list")
)
LIBRARY.function("builtins.tuple")(partial(_collection, "tuple"))
LIBRARY.function("builtins.set", "builtins.frozenset")(partial(_collection, "set"))
LIBRARY.function("builtins.print", "builtins.delattr")(lambda arguments: None)


@LIBRARY.function("builtins.str")
def _str(arguments: Arguments) -> Value:
    return concatenate(arguments.machine, arguments.positional[:1])


@LIBRARY.function("builtins.bool")
def _bool(arguments: Arguments) -> Value:
    m = arguments.machine

    def decide(value: Value) -> Value:
        holds = m.truth(value)
        return unknown_from(value) if holds is None else holds

    return m.across([arguments.raw(0)], decide)


@LIBRARY.function("builtins.len")
def _len(arguments: Arguments) -> Value:
    m = arguments.machine

    def count(value: Value) -> Value:
        items = m.plain_items(value)
        return unknown_from(value) if items is None else len(items)

    return m.across([arguments.raw(0)], count)


@LIBRARY.function("builtins.dict", "collections.OrderedDict")
def _dict(arguments: Arguments) -> Value:
    result = Dict()
    for source in arguments.positional:
        containers.update(arguments.machine, result, source)
    result.update(arguments.named)
    result.open |= arguments.open
    return result


@LIBRARY.function("copy.copy", "copy.deepcopy")
def _copy(arguments: Arguments) -> Value:
    value = arguments.machine.force(arguments.raw(0))
    if isinstance(value, Seq):
        return Seq(value, value.kind)
    return copy_of(value) if isinstance(value, Dict) else value


@LIBRARY.function("builtins.sorted")
def _sorted(arguments: Arguments) -> Value:
    return in_order(arguments.raw(0), arguments)


@LIBRARY.function("builtins.reversed")
def _reversed(arguments: Arguments) -> Value:
    return Seq(containers.spread(arguments.machine, arguments.raw(0))[::-1])


@LIBRARY.function("builtins.enumerate")
def _enumerate(arguments: Arguments) -> Value:
    start = arguments.get(1, "start", 0)
    items = enumerate(arguments.machine.items(arguments.raw(0)), start if type(start) is int else 0)
    return Seq(only_under(Seq([at, item.value], "tuple"), item.conditions) for at, item in items)


@LIBRARY.function("builtins.zip")
def _zip(arguments: Arguments) -> Value:
    columns = [arguments.machine.plain_items(source) for source in arguments.positional]
    known = [column for column in columns if column is not None]
    if len(known) < len(columns):
        return Unknown("the lists are zipped at run time")
    return Seq(Seq(row, "tuple") for row in zip(*known, strict=False))


@LIBRARY.function("builtins.map")
def _map(arguments: Arguments) -> Value:
    m, results = arguments.machine, Seq()
    several = len(arguments.positional) > 2
    source = _zip(arguments.replaced(*arguments.positional[1:])) if several else arguments.raw(1)
    for item in m.items(source, arguments.place):
        row = item.value if several and isinstance(item.value, Seq) else [item.value]
        with m.under(item.conditions):
            result = m.call(arguments.raw(0), arguments.replaced(*row))
        results.append(only_under(result, item.conditions))
    return results


def filtered(arguments: Arguments, source: Value, test: Callable[[Value], Value]) -> Seq:
    m, kept = arguments.machine, Seq()
    for item in m.items(source, arguments.place):
        holds = m.truth(test(item.value))
        if holds is not False:
            extra = () if holds else (Condition(arguments.place),)
            kept.append(only_under(item.value, item.conditions + extra))
    return kept


@LIBRARY.function("builtins.filter")
def _filter(arguments: Arguments) -> Value:
    m, test = arguments.machine, arguments.get(0)
    return filtered(
        arguments, arguments.raw(1), lambda x: m.call(test, arguments.replaced(x)) if test else x
    )


def _quantify(decisive: bool, arguments: Arguments) -> Value:
    m = arguments.machine

    def decide(source: Value) -> Value:
        items = m.plain_items(source)
        answers = {None} if items is None else {m.truth(item) for item in items}
        if decisive in answers:
            return decisive
        return Unknown("it is decided at run time") if None in answers else not decisive

    return m.across([arguments.raw(0)], decide)


LIBRARY.function("builtins.any")(partial(_quantify, True))
LIBRARY.function("builtins.all")(partial(_quantify, False))


@LIBRARY.function("builtins.next")
def _next(arguments: Arguments) -> Value:
    items = arguments.machine.plain_items(arguments.raw(0))
    if items is None:
        return Unknown("it is chosen at run time")
    return items[0] if items else arguments.raw(1)


@LIBRARY.function("builtins.getattr")
def _getattr(arguments: Arguments) -> Value:
    m = arguments.machine

    def find(owner: Value, name: Value) -> Value:
        if not isinstance(name, str):
            return unknown_from(name)
        value = m.find_attribute(owner, name)
        if value is not MISSING:
            return value
        if len(arguments.positional) < 3:
            return m.fail("AttributeError", f"the attribute `{name}` is not set")
        fallback = m.force(arguments.raw(2))
        return as_default(fallback) if holds_settings(m, owner) else fallback

    return m.across([arguments.raw(0), arguments.raw(1)], find)


@LIBRARY.function("builtins.hasattr")
def _hasattr(arguments: Arguments) -> Value:
    m = arguments.machine

    def has(owner: Value, name: Value) -> Value:
        if not isinstance(name, str) or is_opaque(owner):
            return unknown_from(owner)
        value = m.find_attribute(owner, name)
        if isinstance(value, External) and value.owner is owner:
            return unknown_from(value)  # a library base class may have it
        return value is not MISSING

    return m.across([arguments.raw(0), arguments.raw(1)], has)


@LIBRARY.function("builtins.setattr")
def _setattr(arguments: Arguments) -> None:
    if isinstance(name := arguments.get(1), str):
        arguments.machine.set_attribute(arguments.raw(0), name, arguments.raw(2))


def names_in(arguments: Arguments, owner: Value) -> list[str] | None:
    m = arguments.machine
    if isinstance(owner, Module):
        return [*m.every_name(owner)]
    if isinstance(owner, Object) and isinstance(owner.maker, Class):
        return [*dict.fromkeys([*member_names(m, owner.maker), *owner.attrs])]
    return member_names(m, owner) if isinstance(owner, Class) else None


@LIBRARY.function("builtins.dir")
def _dir(arguments: Arguments) -> Value:
    names = names_in(arguments, arguments.get(0))
    return unknown_from(arguments.get(0)) if names is None else Seq(sorted(names))


@LIBRARY.function("builtins.vars")
def _vars(arguments: Arguments) -> Value:
    owner = arguments.get(0)
    if isinstance(owner, Module):
        return Dict(arguments.machine.every_name(owner))
    return arguments.machine.attribute(owner, "__dict__")


@LIBRARY.function("builtins.callable")
def _callable(arguments: Arguments) -> Value:
    value = arguments.get(0)
    return (
        unknown_from(value)
        if isinstance(value, Unknown | External | Object)
        else isinstance(value, _CALLABLES)
    )


def _type_of(value: Value) -> Value:
    if isinstance(value, Object):
        return value.maker
    if isinstance(value, (*PRIMITIVES, Seq, Dict)):
        name = value.kind if isinstance(value, Seq) else value.__class__.__name__
        return External(f"builtins.{name.lower()}")
    if isinstance(value, Class):
        return External("builtins.type")
    if isinstance(value, Module):
        return External("types.ModuleType")
    return External("types.FunctionType") if isinstance(value, _CALLABLES) else unknown_from(value)


@LIBRARY.function("builtins.type")
def _type(arguments: Arguments) -> Value:
    if len(arguments.positional) == 3:  # a class made at run time behaves as its first base
        bases = arguments.machine.plain_items(arguments.raw(1))
        return bases[0] if bases else Unknown("the class is made at run time")
    return _type_of(arguments.get(0))


def _derives(arguments: Arguments, cls: Value) -> Value:
    m, wanted = arguments.machine, arguments.get(1)
    kinds = wanted.arguments if isinstance(wanted, Generic) else wanted
    kinds = [m.read(kind) for kind in (kinds if isinstance(kinds, list) else [kinds])]  # pyright: ignore
    bases = mro_of(m, cls) if isinstance(cls, Class) else [cls]
    library = {base.key for base in bases if isinstance(base, External)}
    if any(kind in bases or (isinstance(kind, External) and kind.key in library) for kind in kinds):
        return True
    if any(isinstance(value, Unknown) for value in (*bases, *kinds)):
        return Unknown("its type is not known")
    if all(isinstance(kind, Class) for kind in kinds):
        return False
    # What a library class inherits from is not known, unless a table has both.
    tabled = all(
        key in LIBRARY.classes or key.removeprefix("builtins.") in _PLAIN_TYPES
        for key in (kind.key for kind in kinds if isinstance(kind, External))
    )
    plain = all(key.startswith(("builtins.", "types.")) for key in library)
    abstract = any(getattr(k, "name", "").startswith(("collections.", "typing.")) for k in kinds)
    return False if (tabled or plain) and not abstract else Unknown("its type is not known")


@LIBRARY.function("builtins.isinstance")
def _isinstance(arguments: Arguments) -> Value:
    def check(value: Value) -> Value:
        if isinstance(value, External) and value.owner is None and value.key in LIBRARY.classes:
            return _derives(arguments, External("builtins.type"))
        return unknown_from(value) if is_opaque(value) else _derives(arguments, _type_of(value))

    return arguments.machine.across([arguments.raw(0)], check)


@LIBRARY.function("builtins.issubclass")
def _issubclass(arguments: Arguments) -> Value:
    return _derives(arguments, arguments.get(0))
