"""Calls that leave the project: what is recorded of them, and what their result carries."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..evaluation.values import External
from ..python import nodes as n
from ..python.text import last_name
from . import checks, members, methods, sinks, tables
from .summary import CallSite
from .tables import Meaning
from .values import (
    DANGERS,
    DIGEST,
    HARMLESS,
    HOST,
    NOTHING,
    RANDOM_ID,
    SCALAR,
    SECRET,
    SQL,
    SQL_CLAUSE,
    THE_REQUEST,
    UNTRUSTED,
    Flow,
    Method,
    Shape,
    Text,
    join,
    list_of,
    shaped,
)

if TYPE_CHECKING:
    from .frame import Frame

_UNKNOWN = Meaning(None, False, False, False, False)
_REMOVES_DANGERS = re.compile(r"\[\^|\\[WD.]|['/]")


def call(
    frame: Frame, callee: Flow, receiver: Flow | None, site: CallSite, is_awaited: bool
) -> Flow:
    ref, last = callee.ref, site.name
    known = type(ref) is External
    meaning = tables.meaning_of(ref.name) if known else _UNKNOWN
    if not frame.is_peeking:
        frame.summary.outside.append(site)
    if known:
        site.name, last = ref.name, ref.last
        if not frame.is_peeking:
            frame.summary.library_calls.append((site.node, ref.name))
        if meaning.blocks and not is_awaited:
            frame.report("blocking", site.node, ref.name, site)
    if not frame.serves_request and (tables.is_watched(site.node) or last in tables.WATCHED_WORDS):
        frame.report("watched", site.node, last, site)
    marks = 0
    for flow in (*site.positional, *site.named.values()):
        marks |= flow.marks
    if marks or (receiver and receiver.marks):
        sinks.find(frame, meaning, known, receiver, site, last)
    if receiver is not None:
        if receiver.ref is THE_REQUEST:  # `get_json()`; and an absolute URL stays as it is
            return Flow(None, marks if last == "build_absolute_uri" else callee.marks)
        if last == "relative_to" and type(site.node.func) is n.Attr:  # it raises if it is outside
            checks.apply(frame, checks.of_place(frame, site.node.func.value))
            frame.summary.raises |= bool(receiver.marks)
        result = methods.call(frame, receiver, last, site)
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
    made = External(f"{ref.name}()") if meaning.is_followed and ref.last != "json" else None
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
        keeps_text = (
            key in ("builtins.str", "string.Template", "textwrap.dedent")
            and type(first.ref) is Text
        )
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
    if "base_url" in site.named and key.startswith(("httpx.", "aiohttp.")):
        return Flow(made, site.named["base_url"].marks & HOST)
    return Flow(
        made or (HARMLESS if key.startswith(("builtins.", "contextvars.")) else None),
        _kept(receiver, ref.last),
    )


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


def _map(frame: Frame, site: CallSite) -> Flow:
    convert, item = (site.get(0) or NOTHING).ref, members.each(frame, site.get(1) or NOTHING)
    if type(convert) is not External:
        return NOTHING
    kept = tables.CARRIERS.get(convert.key) or tables.KEEPS_MARKS.get(convert.last, 0)
    return list_of(Flow(None, item.marks & kept))


def _substitute(frame: Frame, site: CallSite) -> Flow:
    """`re.sub` cleans text if its pattern might take out a quote, a slash or a dot."""
    pattern, text = (site.get(0) or NOTHING).ref, site.get(2, "string") or NOTHING
    only_tidies = type(pattern) is Text and not _REMOVES_DANGERS.search(pattern.text)
    return Flow(None, text.marks & UNTRUSTED) if only_tidies else NOTHING


def _pairs(frame: Frame, sources: list[Flow]) -> Flow:
    return list_of(
        shaped("tuple", [(at, members.each(frame, flow)) for at, flow in enumerate(sources)])
    )


_FUNCTIONS: dict[str, Callable[[Frame, CallSite], Flow]] = {
    "builtins.dict": _dict,
    "builtins.getattr": _attribute,
    "builtins.map": _map,
    "re.sub": _substitute,
    "builtins.zip": lambda frame, site: _pairs(frame, site.positional),
    "builtins.enumerate": lambda frame, site: _pairs(frame, [NOTHING, *site.positional[:1]]),
    "uuid.uuid4": lambda frame, site: Flow(RANDOM_ID),
    "typing.cast": lambda frame, site: site.get(1) or NOTHING,
    "urllib.urljoin": _join_url,
    "functools.partial": lambda frame, site: Flow(
        Method((site.get(0) or NOTHING).ref, tuple(site.positional[1:]))
    ),
}
