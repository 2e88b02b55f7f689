"""Reading and setting attributes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from . import settings
from .arguments import Arguments
from .builtin_methods import method_of
from .classes import find_in_class, is_enum, library_bases, mro_of, namespace_of
from .definitions import apply_decorators
from .imports import library_name, module_attribute
from .isolation import before_changing
from .library import LIBRARY
from .values import (
    MISSING,
    NOWHERE,
    PRIMITIVES,
    Bound,
    Class,
    Decorated,
    Default,
    Descriptor,
    Dict,
    Either,
    External,
    Function,
    Generic,
    Module,
    Native,
    Object,
    Seq,
    Super,
    Unknown,
    Value,
    undecorated,
)

if TYPE_CHECKING:
    from .machine import Machine


def attribute(m: Machine, owner: Value, name: str) -> Value:
    value = find_attribute(m, owner, name)
    return Unknown(f"the attribute `{name}` is not set") if value is MISSING else value


def find_attribute(m: Machine, owner: Value, name: str) -> Value:
    """The attribute, or `MISSING` where the value is known not to have it."""
    owner = m.force(owner)
    if type(owner) is Module:
        return module_attribute(m, owner, name)
    if type(owner) is Object:
        return _of_object(m, owner, name)
    if type(owner) is External:
        return _of_library_name(m, owner, name)
    if type(owner) is Unknown:
        return Unknown(owner.reason) if owner.prefix else owner
    if type(owner) is Class:
        return _of_class(m, owner, name)
    if type(owner) is Super:
        return _inherited(m, owner, name)
    if isinstance(owner, Function | Decorated):
        return _of_function(m, owner, name)
    if isinstance(owner, Either):
        return m.across([owner], partial(attribute, m, name=name))
    if isinstance(owner, Bound | Descriptor):
        if isinstance(owner, Descriptor) and name in ("setter", "deleter"):
            return Native(lambda arguments: owner)
        return find_attribute(m, owner.function, name)
    if isinstance(owner, Generic):
        return find_attribute(m, owner.origin, name)
    if isinstance(owner, (*PRIMITIVES, Default, Seq, Dict)):
        return method_of(m, owner, name)
    return Unknown(f"the attribute `{name}` is not known")


def _of_library_name(m: Machine, owner: External, name: str) -> Value:
    if name in LIBRARY.class_methods:
        return Native(partial(LIBRARY.class_methods[name], owner), name)
    if unbound := _unbound_library_method(owner, name):
        return unbound
    if (proxy := LIBRARY.proxies.get(owner.key)) and (value := proxy(m, name)) is not MISSING:
        return value
    if owner.owner is not None:
        return External(f"{owner.name}.{name}", owner.owner)
    return library_name(m, f"{owner.name}.{name}")


def _unbound_library_method(cls: External, name: str) -> Native | None:
    """`Base.__init__(self, ...)`."""
    table = LIBRARY.classes.get(cls.key)
    if not table or name not in table.methods:
        return None

    def run(arguments: Arguments) -> Value:
        receiver = arguments.get(0)
        if not isinstance(receiver, Object):
            return Unknown("its receiver is not known")
        return table.methods[name](
            receiver, arguments.replaced(*arguments.positional[1:], **arguments.named)
        )

    return Native(run, name)


def _of_object(m: Machine, obj: Object, name: str) -> Value:
    value = obj.attrs.get(name, MISSING)
    if value is not MISSING:
        return value
    cls = obj.maker
    if name == "__class__":
        return cls
    if name == "__dict__":
        return Dict(obj.attrs)
    value = _through(m, mro_of(m, cls) if isinstance(cls, Class) else [cls], obj, name)
    if isinstance(cls, External):
        return value
    if value is MISSING or (isinstance(value, External) and value.owner is obj):
        nested = settings.nested_default(m, obj, name)
        if nested is not MISSING:
            return nested
        fallback = find_in_class(m, cls, "__getattr__")
        if fallback is not MISSING and not name.startswith("__"):
            return m.call(fallback, obj.arguments.replaced(obj, name))
    return value


def _through(m: Machine, bases: list[Value], receiver: Value, name: str) -> Value:
    """The first definition along the bases, bound to the receiver."""
    unread: Value = MISSING
    for base in bases:
        if isinstance(base, Class):
            value = namespace_of(m, base).vars.get(name, MISSING)
            if value is not MISSING:
                return _bind(m, m.force(value), receiver, name)
        elif isinstance(base, External):
            value = _from_library(base, receiver, name)
            if value is not MISSING:
                return value
            table = LIBRARY.classes.get(base.key)
            fully_known = table.is_complete if table else base.name.startswith("builtins.")
            if unread is MISSING and not fully_known:
                called = "()" if isinstance(receiver, Object) else ""
                unread = External(f"{base.name}{called}.{name}", receiver)
        elif unread is MISSING:
            unread = base
    return unread


def _from_library(base: External, receiver: Value, name: str) -> Value:
    if name in LIBRARY.class_methods and isinstance(receiver, Class):
        return Native(partial(LIBRARY.class_methods[name], receiver), name)
    table = LIBRARY.classes.get(base.key)
    if table and name in table.class_methods:
        return Native(partial(table.class_methods[name], receiver), name)
    if table is None or not isinstance(receiver, Object):
        return MISSING
    if name in table.methods:
        return Native(partial(table.methods[name], receiver), name, receiver)
    if name in table.properties:
        return table.properties[name](receiver)
    return table.fallback(receiver, name) if table.fallback else MISSING


def _bind(m: Machine, member: Value, receiver: Value, name: str) -> Value:
    cls: Value = receiver.maker if isinstance(receiver, Object) else receiver
    inner = undecorated(member)
    if isinstance(inner, Descriptor):
        if inner.kind == "staticmethod":
            return inner.function
        if inner.kind == "classmethod":
            return Bound(inner.function, [cls])
        if inner.kind == "property" and receiver is cls:
            return inner
        return m.call(inner.function, Arguments(m, NOWHERE, [receiver]))
    if isinstance(inner, Function):
        return member if receiver is cls else Bound(member, [receiver])
    if receiver is not cls:
        return settings.instance_default(m, receiver, member)
    if (
        isinstance(cls, Class)
        and name[0] != "_"
        and is_enum(m, cls)
        and not isinstance(member, Class)
    ):
        return _enum_member(m, cls, name, member)
    return member


def _enum_member(m: Machine, cls: Class, name: str, value: Value) -> Value:
    if isinstance(value, Object) and value.maker is cls:
        return value
    if isinstance(value, Object) and isinstance(value.maker, External):  # `auto()`
        value = name.lower()
    attrs = {"name": name, "value": value, "_value_": value}
    member = namespace_of(m, cls).vars[name] = Object(cls, Arguments(m, cls.place), attrs=attrs)
    return member


def _of_class(m: Machine, cls: Class, name: str) -> Value:
    match name:
        case "__name__" | "__qualname__":
            return cls.node.name
        case "__module__":
            return cls.scope.module.name
        case "__mro__":
            return Seq(mro_of(m, cls), "tuple")
        case "__dict__":
            return Dict(namespace_of(m, cls).vars)
        case "__subclasses__":
            return Native(lambda arguments: _subclasses(m, cls))
        case "__init__" if find_in_class(m, cls, name) is MISSING:
            unbound = (_unbound_library_method(base, name) for base in library_bases(m, cls))
            return next(filter(None, unbound), MISSING)
        case _:
            return _through(m, mro_of(m, cls), cls, name)


def _subclasses(m: Machine, cls: Class) -> Seq:
    found = Seq()
    for path in m.relevance.files_using({cls.node.name}):
        module = m.load(m.codebase.index.key_of(path))
        for value in [*module.scope.vars.values()]:
            is_own = isinstance(value, Class) and value.scope.module is module
            if (
                is_own
                and value is not cls
                and cls in mro_of(m, value)[1 : len(value.node.bases) + 1]
            ):
                found.append(value)
    return found


def _inherited(m: Machine, proxy: Super, name: str) -> Value:
    receiver = m.force(proxy.receiver)
    cls = receiver.maker if isinstance(receiver, Object) else receiver
    if not isinstance(cls, Class) or proxy.after not in mro_of(m, cls):
        return Unknown("its receiver is not known")
    bases = mro_of(m, cls)
    value = _through(m, bases[bases.index(proxy.after) + 1 :], receiver, name)
    if name == "__init__" and (value is MISSING or isinstance(value, External)):
        return Native(lambda arguments: settings.set_fields(m, receiver, arguments))
    return value


def _of_function(m: Machine, function: Function | Decorated, name: str) -> Value:
    inner = undecorated(function)
    if not isinstance(inner, Function):
        return find_attribute(m, inner, name)
    if name in ("__name__", "__qualname__"):
        return inner.attrs.get(name, inner.node.name)
    if name == "__module__":
        return inner.scope.module.name
    if name == "__doc__":
        return Unknown("it is a docstring")
    for wrapper in apply_decorators(m, function):
        if isinstance(wrapper, Function | Object) and name in wrapper.attrs:
            return wrapper.attrs[name]
    return inner.attrs.get(name, MISSING)


def set_attribute(m: Machine, owner: Value, name: str, value: Value) -> None:
    target = undecorated(m.read(owner))
    if isinstance(target, Object):
        attrs, born = target.attrs, target.conditions
        before_changing(attrs, target.work)
    elif isinstance(target, Function):
        attrs, born = target.attrs, m.conditions
    elif isinstance(target, Class):
        attrs, born = namespace_of(m, target).vars, ()
        before_changing(attrs, target.scope.work)
    elif isinstance(target, Module):
        attrs, born = target.scope.vars, ()
        before_changing(attrs, target.scope.work)
    else:
        return
    if not m.switched_off_since(born) or find_attribute(m, target, name) is MISSING:
        attrs[name] = value
