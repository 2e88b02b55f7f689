"""Calls that leave the project: sinks, and the few that carry marks to their result."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..evaluation.values import Class, External
from ..python import nodes as n
from ..python.text import as_text, last_name
from . import checks, expressions, members, strings, tables
from .checks import key_of
from .summary import CallSite
from .tables import Meaning, Sink
from .values import (
    COLUMN,
    DANGERS,
    DIGEST,
    HARMLESS,
    HOST,
    NOTHING,
    PATH,
    RANDOM_ID,
    REQUEST,
    SCALAR,
    SECRET,
    SQL,
    SQL_CLAUSE,
    UNKNOWN_PART,
    UNTRUSTED,
    Flow,
    Method,
    Shape,
    Text,
    join,
    join_all,
    list_of,
    shaped,
)

if TYPE_CHECKING:
    from .frame import Frame

_UNKNOWN = Meaning(None, False, False, False, False)
_UPLOAD_SAVE = Sink("file", PATH, 0, ("dst",))


def call(
    frame: Frame, callee: Flow, receiver: Flow | None, site: CallSite, is_awaited: bool
) -> Flow:
    ref, last = callee.ref, site.name
    known = type(ref) is External
    meaning = tables.meaning_of(ref.name) if known else _UNKNOWN
    if known:
        site.name, last = ref.name, ref.last
        if not frame.is_peeking:
            frame.summary.library_calls.append((site.node, ref.name))
        if meaning.blocks and not is_awaited:
            frame.report("blocking", site.node, ref.name, site)
    if tables.is_watched(site.node) or last in tables.WATCHED_WORDS:
        frame.report("watched", site.node, last, site)
    marks = 0
    for flow in (*site.positional, *site.named.values()):
        marks |= flow.marks
    if marks or (receiver and receiver.marks):
        _find_sinks(frame, meaning, known, receiver, site, last)
    if receiver is not None:
        result = _method(frame, receiver, last, site)
        if result is not None:
            return result
    if not known:
        return _statement(receiver, site) or Flow(None, _kept(receiver, last))
    return _function(frame, ref, meaning, receiver, site, marks)


def _kept(receiver: Flow | None, method: str) -> int:
    if receiver is None or (type(receiver.ref) is Shape and receiver.ref.cls):
        return 0
    return receiver.marks & tables.KEEPS_MARKS.get(method, UNTRUSTED)


def _statement(receiver: Flow | None, site: CallSite) -> Flow | None:
    """A statement that is built around raw SQL text still holds it."""
    for flow in (receiver, *site.positional):
        if flow and flow.ref is SQL_CLAUSE and flow.marks & SQL:
            runs = (
                last_name(site.node) in tables.RUNS_STATEMENT
                or last_name(site.node) in tables.EXECUTES
            )
            return NOTHING if runs else flow
    return None


def _function(
    frame: Frame, ref: External, meaning: Meaning, receiver: Flow | None, site: CallSite, marks: int
) -> Flow:
    key = ref.key
    made = External(f"{ref.name}()") if meaning.is_followed else None
    if special := _FUNCTIONS.get(key):
        return special(frame, site)
    first = site.get(0) or NOTHING
    if ref.last in tables.THREAD_WRAPPERS and site.positional:
        return Flow(Method(first.ref, (), in_thread=True))
    if key in tables.SQL_CLAUSES:
        return Flow(SQL_CLAUSE, first.marks & SQL)
    if key in tables.READS_SETTING:
        return members.named(frame, NOTHING, first.ref.text if type(first.ref) is Text else "")
    if key in tables.SAME_ITEMS:
        return list_of(members.each(frame, first))
    if key in tables.VALIDATORS:
        if first.marks:
            checks.apply(frame, [(node, DANGERS) for node in site.node.args[:1]])
        return SCALAR
    if tables.NEVER_RETURNS.fullmatch(key):
        frame.has_left = frame.summary.raises = True
    if meaning.hashes:
        is_mac = ref.name.startswith("hmac.") or (marks | (receiver or NOTHING).marks) & (
            SECRET | DIGEST
        )
        if ref.name.startswith("base64."):
            return Flow(None, marks & (SECRET | DIGEST))
        return Flow(made if not ref.last.endswith("digest") else None, DIGEST if is_mac else 0)
    if key in tables.CARRIERS and "(" not in ref.name:
        keeps_text = key == "builtins.str" and type(first.ref) is Text
        return Flow(
            first.ref if keeps_text else made or (first.ref if first.ref is HARMLESS else None),
            marks & tables.CARRIERS[key],
        )
    if not meaning.sink and (statement := _statement(receiver, site)):
        return statement
    if ref.last == "joinpath":
        return Flow(made, (marks | (receiver or NOTHING).marks) & UNTRUSTED)
    if meaning.sink:
        return Flow(made)
    return Flow(
        made or (HARMLESS if key.startswith(("builtins.", "contextvars.")) else None),
        _kept(receiver, ref.last),
    )


def _find_sinks(
    frame: Frame, meaning: Meaning, known: bool, receiver: Flow | None, site: CallSite, last: str
) -> None:
    node = site.node
    owner = last_name(node.func.value) if type(node.func) is n.Attr else ""
    if meaning.logs or (last in tables.LOG_METHODS and tables.LOGGER_NAMES.search(owner)):
        flows = [
            *zip(node.args, site.positional, strict=False),
            *((value, site.named.get(name or "**", NOTHING)) for name, value in node.keywords),
        ]
        if secret := next((value for value, flow in flows if flow.marks & SECRET), None):
            frame.report("log", node, _secret_in(frame, secret), site)
        return
    sink = meaning.sink or _guessed_sink(known, receiver, site, last, owner)
    if sink:
        value = receiver if sink.position is None else site.get(sink.position, *sink.keywords)
        if value and value.marks & sink.danger and not (type(value.ref) is Shape and value.ref.cls):
            frame.report(sink.kind, node, last, site)
    elif (
        receiver
        and receiver.ref is SQL_CLAUSE
        and receiver.marks & SQL
        and last in tables.RUNS_STATEMENT
    ):
        frame.report("sql", node, last, site)
    headers = site.named.get("headers")
    fields = headers.ref.fields if headers and type(headers.ref) is Shape and not sink else ()
    if any(value.marks & HOST and str(key).lower() == "location" for key, value in fields):
        frame.report("redirect", node, "the Location header", site)


def _guessed_sink(
    known: bool, receiver: Flow | None, site: CallSite, last: str, owner: str
) -> Sink | None:
    """For a receiver whose type is not known."""
    first = site.get(0) or NOTHING
    if receiver is None:
        return None
    if last == "save" and receiver.marks & REQUEST:
        return _UPLOAD_SAVE
    if first.ref is SQL_CLAUSE:
        return (
            tables.SQL_SINK
            if last in tables.EXECUTES or last in ("exec", "scalar", "scalars")
            else None
        )
    if known and not site.name.startswith(("flask", "quart", "starlette", "fastapi", "litestar")):
        return None
    reads_as_sql = type(first.ref) is Text and tables.SQL_WORDS.search(first.ref.text)
    if last in tables.EXECUTES and (reads_as_sql or tables.DATABASE_NAMES.search(owner)):
        return tables.SQL_SINK
    return tables.SQL_SINK if reads_as_sql and last.startswith("fetch") else None


def _secret_in(frame: Frame, node: n.Expr) -> str:
    """The innermost part of a logged expression that is the secret."""
    inner = (part for part in checks.operands(node) if frame.peek(part).marks & SECRET)
    if isinstance(node, n.FString | n.BinOp | n.Sequence | n.Unary) and (part := next(inner, None)):
        return _secret_in(frame, part)
    return as_text(node)


def _method(frame: Frame, receiver: Flow, name: str, site: CallSite) -> Flow | None:
    """The methods of text and collections. None for any other."""
    ref, first = receiver.ref, site.get(0) or NOTHING
    if name == "get_secret_value":
        return Flow(None, SECRET | (receiver.marks & UNTRUSTED))
    if ref is COLUMN or type(ref) is Class:
        is_parsed = (
            name in ("model_validate", "parse_obj", "model_validate_json") and type(ref) is Class
        )
        return Flow(Shape("instance", cls=ref), first.marks & UNTRUSTED) if is_parsed else None
    is_environment = type(ref) is External and (
        ref.name.endswith(".config") or ref.name.startswith("os.environ")
    )
    if type(ref) is External and not is_environment:
        return None
    if name in ("get", "pop", "getlist") and site.positional:
        if "type" in site.named:
            return SCALAR
        found = expressions.as_checked(frame, site.node, members.item(frame, receiver, first))
        fallback = site.get(1, "default")
        found = Flow(None, found.marks) if type(found.ref) is External else found
        return join(found, fallback) if fallback and (fallback.marks or found.ref) else found
    if name == "format":
        return strings.formatted(
            receiver, site.positional, site.named, Flow(None, site.named.get("**", NOTHING).marks)
        )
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
        return Flow(None, (receiver.marks & ~escapes) | (site.get(1) or NOTHING).marks)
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
    if type(ref) is not Shape or ref.cls or type(site.node.func) is not n.Attr:
        return None
    added = site.positional[-1] if site.positional else shaped("dict", [*site.named.items()])
    if ref.kind == "dict":
        grown = join(receiver, added)
    else:
        item = members.each(frame, added) if name in ("extend", "update") else added
        grown = list_of(join_all([*(value for _, value in ref.fields), item]))
    frame.is_marked |= bool(grown.marks)
    frame.variables[key_of(site.node.func.value)] = grown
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


def _dict(frame: Frame, site: CallSite) -> Flow:
    own = shaped("dict", [*site.named.items()])
    if site.is_open:
        return Flow(None, own.marks)
    return join(site.positional[0], own) if site.positional else own


def _join_url(frame: Frame, site: CallSite) -> Flow:
    """An absolute second part replaces the first."""
    base, path = site.get(0, "base") or NOTHING, site.get(1, "url") or NOTHING
    return Flow(None, base.marks | path.marks)


def _attribute(frame: Frame, site: CallSite) -> Flow:
    name = site.get(1)
    text = name.ref.literal if name and type(name.ref) is Text else None
    found = members.attribute(frame, site.positional[0], text) if text else NOTHING
    return Flow(None, found.marks) if type(found.ref) is Text else found


def _pairs(frame: Frame, sources: list[Flow]) -> Flow:
    return list_of(
        shaped("tuple", [(at, members.each(frame, flow)) for at, flow in enumerate(sources)])
    )


_FUNCTIONS: dict[str, Callable[[Frame, CallSite], Flow]] = {
    "builtins.dict": _dict,
    "builtins.getattr": _attribute,
    "builtins.zip": lambda frame, site: _pairs(frame, site.positional),
    "builtins.enumerate": lambda frame, site: _pairs(frame, [NOTHING, *site.positional[:1]]),
    "uuid.uuid4": lambda frame, site: Flow(RANDOM_ID),
    "typing.cast": lambda frame, site: site.get(1) or NOTHING,
    "urllib.urljoin": _join_url,
    "functools.partial": lambda frame, site: Flow(
        Method((site.get(0) or NOTHING).ref, tuple(site.positional[1:]))
    ),
}
