"""The methods of text, lists and dicts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import containers
from .arguments import Arguments
from .choices import only_under
from .isolation import before_changing
from .values import (
    MISSING,
    Condition,
    Default,
    Dict,
    Either,
    Maybe,
    Native,
    Seq,
    Unknown,
    Value,
    as_default,
)

if TYPE_CHECKING:
    from .machine import Machine

_TEXT_METHODS = frozenset({
    "capitalize", "casefold", "count", "decode", "encode", "endswith", "find", "format",
    "format_map", "index", "isdigit", "isidentifier", "islower", "isupper", "join", "lower",
    "lstrip", "partition", "removeprefix", "removesuffix", "replace", "rfind", "rpartition",
    "rsplit", "rstrip", "split", "splitlines", "startswith", "strip", "title", "upper",
})  # fmt: skip
_ONLY_READING = frozenset({"copy", "get", "items", "keys", "union", "values"})


def method_of(m: Machine, owner: Value, name: str) -> Value:
    if isinstance(owner, Seq) and name in _LIST_METHODS:
        return Native(partial(_call, _LIST_METHODS, name, owner), name)
    if isinstance(owner, Seq) and owner.kind == "ModuleInfo" and name in ("name", "ispkg"):
        return owner[1 if name == "name" else 2]
    if isinstance(owner, Dict):
        if name in _DICT_METHODS:
            return Native(partial(_call, _DICT_METHODS, name, owner), name)
        if name in owner.methods:
            return Native(partial(owner.methods[name], owner), name)
    plain = owner.value if isinstance(owner, Default) else owner
    if isinstance(plain, str | bytes) and name in _TEXT_METHODS:
        return Native(partial(_text_method, owner, name), name)
    known = isinstance(plain, Seq | Dict) or hasattr(plain, name)
    return Unknown(f"`{name}` is not followed") if known else MISSING


def _call(methods: dict[str, Any], name: str, owner: Seq | Dict, arguments: Arguments) -> Value:
    if name not in _ONLY_READING:
        before_changing(owner, owner.work)
    return methods[name](owner, arguments)


def _text_method(text: Value, name: str, arguments: Arguments) -> Value:
    def run(receiver: Any, *positional: Any, **named: Any) -> Any:
        if name.startswith("format"):
            containers.refuse_wide_fields(receiver)
        elif name == "replace" and len(receiver) * len(positional[1]) > 10**7:
            raise ValueError
        return getattr(receiver, name)(*positional, **named)

    prefix = text.partition("{")[0] if name == "format" and isinstance(text, str) else ""
    values = [text, *arguments.positional]
    return containers.on_plain_values(arguments.machine, run, values, arguments.named, prefix)


def _append(target: Seq, arguments: Arguments) -> None:
    containers.extend(arguments.machine, target, Seq([arguments.raw(0)]))


def _extend(target: Seq, arguments: Arguments) -> None:
    for source in arguments.positional:
        containers.extend(arguments.machine, target, source)


def _insert(target: Seq, arguments: Arguments) -> None:
    position = arguments.get(0)
    item = only_under(arguments.raw(1), arguments.machine.conditions)
    target.insert(position if isinstance(position, int) else len(target), item)


def _remove(target: Seq, arguments: Arguments) -> None:
    m, unwanted = arguments.machine, arguments.get(0)
    if not m.conditions:
        found = [at for at, item in enumerate(target) if m.read(item) == unwanted]
        if isinstance(unwanted, Unknown):
            _forget(target, arguments)
        elif found:
            del target[found[0]]


def _forget(target: Seq | Dict, arguments: Arguments) -> Value:
    """For a change that is not followed: any item may be gone, and others may be there."""
    unknown = Unknown("the collection is changed at run time")
    if not arguments.machine.switched_off_since():
        maybe = (Condition(arguments.place),)
        if isinstance(target, Dict):
            target.update({key: only_under(value, maybe) for key, value in target.items()})
            target.open = True
        else:
            target[:] = [only_under(item, maybe) for item in (*target, unknown)]
    return unknown


def _clear(target: Seq | Dict, arguments: Arguments) -> None:
    if arguments.machine.pending(arguments.machine.conditions):
        _forget(target, arguments)
    else:
        target.clear()


def in_order(source: Value, arguments: Arguments) -> Seq:
    """As `sorted` gives them. Items whose keys are not known keep their order."""
    m, key = arguments.machine, arguments.get(None, "key")
    items = m.items(source, arguments.place)
    keys = [m.call(key, arguments.replaced(item.value)) if key else item.value for item in items]

    def positions(known: list[Any]) -> list[int]:
        reverse = arguments.get(None, "reverse") is True
        return sorted(range(len(known)), key=known.__getitem__, reverse=reverse)

    order = m.read(containers.on_plain_values(m, positions, [Seq(keys)]))
    if not isinstance(order, Seq):  # pairs such as (name, router)
        firsts = Seq(k[0] if isinstance(k, Seq) and k else k for k in map(m.read, keys))
        order = m.read(containers.on_plain_values(m, positions, [firsts]))
    if isinstance(order, Seq) and len(order) == len(items):
        items[:] = [items[int(at)] for at in order]
    else:  # an unknown item could stand anywhere, so no position is certain
        for item in items:
            if isinstance(m.read(item.value), Unknown | Either):
                item.conditions += (Condition(arguments.place),)
    return Seq(only_under(item.value, item.conditions) for item in items)


def _sort(target: Seq, arguments: Arguments) -> None:
    target[:] = in_order(target, arguments)


def _pop_item(target: Seq, arguments: Arguments) -> Value:
    position = arguments.get(0, default=-1)
    if not isinstance(position, int) or not -len(target) <= position < len(target):
        return Unknown("it is taken from a list at run time")
    if arguments.machine.plain_items(target) is None:
        return _forget(target, arguments)
    item = target[position] if arguments.machine.switched_off_since() else target.pop(position)
    return item.value if isinstance(item, Maybe) else item


_LIST_METHODS: dict[str, Callable[[Seq, Arguments], Value]] = {
    "append": _append,
    "add": _append,
    "extend": _extend,
    "update": _extend,
    "insert": _insert,
    "remove": _remove,
    "discard": _remove,
    "pop": _pop_item,
    "reverse": lambda target, arguments: target.reverse(),
    "sort": _sort,
    "clear": _clear,
    "copy": lambda target, arguments: Seq(target, target.kind),
    "union": lambda target, arguments: Seq(
        [*target, *containers.spread(arguments.machine, arguments.raw(0))], "set"
    ),
}


def _get(source: Dict, arguments: Arguments) -> Value:
    m = arguments.machine

    def find(key: Value) -> Value:
        value = containers.lookup(m, source, key)
        if value is not MISSING:
            return value
        fallback = arguments.raw(1, "default")
        return as_default(m.force(fallback), key) if source.holds_settings else fallback

    return m.across([arguments.raw(0, "key")], find)


def _pop_key(source: Dict, arguments: Arguments) -> Value:
    value = _get(source, arguments)
    if not arguments.machine.switched_off_since():
        source.pop(arguments.get(0), None)
    return value


def _set_default(target: Dict, arguments: Arguments) -> Value:
    m, key = arguments.machine, arguments.get(0)
    if key not in target:
        containers.store(m, target, key, arguments.raw(1))
    return _get(target, arguments)


def _update(target: Dict, arguments: Arguments) -> None:
    target.open |= arguments.open
    for source in (*arguments.positional, Dict(arguments.named)):
        containers.update(arguments.machine, target, source)


def _view(pick: Callable[[Value, Value], Value], source: Dict, arguments: Arguments) -> Seq:
    view = Seq()
    for key in arguments.machine.items(source, arguments.place):
        value = source.get(key.value, key.value)
        value = value.value if isinstance(value, Maybe) else value
        view.append(only_under(pick(key.value, value), key.conditions))
    return view


def copy_of(source: Dict) -> Dict:
    copy = Dict(source)
    copy.open, copy.holds_settings = source.open, source.holds_settings
    return copy


_DICT_METHODS: dict[str, Callable[[Dict, Arguments], Value]] = {
    "get": _get,
    "pop": _pop_key,
    "popitem": _forget,
    "clear": _clear,
    "setdefault": _set_default,
    "update": _update,
    "copy": lambda source, arguments: copy_of(source),
    "keys": partial(_view, lambda key, value: key),
    "values": partial(_view, lambda key, value: value),
    "items": partial(_view, lambda key, value: Seq([key, value], "tuple")),
}
