"""Auth gates whose `except` swallows a failed credential check."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.diagnostics import Place
from ..auth import LIBRARY_CHECK, VERIFIER_NAME, refuses, refuses_in
from ..evaluation.machine import Machine
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all, walk
from .entries import Entry
from .gate_paths import Admits, Swallow, callees_at, lets_through, passes, swallows
from .graph import CallGraph
from .summary import Summary

_CREDENTIAL = re.compile(r"token|key|credential|authorization|auth_header", re.I)
_NOT_FOUND = re.compile(r"DoesNotExist|NoResultFound")
_OUTAGE = re.compile(
    r"^(OS|IO)Error|Connect|Timeout|Redis|SQL|Database|Integrity|Operational|Cache"
)
_NO_FAILURE = re.compile(r"ImportError|CancelledError|StopIteration|Disconnect")
_GATE_NAME = re.compile(r"requir|guard|protect|only|enforce|ensure|verify|check", re.I)
_TRUE_REFUSES = re.compile(r"expired|revoked|invalid|blocked|listed|denied|needs|should", re.I)
_HELPER_DEPTH = 2


class OpenGate(NamedTuple):
    handler: Place  # of the `except`
    check: Place
    entry: Entry


def open_gates(graph: CallGraph) -> Iterator[OpenGate]:
    # An entry is judged as if it were the first: only what would be judged alike is passed over.
    seen: dict[bool, set[tuple[Summary, Admits, int]]] = {False: set(), True: set()}
    for entry in graph.entries:
        admits = _way_of(entry)
        alike = seen[bool(_GATE_NAME.search(entry.link_name))]
        for summary, way in _gate_code(entry.summary, admits, alike) if admits else ():
            path = summary.function.place.file
            for swallow in swallows(summary, summary.function.node.body, [], []):
                check = _failing_check(summary, swallow)
                if not check or _is_optional(graph.m, entry, summary, way, swallow):
                    continue
                others = _checks(summary, swallow.handler + swallow.after, _HELPER_DEPTH)
                if lets_through(summary, way, swallow, others):
                    graph.reported.add(summary)
                    handler = Place(path, swallow.line, swallow.column)
                    yield OpenGate(handler, Place(path, check), entry)


def _way_of(entry: Entry) -> Admits | None:
    """None for code that is no gate."""
    name = entry.summary.function.node.name
    match entry.role:
        case "dependency" | "guard" if entry.ignores_result:
            return Admits.BY_RETURNING
        case "middleware" if name == "authenticate_request":
            return Admits.BY_ANSWER
        case "dependency" | "guard":
            return Admits.BY_ANSWER
        case "hook":
            return Admits.BY_SILENCE
        case "decorator" | "middleware":
            return Admits.BY_SILENCE if name.startswith("process_") else Admits.BY_PASSING_ON
        case "method" if name == "dispatch":
            return Admits.BY_PASSING_ON
        case _:
            return None


def _gate_code(
    summary: Summary,
    admits: Admits,
    seen: set[tuple[Summary, Admits, int]],
    depth: int = _HELPER_DEPTH,
) -> Iterator[tuple[Summary, Admits]]:
    """The gate and its helpers, each once."""
    if (summary, admits, depth) in seen:
        return
    seen.add((summary, admits, depth))
    yield summary, admits
    if not (depth and summary.edges):
        return
    effects = (node.value for node in find_all(n.Evaluate, summary.function.node.body))
    calls = (value.value if type(value) is n.Await else value for value in effects)
    unread = {c for call in calls if type(call) is n.Call for c in callees_at(summary, call)}
    for callee in dict.fromkeys(edge.callee for edge in summary.edges):
        if callee in unread:
            yield from _gate_code(callee, Admits.BY_RETURNING, seen, depth - 1)
        elif not _TRUE_REFUSES.search(callee.function.node.name):
            yield from _gate_code(callee, Admits.BY_TRUE, seen, depth - 1)


def _failing_check(summary: Summary, swallow: Swallow) -> int | None:
    """The line of the credential check whose failure this handler catches."""

    def catches_only(kind: re.Pattern[str]) -> bool:
        return bool(swallow.errors) and all(map(kind.search, swallow.errors))

    if catches_only(_NO_FAILURE):
        return None
    if check := next(_checks(summary, swallow.guarded, _HELPER_DEPTH), None):
        return None if catches_only(_OUTAGE) else check.line
    if any(map(_NOT_FOUND.search, swallow.errors)):
        for call in find_all(n.Call, swallow.guarded):
            if any(_CREDENTIAL.search(name or "") for name, _ in call.keywords):
                return call.line
    return next(_refusals(swallow.guarded), None)


def _refusals(body: list[n.Stmt]) -> Iterator[int]:
    for node in walk(body):
        stops = type(node) is n.Raise or (type(node) is n.Call and last_name(node) == "abort")
        if stops and refuses_in([node]):
            yield node.line


def _checks(summary: Summary, body: list[n.Stmt], depth: int) -> Iterator[n.Call]:
    """The calls that raise on a bad credential."""
    verifying = [node for node, name in summary.library_calls if LIBRARY_CHECK.fullmatch(name)]
    for call in find_all(n.Call, body):
        if call in verifying:
            if "verify_signature" not in (const.value for const in find_all(n.Const, [call])):
                yield call
        elif VERIFIER_NAME.fullmatch(last_name(call)) or any(
            any(_refusals(callee.function.node.body))
            or any(_checks(callee, callee.function.node.body, depth - 1))
            for callee in (callees_at(summary, call) if depth else ())
        ):
            yield call


def _is_optional(
    m: Machine, entry: Entry, summary: Summary, admits: Admits, swallow: Swallow
) -> bool:
    """Code that finds out who is calling, and leaves refusing to others, is not a gate."""
    keeps_result = any(isinstance(node, n.Assign | n.Return) for node in walk(swallow.guarded))
    if admits in (Admits.BY_ANSWER, Admits.BY_TRUE) or not keeps_result:
        return False
    checked = {name.id for name in find_all(n.Name, swallow.guarded)}
    for node in swallow.before:
        match node:
            case n.If(n.Unary("not", n.Name(name)) | n.Compare("is", n.Name(name)), body) if (
                name in checked and name.islower() and _CREDENTIAL.search(name)
            ):
                if passes(summary, admits, body):
                    return True  # a bad credential gains nothing over none at all
            case _:
                pass
    function = summary.function
    names = f"{function.node.name} {entry.link_name}"
    return not (_GATE_NAME.search(names) or refuses(m, function, depth=0))
