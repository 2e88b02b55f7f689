"""The methods of text and of collections."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..evaluation.values import Class, External, library_key
from ..python import nodes as n
from . import expressions, members, strings, tables
from .summary import CallSite
from .values import (
    COLUMN,
    DIGEST,
    HOST,
    NOTHING,
    PATH,
    SCALAR,
    SECRET,
    SQL,
    UNKNOWN_PART,
    UNTRUSTED,
    Flow,
    Shape,
    Text,
    join,
    join_all,
    list_of,
    shaped,
)

if TYPE_CHECKING:
    from .frame import Frame


def call(frame: Frame, receiver: Flow, name: str, site: CallSite) -> Flow | None:
    """None for any other method."""
    ref, first = receiver.ref, site.get(0) or NOTHING
    if name == "get_secret_value":
        return Flow(None, SECRET | (receiver.marks & UNTRUSTED))
    if ref is COLUMN or type(ref) is Class:
        is_parsed = (
            name in ("model_validate", "parse_obj", "model_validate_json") and type(ref) is Class
        )
        return Flow(Shape("instance", cls=ref), first.marks & UNTRUSTED) if is_parsed else None
    if name in ("_replace", "replace") and "netloc" in site.named:
        return Flow(ref, (receiver.marks & ~HOST) | site.named["netloc"].marks)
    is_environment = type(ref) is External and (
        ref.name.endswith(".config") or ref.name.startswith("os.environ")
    )
    if type(ref) is External and not is_environment:
        return None
    if name in ("get", "pop", "getlist") and site.positional:
        convert = site.named.get("type")
        if convert and library_key(convert.ref) != "builtins.str":
            return SCALAR
        found = expressions.as_checked(frame, site.node, members.item(frame, receiver, first))
        fallback = site.get(1, "default")
        found = Flow(None, found.marks) if type(found.ref) is External else found
        return join(found, fallback) if fallback and (fallback.marks or found.ref) else found
    if name == "format":
        return strings.formatted(
            receiver, site.positional, site.named, Flow(None, site.named.get("**", NOTHING).marks)
        )
    if name in ("format_map", "substitute", "safe_substitute") and type(ref) is Text:
        if name != "format_map":
            return strings.concatenate([receiver, *site.positional, *site.named.values()])
        is_known = type(first.ref) is Shape and not first.ref.cls
        named = dict(first.ref.fields) if is_known else {}
        return strings.formatted(receiver, [], named, Flow(None, first.marks))
    if name == "replace" and first.marks & SECRET:
        return Flow(None, receiver.marks & ~SECRET)
    if name == "join" and (
        type(ref) is Text or (not receiver.marks and first.marks and ref is None)
    ):
        shape = first.ref
        if type(shape) is Shape and shape.kind == "tuple" and shape.fields:
            return strings.concatenate(
                [p for _, value in shape.fields for p in (value, receiver)][:-1]
            )
        return (
            strings.concatenate([members.each(frame, first), Flow(Text(UNKNOWN_PART))])
            if type(ref) is Text
            else None
        )
    if name == "replace" and type(first.ref) is Text:
        escapes = {"'": SQL, '"': SQL, "/": PATH | HOST}.get(first.ref.text, 0)
        statement = strings.statement_in(ref.text) if type(ref) is Text else None
        return Flow(statement, (receiver.marks & ~escapes) | (site.get(1) or NOTHING).marks)
    if name in ("split", "rsplit", "partition", "rpartition") and receiver.marks:
        separates = type(first.ref) is Text and first.ref.text == "/"
        marks = receiver.marks & ~(PATH | HOST if separates else 0)
        return Flow(Shape("list", ((0, Flow(None, marks & ~SECRET)),)), marks & ~SECRET)
    if name in ("append", "add", "extend", "insert", "update"):
        return _grow(frame, receiver, name, site)
    if type(ref) is Shape:
        return _view(receiver, ref, name)
    if type(ref) is Text and name in ("strip", "rstrip", "lstrip", "encode"):
        return Flow(
            Text(ref.text.rstrip("/") if name == "rstrip" else ref.text, ref.is_setting),
            receiver.marks,
        )
    return None


def _grow(frame: Frame, receiver: Flow, name: str, site: CallSite) -> Flow | None:
    ref = receiver.ref
    added = site.positional[-1] if site.positional else shaped("dict", [*site.named.items()])
    if ref is None and name in ("append", "extend") and added.marks & SQL:
        ref = Shape("list", ((0, receiver),))
    if type(ref) is not Shape or ref.cls or type(site.node.func) is not n.Attr:
        return None
    if ref.kind == "dict":
        grown = join(receiver, added)
    else:
        item = members.each(frame, added) if name in ("extend", "update") else added
        grown = list_of(join_all([*(value for _, value in ref.fields), item]))
    frame.is_marked |= bool(grown.marks)
    frame.store(site.node.func.value, grown)
    return NOTHING


def _view(receiver: Flow, shape: Shape, name: str) -> Flow | None:
    if shape.kind == "instance":
        is_dump = name in tables.DUMPS_FIELDS
        return Flow(Shape("dict", shape.fields, shape.cls), receiver.marks) if is_dump else None
    value = Flow(None, receiver.marks)
    if shape.kind in ("dict", "form") and name in ("keys", "values", "items"):
        value = value.without(SECRET | DIGEST)
        pair = shaped("tuple", [(0, NOTHING), (1, value)])
        return list_of({"keys": NOTHING, "values": value, "items": pair}[name])
    return receiver if name == "copy" else None
