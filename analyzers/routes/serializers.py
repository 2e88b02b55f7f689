"""REST framework's serializers and Ninja's model schemas: which a route sends, with what fields."""

from collections.abc import Iterator

from ..evaluation.classes import find_in_class, library_bases, member_names
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Class, Dict, Object, Seq, Value, library_key
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import find_all
from .describe import serializer_of
from .model import Route

_COMPUTED_FIELDS = ("MethodField", "BooleanField", "HiddenField")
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


def sent_fields(m: Machine, cls: Class) -> Iterator[tuple[str, Value]]:
    """Each stored field that is written out, with its declaration if it has one."""
    if find_in_class(m, cls, "to_representation") is not MISSING:
        return
    meta = m.read(find_in_class(m, cls, "Meta"))

    def option(name: str) -> Value:
        return m.read(find_in_class(m, meta, name)) if isinstance(meta, Class) else MISSING

    members = {name: m.read(find_in_class(m, cls, name)) for name in member_names(m, cls)}
    declared = [name for name, field in members.items() if isinstance(field, Object)]
    names = texts_of(m, option("fields")) or declared
    if option("fields") == "__all__" or option("exclude") is not MISSING:
        names = [*declared, *_model_fields(m, option("model"))]
    extra, dropped = option("extra_kwargs"), texts_of(m, option("exclude"))
    for name in dict.fromkeys(names):
        field = members.get(name, MISSING)
        if name in dropped or field is None or library_key(field).endswith(_COMPUTED_FIELDS):
            continue
        if isinstance(field, Object):
            is_hidden = field.arguments.get(None, "write_only")
        else:
            settings = m.read(extra.get(name)) if isinstance(extra, Dict) else None
            is_hidden = isinstance(settings, Dict) and m.read(settings.get("write_only"))
        if not is_hidden:
            yield name, field


def _model_fields(m: Machine, model: Value) -> list[str]:
    bases = library_bases(m, getattr(model, "maker", model))
    is_user = any(base.last.endswith(("User", "get_user_model")) for base in bases)
    return (member_names(m, model) if isinstance(model, Class) else []) + ["password"] * is_user
