"""REST framework's serializers and Ninja's model schemas: which a route sends, with what fields."""

from collections.abc import Iterator
from typing import NamedTuple

from ..evaluation.arguments import Arguments
from ..evaluation.classes import find_in_class, library_bases, member_names
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Class, Dict, Object, Seq, Value, library_key
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import find_all
from .describe import serializer_of
from .model import Route

_COMPUTED_FIELDS = ("MethodField", "BooleanField", "HiddenField")
_ONE_WAY = {"SerializerMethodField": "read_only", "ReadOnlyField": "read_only"}
_AUTOMATIC = ("auto_now", "auto_now_add", "editable")
_OWN_SERIALIZER = ("self.get_serializer", "self.serializer_class")
_MIXIN_METHODS = frozenset({"list", "create", "retrieve", "update", "partial_update"})


def sent_serializers(route: Route) -> list[Value]:
    """The view's `serializer_class`; or, if it has its own code, those whose `data` it returns."""
    m, function = route.machine, route.callable.function
    if function is None:
        return [serializer_of(route)]
    if route.entry.framework.name != "django":
        return []
    if function.node.words.any_of(_MIXIN_METHODS) and any(
        isinstance(node.value, n.Call) and last_name(node.value) in _MIXIN_METHODS
        for node in find_all(n.Return, function.node.body)
    ):
        return [serializer_of(route)]
    body = function.node.body
    assigned = {as_text(t): node.value for node in find_all(n.Assign, body) for t in node.targets}
    sent: list[Value] = []
    for node in find_all(n.Return, body):
        for part in _parts(node.value):
            if type(part) is n.Attr and part.name == "data":
                made = assigned.get(as_text(part.value), part.value)
                if type(made) is n.Call:
                    is_own = as_text(made.func) in _OWN_SERIALIZER
                    sent.append(
                        serializer_of(route) if is_own else m.annotation(made.func, function.scope)
                    )
    return sent


def _parts(node: n.Expr) -> Iterator[n.Expr]:
    """What is sent whole, by `Response(x)` or `Response({"key": x})`."""
    if type(node) is n.Call and last_name(node).lower().endswith("response"):
        for argument in (*node.args, *dict(node.keywords).values()):
            yield from _parts(argument)
    elif type(node) is n.Mapping:
        for _, value in node.pairs:
            yield from _parts(value)
    else:
        yield node


def texts_of(m: Machine, value: Value) -> list[str]:
    value = m.read(value)
    items = (m.read(item.value) for item in m.items(value)) if isinstance(value, Seq) else ()
    return [item for item in items if isinstance(item, str)]


class SerializerField(NamedTuple):
    name: str
    declaration: Value  # in the serializer, or `MISSING`
    column: Value  # in its model, or `MISSING`
    options: Arguments

    def option(self, name: str) -> Value:
        return self.options.get(None, name)

    @property
    def is_required(self) -> bool:
        is_known = isinstance(self.declaration, Object) or isinstance(self.column, Object)
        has_default = self.options.has("default") or self.option("blank") or self.option("null")
        return is_known and not has_default and self.option("required") in (None, True)


def is_serializer(m: Machine, cls: Class) -> bool:
    return any(base.last.endswith(("Serializer", "ModelSchema")) for base in library_bases(m, cls))


def sent_fields(m: Machine, cls: Class) -> Iterator[tuple[str, Value]]:
    """Each stored field that is written out, with its declaration if it has one."""
    if find_in_class(m, cls, "to_representation") is MISSING:
        for field in serializer_fields(m, cls):
            is_computed = library_key(field.declaration).endswith(_COMPUTED_FIELDS)
            if not (is_computed or field.option("write_only")):
                yield field.name, field.declaration


def serializer_fields(m: Machine, cls: Class) -> Iterator[SerializerField]:
    meta = m.read(find_in_class(m, cls, "Meta"))

    def option(name: str) -> Value:
        return m.read(find_in_class(m, meta, name)) if isinstance(meta, Class) else MISSING

    members = {name: m.read(find_in_class(m, cls, name)) for name in member_names(m, cls)}
    declared = [name for name, field in members.items() if isinstance(field, Object)]
    names, model = texts_of(m, option("fields")) or declared, option("model")
    if option("fields") == "__all__" or option("exclude") is not MISSING:
        names = [*declared, *_model_fields(m, model)]
    extra, dropped = option("extra_kwargs"), texts_of(m, option("exclude"))
    read_only = ["id", *texts_of(m, option("read_only_fields"))]
    for name in dict.fromkeys(names):
        field, column = members.get(name, MISSING), MISSING
        if name in dropped or field is None:
            continue
        if isinstance(field, Object):
            options = {**field.arguments.named}
        else:
            column = m.read(find_in_class(m, model, name)) if isinstance(model, Class) else MISSING
            options = {**column.arguments.named} if isinstance(column, Object) else {}
            is_automatic = not options.keys().isdisjoint(_AUTOMATIC)
            options["read_only"] = name in read_only or is_automatic
            settings = m.read(extra.get(name)) if isinstance(extra, Dict) else None
            options |= settings if isinstance(settings, Dict) else {}
        kind = library_key(field).rpartition(".")[2]
        options |= {_ONE_WAY[kind]: True} if kind in _ONE_WAY else {}
        yield SerializerField(name, field, column, Arguments(m, cls.place, named=options))


def _model_fields(m: Machine, model: Value) -> list[str]:
    bases = library_bases(m, getattr(model, "maker", model))
    is_user = any(base.last.endswith(("User", "get_user_model")) for base in bases)
    return (member_names(m, model) if isinstance(model, Class) else []) + ["password"] * is_user
