"""Calls: into the project's functions by their summaries, and into libraries by the tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..evaluation.classes import (
    fields_of,
    find_in_class,
    is_enum,
    library_bases,
    mro_of,
    namespace_of,
)
from ..evaluation.values import (
    MISSING,
    Class,
    Decorated,
    Descriptor,
    External,
    Function,
    Module,
    Object,
    library_key,
    undecorated,
)
from ..python import nodes as n
from ..python.text import as_text, last_name
from . import checks, library_calls, members, tables
from .secret_names import is_getter_of_secret
from .summary import CallSite, Closure, Edge, Summary
from .typing_flows import resolved
from .values import (
    DANGERS,
    DIGEST,
    HARMLESS,
    NOTHING,
    SCALAR,
    SECRET,
    UNTRUSTED,
    Flow,
    Method,
    Shape,
    Typed,
    shaped,
)

if TYPE_CHECKING:
    from .frame import Frame

_CACHES = frozenset({"functools.lru_cache", "functools.cache"})


def watch_assignment(frame: Frame, target: n.Attr, owner: Flow, value: Flow) -> None:
    """`session.verify = False` is recorded as the call `session(verify=False)`."""
    if f"{target.name}=" in tables.WATCHED_WORDS:
        ref = resolved(frame.m, owner).ref
        node = n.Call(target.value, [], [], frame.line, frame.column)
        name = ref.name if type(ref) is External else ""
        frame.report(
            "watched", node, as_text(target), CallSite(node, name, [], {target.name: value})
        )


def _arguments(frame: Frame, node: n.Call) -> CallSite:
    site = CallSite(node, last_name(node), [], {})
    for item in node.args:
        if type(item) is n.Star:
            site.positional += members.unpacked(frame, frame.evaluate(item.value))
        else:
            site.positional.append(frame.evaluate(item))
    for name, item in node.keywords:
        flow = frame.evaluate(item)
        ref = flow.ref
        if name:
            site.named[name] = flow
        elif type(ref) is Shape and ref.kind == "dict" and not ref.cls and not ref.get(None):
            site.named.update(ref.fields)
        else:
            site.is_open, site.named["**"] = True, flow
    return site


def evaluate_call(frame: Frame, node: n.Call, *, is_awaited: bool = False) -> Flow:
    func, receiver = node.func, None
    if type(func) is n.Attr:
        if type(func.value) is n.Call and last_name(func.value) == "super":
            callee = _inherited(frame, func.name)
        else:
            receiver = resolved(frame.m, frame.evaluate(func.value))
            callee = members.attribute(frame, receiver, func.name)
    else:
        callee = frame.evaluate(func)
    site = _arguments(frame, node)
    site.callee, site.receiver, written = callee, receiver, site.name
    result = _call_project(frame, callee, site, is_awaited)
    if result is None:
        if receiver and type(receiver.ref) is Module:
            receiver = None
        result = library_calls.call(frame, callee, receiver, site, is_awaited)
    elif result.marks & SECRET and tables.MASKS.search(written):
        result = SCALAR
    elif not result.marks and is_getter_of_secret(written):
        # It may be a record, which is fine to log, but is not to be compared in the open.
        result = Flow(result.ref, DIGEST) if resolved(frame.m, result).ref is None else result
    ref = callee.ref
    if type(ref) is External and ref.key in tables.THREAD_CLASSES:
        _start_thread(frame, site)
    at = tables.HANDOFFS.get(ref.last if type(ref) is External else written)
    if at is not None and len(node.args) > at:
        handed = n.Call(node.args[at], node.args[at + 1 :], node.keywords, node.line, node.column)
        rest = CallSite(handed, last_name(handed), site.positional[at + 1 :], site.named)
        rest.callee = site.positional[at]
        return _call_in_thread(frame, site.positional[at], rest)
    if result.ref is None and tables.MASKS.search(site.name):
        return Flow(HARMLESS, result.marks)
    return result


def _call_in_thread(frame: Frame, callee: Flow, site: CallSite) -> Flow:
    result = _call_project(frame, callee, site, False, in_thread=True)
    return result or library_calls.call(frame, callee, None, site, is_awaited=True)


def _start_thread(frame: Frame, site: CallSite) -> None:
    """`Thread(target=work, args=(...))`."""
    given = site.named.get("args", NOTHING).ref
    if "target" in site.named:
        node = n.Call(n.Name(""), [], [], site.node.line, site.node.column)
        positional = [value for _, value in given.fields] if type(given) is Shape else []
        _call_project(frame, site.named["target"], CallSite(node, "", positional, {}), False, True)


def call_value(frame: Frame, callee: Flow) -> Flow:
    """A call that is not written as one: a property's."""
    node = n.Call(n.Name(""), [], [], frame.line, frame.column)
    return _call_project(frame, callee, CallSite(node, "", [], {}), False) or NOTHING


def _inherited(frame: Frame, name: str) -> Flow:
    function = frame.summary.function
    if function.owner and function.node.parameters:
        for base in mro_of(frame.m, function.owner)[1:]:
            if isinstance(base, Class) and name in (defined := namespace_of(frame.m, base).vars):
                receiver = frame.read(function.node.parameters[0].name)
                return Flow(Method(frame.m.force(defined[name]), (receiver,)))
    return NOTHING


def _call_project(
    frame: Frame, callee: Flow, site: CallSite, is_awaited: bool, in_thread: bool = False
) -> Flow | None:
    """None where the callee is not the project's."""
    target = callee.ref
    if target is None or type(target) is External:
        return None
    given: list[Flow] = []
    if type(target) is Object or (type(target) is Shape and target.kind == "instance"):
        target = members.attribute(frame, callee, "__call__").ref
    while type(target) is Method:
        given[:0] = target.given
        in_thread |= target.in_thread
        target = frame.m.force(target.function)
    if type(target) is Class:
        return _instantiate(frame, target, site)
    closure = target if type(target) is Closure else None
    while isinstance(target, Decorated | Descriptor):
        if isinstance(target, Decorated):
            # What makes a plain function awaitable runs it elsewhere; a cached one runs once.
            in_thread |= is_awaited and _is_sync(target)
            in_thread |= library_key(target.decoration.callee) in _CACHES
        target = target.inner if isinstance(target, Decorated) else frame.m.force(target.function)
    function = closure.function if closure else target
    if type(function) is not Function:
        return None
    summary = _enter(
        frame,
        function,
        given,
        site,
        closure,
        in_thread or bool(closure and function.node.decorators),
    )
    result = summary.result if summary else NOTHING
    if result.ref is None and function.node.returns:
        return Flow(Typed(function.node.returns, function.scope), result.marks)
    return result


def _is_sync(target: Decorated) -> bool:
    inner = undecorated(target)
    return isinstance(inner, Function) and not inner.node.is_async


def _enter(
    frame: Frame,
    function: Function,
    given: list[Flow],
    site: CallSite,
    closure: Closure | None = None,
    in_thread: bool = False,
) -> Summary | None:
    is_drained = site.node is frame.drained
    summary = frame.summaries.of_call(function, [*given, *site.positional], site.named, closure)
    if summary is None:
        if not (closure or frame.is_peeking):
            frame.summary.unentered.append((function, given, site))
        return None
    if not frame.is_peeking:
        is_aside = in_thread or frame.runs_once
        edge = Edge(frame.place(site.node), summary, is_aside, is_drained, site, given)
        frame.summary.edges.append(edge)
        frame.has_left |= not summary.returns and not in_thread
        frame.summary.raises |= not summary.returns
    if summary.filled and not frame.is_peeking:
        func, first = site.node.func, function.node.parameters[0].name
        own = [(first, func.value)] if given and type(func) is n.Attr else []
        for name, value in own + _passed(function, site.node, len(given)):
            if name in summary.filled:
                frame.store(value, summary.filled[name])
    if summary.checked and frame.is_marked:
        passed = _passed(function, site.node, len(given))
        cleared = [
            (value, summary.checked[name]) for name, value in passed if name in summary.checked
        ]
        frame.checked_by[site.node] = cleared
        for _, dangers in cleared:
            frame.note_check(dangers)
        if summary.raises and not frame.is_peeking:
            checks.apply(frame, cleared)
            frame.summary.raises = True
    return summary


def _passed(function: Function, call: n.Call, bound: int) -> list[tuple[str, n.Expr]]:
    """Each argument as it is written, with its parameter's name."""
    names = [parameter.name for parameter in function.node.parameters[bound:]]
    named = [(name, value) for name, value in call.keywords if name]
    return [*zip(names, call.args, strict=False), *named]


def _instantiate(frame: Frame, cls: Class, site: CallSite) -> Flow:
    m = frame.m
    if is_enum(m, cls):
        if site.node.args:
            checks.apply(frame, [(site.node.args[0], DANGERS)])
        return SCALAR
    blank = Flow(Shape("instance", cls=cls))
    bases = library_bases(m, cls)
    initializer = undecorated(m.force(find_in_class(m, cls, "__init__")))
    if any(base.last.endswith(("Form", "Serializer")) for base in bases):
        if isinstance(initializer, Function) and not frame.is_peeking:
            frame.summary.unentered.append((initializer, [blank], site))
        data = site.get(0 if bases[-1].last.endswith("Form") else None, "data")
        reads_request = any(base.name.startswith("flask_wtf") for base in bases)
        return Flow(
            blank.ref,
            UNTRUSTED
            if reads_request and frame.serves_request
            else (data or NOTHING).marks & UNTRUSTED,
        )
    if isinstance(initializer, Function):
        summary = _enter(frame, initializer, [blank], site)
        frame.has_left = False
        return shaped("instance", [*summary.own_fields.items()], cls) if summary else blank
    if (
        initializer is MISSING
        and bases
        and not cls.annotations
        and tables.meaning_of(bases[0].name).sink
    ):
        return library_calls.call(frame, Flow(bases[0]), None, site, False)
    fields = [
        *zip(fields_of(m, cls) if site.positional else (), site.positional, strict=False),
        *site.named.items(),
    ]
    marked = [(name, flow) for name, flow in fields if flow.marks and name != "**"]
    if any(base.name.startswith("pydantic") for base in bases) and (marked or site.is_open):
        validated = Flow(blank.ref, UNTRUSTED)
        if site.is_open and site.named["**"].marks & DANGERS:
            return validated
        marked = [
            (name, flow) for name, flow in marked if members.attribute(frame, validated, name).marks
        ]
    return shaped("instance", marked, cls)
