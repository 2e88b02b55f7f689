"""Looking into a value: its attributes, its keys and its items."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from ..evaluation.classes import find_in_class, is_enum, library_bases, namespace_of, project_bases
from ..evaluation.values import (
    MISSING,
    Class,
    Descriptor,
    External,
    Function,
    Module,
    Object,
    undecorated,
)
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import walk
from . import tables
from .secret_names import is_a_label, is_list_of_secrets, marks_of_name
from .typing_flows import lift, of_type, resolved, ruled_out_by
from .values import (
    COLUMN,
    DANGERS,
    DIGEST,
    HARMLESS,
    HEADERS,
    HOST,
    NOTHING,
    PATH_PARAMETERS,
    RANDOM_ID,
    SCALAR,
    SECRET,
    THE_REQUEST,
    UNTRUSTED,
    Fixed,
    Flow,
    Method,
    Shape,
    Text,
    Typed,
    join_all,
)

if TYPE_CHECKING:
    from .frame import Frame

_FORM_DATA = frozenset({"cleaned_data", "validated_data", "data"})
_REQUEST_PARTS = {
    "headers": HEADERS, "META": HEADERS, "path_params": PATH_PARAMETERS,
    "view_args": PATH_PARAMETERS,
}  # fmt: skip
_TIDIES = frozenset({"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "title"})
_LEXERS = frozenset({"tokenize", "lex", "generate_tokens", "get_tokens", "findall", "finditer"})
_VALIDATOR_DECORATORS = frozenset({"validator", "field_validator"})


def named(frame: Frame, flow: Flow, name: str) -> Flow:
    """A value under a secret's name is a secret, unless it is known to be something else."""
    marks = marks_of_name(name)
    if not marks or flow.marks & (SECRET | DIGEST):
        return flow
    ref = resolved(frame.m, flow).ref
    if type(ref) is Text:
        is_plain = not is_a_label(ref.text, name) or (ref.is_setting and not ref.text)
    elif type(ref) is External:
        is_plain = ref.last in tables.GIVES_TEXT
        flow = Flow(None, flow.marks) if is_plain else flow
    else:
        is_plain = ref is None or (ref is RANDOM_ID and name != "token")
    return Flow(flow.ref, flow.marks | marks) if is_plain else flow


def attribute(frame: Frame, owner: Flow, name: str) -> Flow:
    owner = resolved(frame.m, owner)
    ref = owner.ref
    if type(ref) is Module:
        return named(frame, lift(frame.m, frame.m.attribute(ref, name)), name)
    if ref is THE_REQUEST:
        marks = tables.REQUEST_FIELDS.get(name, 0)
        frame.is_marked |= bool(marks)
        return Flow(_REQUEST_PARTS.get(name), marks)
    if type(ref) is Class:
        known = frame.summaries.class_members
        if (ref, name) not in known:
            known[ref, name] = _of_class(frame, ref, name)
        return known[ref, name]
    if type(ref) is Object and isinstance(ref.maker, Class):
        if name in ref.attrs:
            return named(frame, lift(frame.m, ref.attrs[name], is_setting=True), name)
        return _of_instance(frame, owner, ref.maker, name)
    if type(ref) is Shape and ref.cls and ref.kind == "instance":
        found = ref.get(name)
        return named(frame, found, name) if found else _of_instance(frame, owner, ref.cls, name)
    if ref is COLUMN or name in ("c", "columns"):
        return Flow(COLUMN)
    marks = owner.marks & UNTRUSTED if type(ref) is not Shape else 0
    if type(ref) is External:
        return _of_library(ref.name, name, marks)
    if name == "request" and not marks:
        return Flow(THE_REQUEST) if frame.serves_request else NOTHING
    return named(frame, Flow(None, marks), name)


@lru_cache(maxsize=16384)
def _of_library(owner: str, name: str, marks: int) -> Flow:
    member = External(f"{owner}.{name}")
    if member.key in tables.REQUEST_OBJECTS and name.islower() and "(" not in owner:
        return Flow(THE_REQUEST)
    if owner.startswith(("pathlib.", "urllib.")):
        marks &= tables.KEEPS_MARKS.get(name, UNTRUSTED)
    elif marks and name == "filename":
        return Flow(None, marks)
    elif marks and name == "credentials":
        return Flow(None, marks | SECRET)
    secret = marks_of_name(name)
    return Flow(None if secret and name.isupper() else member, marks | secret)


def _of_class(frame: Frame, cls: Class, name: str) -> Flow:
    m = frame.m
    member = find_in_class(m, cls, name)
    value = undecorated(m.force(member))
    if name.isupper() and is_enum(m, cls):
        # The interpreter makes a member at its first use, which may be another analysis's.
        return lift(m, m.attribute(cls, name))
    if isinstance(value, Descriptor) and value.kind != "property":
        given = (Flow(cls),) if value.kind == "classmethod" else ()
        return Flow(Method(value.function, given))
    if member is MISSING and (bases := library_bases(m, cls)) and name in ("objects", "query"):
        return Flow(External(f"{bases[-1].name}.{name}"))
    if member is MISSING or (
        isinstance(value, Object) and isinstance(value.maker, External) and name.islower()
    ):
        return Flow(COLUMN)
    return named(frame, lift(m, member), name)


def _of_instance(frame: Frame, owner: Flow, cls: Class, name: str) -> Flow:
    m, marks = frame.m, owner.marks & UNTRUSTED
    known = frame.summaries.declared_fields
    if found := known.get((cls, name, marks)):
        return found
    for base in project_bases(m, cls):
        scope = namespace_of(m, base)
        member = scope.vars.get(name, MISSING)
        declared = base.annotations.get(name)
        if declared and declared.annotation:
            found = Flow(Typed(declared.annotation, scope))
            if marks:
                is_validated = _has_validator(frame, cls, name)
                left = marks & ~(DANGERS if is_validated else ruled_out_by(m.read(member)))
                found = of_type(m, m.annotation(declared.annotation, scope), left)
            return known.setdefault((cls, name, marks), named(frame, found, name))
        if member is not MISSING:
            value = undecorated(m.force(member))
            if isinstance(value, Function):
                return Flow(Method(m.force(member), (owner,)))
            if isinstance(value, Descriptor):
                return _described(frame, value, owner, cls, name)
            if not marks and m.read(value) is not None:
                is_field = isinstance(value, Object) and _maker_name(value).endswith(
                    ("Field", "Column", "column")
                )
                return named(frame, NOTHING if is_field else lift(m, member, is_setting=True), name)
            if marks and isinstance(value, Object):
                return _form_field(frame, cls, name, marks)
    if marks and name in _FORM_DATA:
        return Flow(Shape("form", cls=cls), marks)
    stored = frame.summaries.initial_fields(cls).get(name)
    if stored:
        return named(frame, stored, name)
    if name == "request" and frame.serves_request:
        return Flow(THE_REQUEST)
    if name in tables.DUMPS_FIELDS:
        return Flow(None, marks)
    bases = library_bases(m, cls)
    if bases and not marks_of_name(name) and tables.meaning_of(f"{bases[0].name}").is_followed:
        return Flow(External(f"{bases[0].name}().{name}"))
    return named(frame, NOTHING, name)


def _maker_name(made: Object) -> str:
    return made.maker.name.rpartition(".")[2]


def _described(frame: Frame, member: Descriptor, owner: Flow, cls: Class, name: str) -> Flow:
    if member.kind == "property":
        return named(frame, frame.call_value(Flow(Method(member.function, (owner,)))), name)
    return Flow(Method(member.function, (Flow(cls),) if member.kind == "classmethod" else ()))


def _has_validator(frame: Frame, cls: Class, name: str) -> bool:
    return any(
        last_name(decorator.value) in _VALIDATOR_DECORATORS
        and isinstance(decorator.value, n.Call)
        and any(
            isinstance(arg, n.Const) and arg.value in (name, "*") for arg in decorator.value.args
        )
        and not _only_tidies(frame, node)
        for base in project_bases(frame.m, cls)
        for node in base.node.body
        if isinstance(node, n.FunctionDef)
        for decorator in node.decorators
    )


def _only_tidies(frame: Frame, validator: n.FunctionDef) -> bool:
    frame.m.studied.add(validator)
    nodes = [*walk(validator.body)]
    if any(isinstance(node, n.Raise | n.Assert | n.Compare | n.Subscript) for node in nodes):
        return False
    return all(last_name(node) in _TIDIES for node in nodes if type(node) is n.Call)


def _form_field(frame: Frame, cls: Class, name: str, marks: int) -> Flow:
    """A field of a Django form, a serializer or a WTForms form."""
    m = frame.m
    field = m.read(find_in_class(m, cls, name))
    checked = any(
        find_in_class(m, cls, f"{hook}_{name}") is not MISSING for hook in ("clean", "validate")
    )
    if not isinstance(field, Object) or tables.SCALAR_FIELDS.fullmatch(_maker_name(field)):
        return SCALAR
    is_checked = checked or field.arguments.has("validators")
    return named(frame, Flow(None, marks & ~DANGERS if is_checked else marks), name)


def item(frame: Frame, owner: Flow, key: Flow) -> Flow:
    """`owner[key]` and `owner.get(key)`. Looking request data up in a table gives none."""
    owner = resolved(frame.m, owner)
    ref, marks = owner.ref, owner.marks & UNTRUSTED
    text = key.ref.text if type(key.ref) is Text else None
    if type(ref) is Shape:
        if ref.kind == "form" and ref.cls:
            return _form_field(frame, ref.cls, text, marks) if text else NOTHING
        if ref.kind == "instance" and ref.cls and text:  # a TypedDict, or a dumped model
            return attribute(frame, owner, text)
        if ref.kind == "dict" and ref.cls and text and not ref.get(text):
            return attribute(frame, Flow(Shape("instance", cls=ref.cls), marks), text)
        position = key.ref.value if type(key.ref) is Fixed else text
        found = ref.get(0 if ref.kind == "list" else position)
        if found is None and position is None and ref.fields:
            found = join_all([value for _, value in ref.fields]).without(SECRET | DIGEST)
        if found is not None:
            return named(frame, found, text or "")
        if ref.kind == "dict" and text and not ref.cls and len(ref.fields) < 40:
            marks = 0
    if text is None:
        is_part = type(key.ref) is Fixed and owner.marks & SECRET and type(ref) is Shape
        return Flow(ref if type(ref) is External else None, owner.marks if is_part else marks)
    if marks and tables.TRUSTED_KEYS.fullmatch(text):
        return NOTHING
    if text.lower() in tables.OWN_HOST_KEYS and ref is HEADERS:
        marks &= ~HOST
    if ref is PATH_PARAMETERS and text in frame.summaries.converted_parameters:
        marks &= ~DANGERS
    return named(frame, Flow(None, marks), text)


def unpacked(frame: Frame, source: Flow) -> list[Flow]:
    """What `*source` puts among a call's arguments: never nothing, so that positions hold."""
    ref = source.ref
    if type(ref) is Shape and ref.kind == "tuple" and ref.fields:
        return [value for _, value in ref.fields]
    return [each(frame, source)]


def looped_over(frame: Frame, iterable: n.Expr) -> Flow:
    """One item of a loop's source."""
    frame.drained = iterable
    found = each(frame, frame.evaluate(iterable))
    name = last_name(iterable)
    if found.marks & SECRET or not (found.ref is None or type(found.ref) is Text):
        return found
    if type(iterable) is n.Call and (name in _LEXERS or (name == "split" and not iterable.args)):
        return Flow(HARMLESS, found.marks)
    # The items may be records, which are fine to log, but are not to be compared in the open.
    return Flow(found.ref, found.marks | DIGEST) if is_list_of_secrets(name) else found


def each(frame: Frame, source: Flow) -> Flow:
    """What a loop over the value sees."""
    source = resolved(frame.m, source)
    ref = source.ref
    if type(ref) is Shape:
        if ref.kind in ("dict", "form"):
            return NOTHING
        if ref.kind != "instance" and ref.fields:
            return join_all([value for _, value in ref.fields])
    return Flow(HARMLESS if type(ref) is Text else None, source.marks & UNTRUSTED)
