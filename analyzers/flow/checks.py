"""Tests that make request data safe: allow-lists, patterns, and checks of a host or a path."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from ..evaluation.values import External
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from .values import DANGERS, HOST, PATH, UNLISTED, UNRESOLVED, UNTRUSTED, Text

if TYPE_CHECKING:
    from .frame import Frame

_HOST_PARTS = frozenset({"netloc", "hostname", "host"})
_OTHER_PARTS = frozenset(
    {"scheme", "suffix", "splitext", "split", "rsplit", "len", "content_type", "size", "exists"}
    | {"is_file", "isfile", "endswith", "startswith", "count"}
)
_PATH_PARTS = frozenset(
    {"parents", "parent", "parts", "commonpath", "commonprefix", "basename", "name"}
)
_CHARACTER_TESTS = frozenset(
    {
        "isdigit",
        "isalnum",
        "isalpha",
        "isnumeric",
        "isdecimal",
        "isidentifier",
        "match",
        "fullmatch",
    }
)
_LIBRARY_CHECKS = {
    "url_has_allowed_host_and_scheme": HOST, "is_safe_url": HOST, "issuperset": DANGERS,
}  # fmt: skip
_DEEPEST_VERDICT = 3
_FOUND = PATH | HOST | UNLISTED
_REFUSED_STARTS = {"//": HOST, "/\\": HOST, "\\": HOST, "..": PATH, "../": PATH, ".": PATH}
_LOOKUP = re.compile(r"_?(get|find|fetch|load|lookup)(_|$)")
_ONLY_A_SCHEME = re.compile(r"/|\w+(:/*)?")

Clearances = list[tuple[n.Expr, int]]


class Verdicts(NamedTuple):
    """What a test shows of request data, by its outcome."""

    if_true: Clearances
    if_false: Clearances
    either_way: Clearances  # a check whose sense is not known: it counts if something acts on it


NONE = Verdicts([], [], [])


def verdicts_of(frame: Frame, test: n.Expr) -> Verdicts:
    if type(test) is n.Unary and test.op == "not":
        inner = verdicts_of(frame, test.value)
        return Verdicts(inner.if_false, inner.if_true, inner.either_way)
    if type(test) is n.BoolOp:
        parts = [verdicts_of(frame, value) for value in test.values]
        true, false, either = (
            [c for part in column for c in part] for column in zip(*parts, strict=True)
        )
        if test.op == "or":
            return Verdicts(_shown_by_all(frame, test, true), false, either)
        return Verdicts(true, _shown_by_all(frame, test, false), either)
    if type(test) is n.Compare:
        return _of_comparison(frame, test)
    if isinstance(test, n.Await | n.Walrus):
        return verdicts_of(frame, test.value)
    if type(test) is n.Call:
        return _of_call(frame, test)
    if type(test) is n.BinOp and test.op == "-":  # what is left when the allowed are taken away
        return Verdicts([], _among(frame, test.left, test.right), [])
    if type(test) is n.Comprehension:
        return _of_search(frame, test)
    if type(test) is n.Name and test.id in frame.definitions:
        definition = frame.definitions.pop(test.id)  # so that `ok = ok and ...` ends
        is_read = frame.is_verdict.get(test.id) and frame.verdict_depth < _DEEPEST_VERDICT
        frame.verdict_depth += 1
        found = verdicts_of(frame, definition) if is_read else NONE
        frame.verdict_depth -= 1
        frame.definitions[test.id] = definition
        return found if any(found) else Verdicts([], [], _of_parts(frame, test, 0))
    return Verdicts([], [], _of_parts(frame, test, 0)) if type(test) is n.Attr else NONE


def _shown_by_all(frame: Frame, test: n.BoolOp, clearances: Clearances) -> Clearances:
    """Any operand may decide the outcome, so each must be about the value.

    `not x or x in ALLOWED` is true for an allowed x and for an empty one; `x in ALLOWED or flag`
    is true for any.
    """

    def names_in(node: n.Expr) -> set[str]:
        names = {name.id for name in find_all(n.Name, [node])}
        sources = [frame.definitions[name] for name in names if name in frame.definitions]
        return names | {name.id for name in find_all(n.Name, sources)}

    operands = [names_in(value) for value in test.values] if clearances else []
    subjects = ((clearance, names_in(clearance[0])) for clearance in clearances)
    return [c for c, names in subjects if not any(map(names.isdisjoint, operands))]


def _among(frame: Frame, given: n.Expr, allowed: n.Expr) -> Clearances:
    return [] if frame.peek(allowed).marks & UNTRUSTED else [(given, DANGERS | _SPREADS)]


def _of_search(frame: Frame, search: n.Comprehension) -> Verdicts:
    """A value that picks something out of the app's own collection is one of the app's own."""
    if any(frame.peek(clause.iterable).marks & UNTRUSTED for clause in search.clauses):
        return NONE
    tests = (test for clause in search.clauses for test in clause.tests)
    return Verdicts([c for test in tests for c in verdicts_of(frame, test).if_true], [], [])


def of_place(frame: Frame, path: n.Expr) -> Clearances:
    """What it shows that a path lies in a folder: nothing, until its `..` are resolved."""
    return [] if frame.peek(path).marks & UNRESOLVED else [(path, PATH | _SPREADS)]


def _of_comparison(frame: Frame, test: n.Compare) -> Verdicts:
    left, right = test.left, test.right
    if test.op in ("<", ">", ">="):
        return NONE
    if type(right) is n.Const and (right.value is None or type(right.value) is bool):
        inner = verdicts_of(frame, left)
        is_negated = (test.op in ("is", "==")) != (right.value is True)
        return Verdicts(inner.if_false, inner.if_true, inner.either_way) if is_negated else inner
    if test.op in ("in", "not in") and type(left) is n.Const:
        danger = {"..": PATH, "/": PATH, "//": HOST, "://": HOST}.get(str(left.value), 0)
        is_whole = key_of(right) and not _of_parts(frame, right, 0)
        return Verdicts([], [], [(right, danger if is_whole else danger | _SPREADS)])
    by_part = [c for side in (left, right) for c in _of_parts(frame, side, 0)]
    if by_part:
        return Verdicts([], [], by_part)
    if test.op not in ("in", "not in", "==", "!=", "<="):
        return NONE
    if test.op in ("==", "!=") and frame.peek(right).marks & UNTRUSTED:
        left, right = right, left
    if frame.peek(right).marks & UNTRUSTED:
        return NONE
    allowed = _of_parts(frame, left, DANGERS)
    return Verdicts([], allowed, []) if test.op in ("not in", "!=") else Verdicts(allowed, [], [])


def _of_parts(frame: Frame, subject: n.Expr, whole: int) -> Clearances:
    """What testing this expression shows: that depends on which part of the data it is."""
    nodes = [subject]
    if type(subject) is n.Name and subject.id in frame.definitions:
        nodes.append(frame.definitions[subject.id])
    names, parts = set[str](), set[str]()
    while nodes:
        node = nodes.pop()
        if type(node) is n.Name:
            names.add(node.id)
        elif type(node) is n.Attr:
            parts.add(node.name)
        nodes += [node.func, *node.args] if type(node) is n.Call else operands(node)
    names |= parts
    if parts & _HOST_PARTS:
        return [(subject, HOST | whole * (type(subject) is n.Name) | _SPREADS)]
    if parts & _PATH_PARTS and ({"name"} != parts & _PATH_PARTS or "Path" in names):
        return [(subject, PATH | _SPREADS)]
    if not whole:
        return []
    return [(subject, whole if names & _OTHER_PARTS else whole | _SPREADS)]


_SPREADS = 1 << 10
"""Beside the dangers: the check also holds for what the subject was computed from."""


def _of_call(frame: Frame, test: n.Call) -> Verdicts:
    callee = frame.read(test.func.id).ref if type(test.func) is n.Name else None
    name = callee.last if type(callee) is External else last_name(test)
    receiver = [test.func.value] if type(test.func) is n.Attr else []
    arguments = [*test.args, *(value for _, value in test.keywords)]
    if name in _CHARACTER_TESTS:
        return Verdicts(
            [c for x in arguments or receiver for c in _of_parts(frame, x, DANGERS)], [], []
        )
    if name in ("all", "any") and arguments and type(inner := arguments[0]) is n.Comprehension:
        found = verdicts_of(frame, inner.element)
        dangers = 0
        for _, danger in (c for column in found for c in column):
            dangers |= danger
        sources = [(clause.iterable, dangers) for clause in inner.clauses]
        return Verdicts([], [], [*sources, *(c for column in found for c in column)])
    if name == "next" and arguments and type(arguments[0]) is n.Comprehension:
        return _of_search(frame, arguments[0])
    if name in ("startswith", "endswith") and receiver and arguments:
        return _of_affix(frame, name, receiver[0], arguments[0])
    if name == "is_relative_to" and receiver:
        return Verdicts(of_place(frame, receiver[0]), [], [])
    if name == "issubset" and receiver and arguments:
        return Verdicts(_among(frame, receiver[0], arguments[0]), [], [])
    if name == "difference" and receiver and arguments:
        return Verdicts([], _among(frame, receiver[0], arguments[0]), [])
    if name in _LIBRARY_CHECKS and arguments:
        return Verdicts([(arguments[0], _LIBRARY_CHECKS[name] | _SPREADS)], [], [])
    if name == "search":
        return Verdicts([], [], [(argument, DANGERS) for argument in arguments])
    if name == "get" and receiver and arguments and not frame.peek(receiver[0]).marks:
        return Verdicts([(arguments[0], DANGERS)], [], [])  # it is a key of the app's own table
    # What a look-up finds is known to the app, and so is no stranger's path, host or table.
    is_lookup = _LOOKUP.match(name) and not frame.peek(test).marks
    found = [(argument, _FOUND) for argument in arguments if is_lookup]
    return Verdicts(found, [], frame.checked_by.get(test, []))


def _of_affix(frame: Frame, method: str, subject: n.Expr, affix: n.Expr) -> Verdicts:
    if by_part := _of_parts(frame, subject, 0):
        return Verdicts([], [], by_part)
    if method == "endswith":
        return NONE
    refs = [frame.peek(x).ref for x in (affix.items if type(affix) is n.Sequence else [affix])]
    texts = [ref.text if type(ref) is Text else "?" for ref in refs]
    if refused := [_REFUSED_STARTS[text] for text in texts if text in _REFUSED_STARTS]:
        return Verdicts([], [(subject, danger | _SPREADS) for danger in refused], [])
    if all(map(_ONLY_A_SCHEME.fullmatch, texts)):
        return NONE
    return Verdicts([(subject, HOST | _SPREADS), *of_place(frame, subject)], [], [])


def apply(frame: Frame, clearances: Clearances) -> None:
    """Take the dangers off the subject, off what it came from, and off what was built from it."""
    for subject, dangers in clearances:
        spreads, dangers = dangers & _SPREADS, dangers & DANGERS
        keys = _keys_in(subject)
        if not spreads:
            keys &= {key_of(subject)}
        pending = [*keys] if spreads else []
        while pending:
            definition = frame.definitions.get(pending.pop())
            fresh = _keys_in(definition) - keys if definition else set[str]()
            keys |= fresh
            pending += fresh
        for name, definition in frame.definitions.items() if keys else ():
            marked = {key for key in _keys_in(definition) if frame.marks_at(key) & dangers}
            if marked and marked <= keys:
                keys.add(name)
        for key in keys:
            frame.clear(key, dangers)


def key_of(node: n.Expr) -> str:
    """A name for a variable, or for a fixed part of one: `data.sort`, `request.args[next]`."""
    if type(node) is n.Name:
        return node.id
    if type(node) is n.Attr:
        inner, part = node.value, f".{node.name}"
    elif type(node) is n.Subscript and type(node.index) is n.Const:
        inner, part = node.value, f"[{node.index.value}]"
    elif (
        type(node) is n.Call
        and type(node.func) is n.Attr
        and node.func.name == "get"
        and node.args
        and type(node.args[0]) is n.Const
    ):
        inner, part = node.func.value, f"[{node.args[0].value}]"
    else:
        return ""
    start = key_of(inner)
    return start and start + part


def _keys_in(node: n.Expr) -> set[str]:
    """The variables that the expression reads. A part of a URL or a path stands for the whole."""
    found: set[str] = set()
    pending: list[n.Expr] = [node]
    while pending:
        current = pending.pop()
        if type(current) is n.Attr and current.name in _HOST_PARTS | _PATH_PARTS:
            pending.append(current.value)
        if key := key_of(current):
            found.add(key)
        elif type(current) is n.Call:
            pending += [
                *current.args,
                *([current.func.value] if type(current.func) is n.Attr else []),
            ]
        else:
            pending += operands(current)
    return found


def operands(node: n.Expr) -> list[n.Expr]:
    match node:
        case n.BinOp(_, left, right):
            return [left, right]
        case n.BoolOp(values=parts) | n.FString(parts) | n.Sequence(items=parts):
            return parts
        case n.IfExp(_, body, orelse):
            return [body, orelse]
        case n.Attr(value) | n.Await(value) | n.Subscript(value) | n.Unary(value=value):
            return [value]
        case _:
            return []
