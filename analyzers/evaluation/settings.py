"""Models and settings classes: their fields, and the defaults that an instance starts with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .arguments import Arguments
from .classes import fields_of, find_in_class, library_bases
from .values import (
    MISSING,
    Class,
    Default,
    External,
    Generic,
    Module,
    Object,
    Unknown,
    Value,
    as_default,
    library_key,
)

if TYPE_CHECKING:
    from .machine import Machine

_FIELDS = frozenset(
    {"pydantic.Field", "sqlmodel.Field", "dataclasses.field", "attr.ib", "attr.field"}
    | {"attrs.field", "msgspec.field"}
)
_SETTINGS_NAMES = ("Settings", "Config", "Configuration", "Options")


def is_field(value: Value) -> bool:
    return isinstance(value, Object) and library_key(value) in _FIELDS


def field_default(m: Machine, member: Value) -> Value:
    """What an instance has where its class has `member`."""
    if not is_field(member):
        return as_default(member)
    arguments: Arguments = member.arguments
    if "default" not in member.attrs:
        factory = arguments.raw(None, "default_factory") or arguments.raw(None, "factory")
        with m.apart():
            value = m.force(
                m.call(factory, arguments.replaced())
                if factory
                else arguments.raw(0, "default", MISSING)
            )
        required = value is MISSING or library_key(value) == "builtins.Ellipsis"
        member.attrs["default"] = Unknown("the setting has no default") if required else value
    return as_default(member.attrs["default"])


def instance_default(m: Machine, obj: Object, member: Value) -> Value:
    """As `field_default`, but a plain record that the code fills in holds no settings."""
    given = obj.arguments
    is_record = (given.positional or given.named) and not (
        given.open or library_bases(m, obj.maker) or _is_settings_class(m, obj.maker)
    )
    value = field_default(m, member)
    return value.value if is_record and isinstance(value, Default) else value


def set_fields(m: Machine, obj: Value, arguments: Arguments) -> None:
    """The generated `__init__` of a dataclass, a model or a named tuple."""
    if isinstance(obj, Object) and isinstance(obj.maker, Class):
        if arguments.positional:
            obj.attrs.update(zip(fields_of(m, obj.maker), arguments.positional, strict=False))
        obj.attrs.update(arguments.named)


def nested_default(m: Machine, obj: Object, name: str) -> Value:
    """A field with no value of its own, whose annotation is a settings class or holds a default."""
    declared = fields_of(m, obj.maker).get(name) if isinstance(obj.maker, Class) else None
    if declared is None or declared[0].annotation is None:
        return MISSING
    annotation = m.read(m.evaluate(declared[0].annotation, declared[1]))
    if isinstance(annotation, Generic):
        for extra in map(m.force, annotation.arguments[1:]):
            if is_field(extra):
                return field_default(m, extra)
    key = f"<default of {name}>" if m.is_set_up else name  # asking is not to look like setting
    if key not in obj.attrs:
        with m.apart():
            obj.attrs[key] = default_settings(m, annotation) or Unknown(f"`{name}` has no default")
    return obj.attrs[key]


def _is_settings_class(m: Machine, cls: Class | External) -> bool:
    names = [base.name for base in (cls, *library_bases(m, cls))]
    return any(name.endswith(_SETTINGS_NAMES) for name in names) and not names[-1].endswith(
        ".AppConfig"
    )


def holds_settings(m: Machine, owner: Value) -> bool:
    if isinstance(owner, Object):
        return _is_settings_class(m, owner.maker)
    return isinstance(owner, Module) and any(word in owner.name for word in ("settings", "conf"))


def default_settings(m: Machine, annotation: Value) -> Object | None:
    """An instance with nothing but defaults, where the annotation names a settings class."""
    cls = m.read(annotation)
    if isinstance(cls, Generic):
        return next(filter(None, (default_settings(m, part) for part in cls.arguments)), None)
    if not isinstance(cls, Class):
        return None
    if not _is_settings_class(m, cls):
        return None
    obj = Object(cls, Arguments(m, cls.place))
    if (
        not library_bases(m, cls)
        and (initializer := find_in_class(m, cls, "__init__")) is not MISSING
    ):
        m.call(initializer, obj.arguments.replaced(obj), at_once=True)
    return obj
