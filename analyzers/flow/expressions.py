"""What is known of an expression's value."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..evaluation.values import External, Function
from ..python import nodes as n
from ..python.text import as_text, last_name
from . import calls, checks, members, strings
from .checks import key_of
from .summary import Closure
from .typing_flows import resolved
from .values import (
    COLUMN,
    DANGERS,
    DIGEST,
    HARMLESS,
    HOST,
    NOTHING,
    REQUEST,
    SCALAR,
    SECRET,
    UNTRUSTED,
    Fixed,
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

_A_PATH = External("pathlib.Path()")
_EXPECTED = re.compile(r"expected|correct|valid|stored|real|configured|wanted|key$", re.I)
_SHORTEST_SECRET = 6
_NOT_SECRETS = frozenset({"undefined", "bearer", "bearer ", "password", "default", "changeme"})


def evaluate(frame: Frame, node: n.Expr) -> Flow:
    if type(node) is n.Name:
        return frame.read(node.id)
    return _EVALUATE[type(node)](frame, node)


def as_checked(frame: Frame, node: n.Expr, flow: Flow) -> Flow:
    """Less the dangers that this very part of a variable was tested for."""
    if flow.marks & DANGERS and (remaining := frame.variables.get(f"?{key_of(node)}")):
        return flow.without(DANGERS & ~remaining.marks)
    return flow


def _attribute(frame: Frame, node: n.Attr) -> Flow:
    if type(node.value) is n.Name and (
        stored := frame.variables.get(f"{node.value.id}.{node.name}")
    ):
        return members.named(frame, stored, node.name)
    owner = evaluate(frame, node.value)
    if owner.marks & HOST and node.name in ("hostname", "netloc"):
        frame.note_check(HOST)
    return as_checked(frame, node, members.attribute(frame, owner, node.name))


def _subscript(frame: Frame, node: n.Subscript) -> Flow:
    owner = evaluate(frame, node.value)
    if type(node.index) is not n.Slice:
        return as_checked(frame, node, members.item(frame, owner, evaluate(frame, node.index)))
    start, stop, _ = node.index.parts
    only_drops_a_prefix = type(start) is n.Const and type(stop) is n.Const and stop.value is None
    if type(owner.ref) is Shape:
        return list_of(members.each(frame, owner))
    if only_drops_a_prefix:
        return Flow(None, owner.marks)
    return Flow(HARMLESS if owner.marks & SECRET else None, owner.marks & UNTRUSTED)


def _binary(frame: Frame, node: n.BinOp) -> Flow:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    if type(left.ref) is Shape and node.op in "+|":
        if left.ref.kind == "dict":
            return join(left, right)
        return list_of(join(members.each(frame, left), members.each(frame, right)))
    if node.op == "+" and COLUMN not in (left.ref, right.ref):
        is_text = type(left.ref) is Text or type(right.ref) is Text or (left.marks | right.marks)
        return strings.concatenate([left, right]) if is_text else NOTHING
    if node.op == "%":
        return strings.interpolated(left, right)
    if node.op == "/":
        return Flow(_A_PATH, (left.marks | right.marks) & UNTRUSTED)
    return Flow(None, (left.marks | right.marks) & UNTRUSTED) if node.op == "|" else NOTHING


def _boolean(frame: Frame, node: n.BoolOp) -> Flow:
    flows = [evaluate(frame, value) for value in node.values]
    frame.has_left = False
    return join_all(flows) if node.op == "or" else join(flows[-1], NOTHING)


def _compare(frame: Frame, node: n.Compare) -> Flow:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    if node.op in ("==", "!=") and (left.marks ^ right.marks) & REQUEST:
        given, kept = (left, right) if left.marks & REQUEST else (right, left)
        written = node.right if kept is right else node.left
        if (kept.marks | given.marks) & (SECRET | DIGEST) and _is_secret(
            resolved(frame.m, kept), given, written
        ):
            frame.report("compare", node, as_text(written))
    return SCALAR


def _is_secret(kept: Flow, given: Flow, written: n.Expr) -> bool:
    """Whether what the server compares a caller's value with is a secret."""
    ref = kept.ref
    if ref is COLUMN or ref is HARMLESS or type(ref) is Fixed or type(ref) is Shape:
        return False
    if kept.marks & (SECRET | DIGEST):
        return True
    if not given.marks & SECRET:
        return False
    if type(ref) is Text and ref.literal is not None:
        text = ref.literal.lower()
        return len(text) >= _SHORTEST_SECRET and text not in _NOT_SECRETS and len({*text}) > 2
    return bool(_EXPECTED.search(last_name(written)))


def _conditional(frame: Frame, node: n.IfExp) -> Flow:
    evaluate(frame, node.test)
    found = frame.verdicts(node.test)
    start, flows = frame.variables, list[Flow]()
    for arm, clearances in ((node.body, found.if_true), (node.orelse, found.if_false)):
        if clearances or found.either_way:
            frame.variables = start.copy()
            checks.apply(frame, clearances + found.either_way)
        flows.append(evaluate(frame, arm))
        frame.variables = start
    frame.has_left = False
    return join_all(flows)


def _sequence(frame: Frame, node: n.Sequence) -> Flow:
    items = [evaluate(frame, item) for item in node.items]
    if any(type(item) is n.Star for item in node.items) or len(items) > 20:
        return list_of(join_all(items))
    return shaped("tuple", [*enumerate(items)])


def _mapping(frame: Frame, node: n.Mapping) -> Flow:
    fields: dict[Any, Flow] = {}
    marks, is_open = 0, False
    for key_node, value_node in node.pairs:
        value = evaluate(frame, value_node)
        key = evaluate(frame, key_node) if key_node else NOTHING
        marks |= value.marks | key.marks
        if (
            key_node is None
            and type(value.ref) is Shape
            and value.ref.kind == "dict"
            and not value.ref.cls
        ):
            fields.update(value.ref.fields)
        elif key_node is None or key.marks & DANGERS:
            is_open = True
        else:
            fields[key.ref.literal if type(key.ref) is Text else None] = value
    return Flow(None, marks) if is_open else shaped("dict", [*fields.items()])


def _comprehension(frame: Frame, node: n.Comprehension) -> Flow:
    outside, frame.variables = frame.variables, frame.variables.copy()
    for clause in node.clauses:
        frame.bind(clause.target, members.looped_over(frame, clause.iterable))
        for test in clause.tests:
            evaluate(frame, test)
            found = frame.verdicts(test)
            checks.apply(frame, found.if_true + found.either_way)
    element = evaluate(frame, node.element)
    key = evaluate(frame, node.key) if node.key else None
    frame.variables, frame.has_left = outside, False
    if key is None:
        return list_of(element)
    return (
        Flow(None, key.marks | element.marks)
        if key.marks & DANGERS
        else shaped("dict", [(None, element)])
    )


def _unary(frame: Frame, node: n.Unary) -> Flow:
    flow = evaluate(frame, node.value)
    if node.op != "format":
        return SCALAR
    return strings.under_spec(Flow(None, flow.marks), node.template)


def _await(frame: Frame, node: n.Await) -> Flow:
    if type(node.value) is n.Call:
        return calls.evaluate_call(frame, node.value, is_awaited=True)
    return evaluate(frame, node.value)


def _yield(frame: Frame, node: n.Yield) -> Flow:
    frame.results.append(evaluate(frame, node.value))
    return NOTHING


def _walrus(frame: Frame, node: n.Walrus) -> Flow:
    flow = evaluate(frame, node.value)
    frame.bind(n.Name(node.name), flow)
    return flow


def _constant(frame: Frame, node: n.Const) -> Flow:
    return Flow(Text(node.value) if type(node.value) is str else Fixed(node.value))


_EVALUATE: dict[type, Callable[[Frame, Any], Flow]] = {
    n.Const: _constant,
    n.Bytes: lambda frame, node: Flow(Text(node.latin1)),
    n.Attr: _attribute,
    n.Call: lambda frame, node: calls.evaluate_call(frame, node),
    n.Star: lambda frame, node: members.each(frame, evaluate(frame, node.value)),
    n.Subscript: _subscript,
    n.Slice: lambda frame, node: NOTHING,
    n.BinOp: _binary,
    n.BoolOp: _boolean,
    n.Unary: _unary,
    n.Compare: _compare,
    n.IfExp: _conditional,
    n.FString: lambda frame, node: strings.concatenate([evaluate(frame, p) for p in node.parts]),
    n.Sequence: _sequence,
    n.Mapping: _mapping,
    n.Comprehension: _comprehension,
    n.Lambda: lambda frame, node: Flow(Closure(Function(node.function, frame.scope), frame)),
    n.Await: _await,
    n.Yield: _yield,
    n.Walrus: _walrus,
}
