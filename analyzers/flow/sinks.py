"""Whether a library call is handed what it must not be: request data, or a secret."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..python import nodes as n
from ..python.text import as_text, last_name
from . import checks, strings, tables
from .summary import CallSite
from .tables import Meaning, Sink
from .values import (
    HOST,
    NOTHING,
    PATH,
    REQUEST,
    SECRET,
    SQL,
    SQL_CLAUSE,
    Flow,
    Shape,
    Text,
    shaped,
)

if TYPE_CHECKING:
    from .frame import Frame

_UPLOAD_SAVE = Sink("file", PATH, 0, ("dst",))


def find(
    frame: Frame, meaning: Meaning, known: bool, receiver: Flow | None, site: CallSite, last: str
) -> None:
    node = site.node
    owner = last_name(node.func.value) if type(node.func) is n.Attr else ""
    if meaning.logs or (last in tables.LOG_METHODS and tables.LOGGER_NAMES.search(owner)):
        flows = [
            *zip(node.args, _as_logged(site.positional), strict=False),
            *((value, site.named.get(name or "**", NOTHING)) for name, value in node.keywords),
        ]
        if secret := next((value for value, flow in flows if flow.marks & SECRET), None):
            frame.report("log", node, _secret_in(frame, secret), site)
        return
    sink = meaning.sink or _guessed_sink(known, receiver, site, last, owner)
    if sink:
        if any(_is_dangerous(value, sink) for value in _handed(sink, receiver, site)):
            frame.report(sink.kind, node, last, site)
    elif (
        receiver
        and receiver.ref is SQL_CLAUSE
        and receiver.marks & SQL
        and last in tables.RUNS_STATEMENT
    ):
        frame.report("sql", node, last, site)
    if not sink and sets_location(site.named.get("headers", NOTHING)):
        frame.report("redirect", node, "the Location header", site)


def _as_logged(arguments: list[Flow]) -> list[Flow]:
    """The message may truncate its arguments: `"%.4s"`."""
    message = arguments[0] if arguments else NOTHING
    if type(message.ref) is not Text or "%." not in message.ref.text:
        return arguments
    line = strings.interpolated(message, shaped("tuple", [*enumerate(arguments[1:])]))
    return arguments if line.marks & SECRET else []


def sets_location(headers: Flow) -> bool:
    fields = headers.ref.fields if type(headers.ref) is Shape else ()
    return any(value.marks & HOST and str(key).lower() == "location" for key, value in fields)


def _handed(sink: Sink, receiver: Flow | None, site: CallSite) -> list[Flow]:
    # A client's base URL decides the host too.
    own = [receiver] if receiver and (sink.position is None or sink.kind == "http") else []
    if sink.position is None:
        return own
    named = [flow for name, flow in site.named.items() if name in sink.keywords]
    return own + site.positional[sink.position : sink.position + sink.width] + named


def _is_dangerous(value: Flow, sink: Sink) -> bool:
    return bool(value.marks & sink.danger) and not (type(value.ref) is Shape and value.ref.cls)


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
