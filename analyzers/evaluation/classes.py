"""Project classes: bases, members and enums. A class body runs when a member is first needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..python import nodes as n
from .values import MISSING, Class, External, Generic, Lazy, Object, Scope, Unknown, Value

if TYPE_CHECKING:
    from .machine import Machine

_EMPTY_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"})
_ENUMS = ("Enum", "Choices", "Flag")


def namespace_of(m: Machine, cls: Class) -> Scope:
    if cls.namespace is None:
        outer = cls.scope
        eager = outer.module.scope.eager and m.relevance.may_route(cls.node)
        scope = cls.namespace = Scope(outer.module, outer, owner=cls, eager=eager, work=outer.work)
        conditions = m.conditions if outer.module.loading else ()
        m.force(Lazy(lambda: m.execute(cls.node.body, scope), conditions, work=outer.work))
    return cls.namespace


def mro_of(m: Machine, cls: Class) -> list[Value]:
    """Project classes, library names, and an `Unknown` for each base that is neither."""
    if cls.mro is None:
        cls.mro = [cls]
        chain: list[Value] = []
        for expression in cls.node.bases:
            base = m.read(m.later(lambda e=expression: m.evaluate(e, cls.scope)))
            base = m.options(base)[0].value if m.options(base) else None
            while isinstance(base, Generic):
                base = base.origin
            if isinstance(base, Object) and isinstance(base.maker, External):
                base = External(f"{base.maker.name}()")  # made by a call: `declarative_base()`
            if isinstance(base, Class):
                chain += mro_of(m, base)
            elif not isinstance(base, External):
                chain.append(Unknown("a base class is not known"))
            elif base.key not in _EMPTY_BASES:
                chain.append(base)
        # Keeping the last occurrence of each base agrees with C3 on real hierarchies.
        cls.mro = [cls, *reversed(dict.fromkeys(b for b in reversed(chain) if b is not cls))]
    return cls.mro


def library_bases(m: Machine, cls: Value) -> list[External]:
    if isinstance(cls, Class):
        return [base for base in mro_of(m, cls) if isinstance(base, External)]
    return [cls] if isinstance(cls, External) else []


def project_bases(m: Machine, cls: Class) -> list[Class]:
    return [base for base in mro_of(m, cls) if isinstance(base, Class)]


def find_in_class(m: Machine, cls: Class, name: str) -> Value:
    """The member as the project's classes define it, or `MISSING`."""
    for base in mro_of(m, cls):
        if isinstance(base, Class):
            value = namespace_of(m, base).vars.get(name, MISSING)
            if value is not MISSING:
                return value
    return MISSING


def member_names(m: Machine, cls: Class) -> list[str]:
    """In the order of definition, those of the bases first."""
    names = (
        name for base in reversed(project_bases(m, cls)) for name in namespace_of(m, base).vars
    )
    return [*dict.fromkeys(names)]


def fields_of(m: Machine, cls: Class) -> dict[str, tuple[n.Assign, Scope]]:
    """Each annotated member, own or inherited, with the scope in which to evaluate it."""
    fields: dict[str, tuple[n.Assign, Scope]] = {}
    for base in reversed(project_bases(m, cls)):
        scope = namespace_of(m, base)
        fields.update((name, (node, scope)) for name, node in base.annotations.items())
    return fields


def is_enum(m: Machine, cls: Value) -> bool:
    return any(base.last.endswith(_ENUMS) for base in library_bases(m, cls))


def enum_members(m: Machine, cls: Class) -> list[Value]:
    if not is_enum(m, cls):
        return []
    members = (m.attribute(cls, name) for name in member_names(m, cls))
    return [member for member in members if isinstance(member, Object) and member.maker is cls]


def enum_value(m: Machine, value: Value) -> Value:
    """An enum member's value; anything else as it is."""
    if type(value) is Object and "_value_" in value.attrs:
        return m.read(value.attrs["_value_"])
    return value
