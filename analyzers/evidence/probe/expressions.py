"""A probe's expressions."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ...evaluation.values import MISSING, Class, Dict, External, Function, Generic, Object, Value
from ...python import nodes as n
from ...python.text import as_text
from . import calls, members, request
from .values import (
    FALSY,
    HANDLER,
    MADE_UP,
    TRUTHY,
    UNKNOWN,
    VAGUE,
    Absent,
    Part,
    Stop,
    Varying,
    apply,
    bare,
    is_concrete,
    is_lacking,
    is_tuple,
    plain_truth,
)

if TYPE_CHECKING:
    from .walk import Walk

_COMPARISONS: dict[str, Callable[[Value, Value], Value]] = {
    "==": operator.eq, "is": operator.eq, "in": lambda item, within: item in within,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_NEGATED = {"!=": "==", "is not": "is", "not in": "in"}
_SWITCH_VALUES = frozenset({"1", "true", "yes", "on", "ok", "accepted"})
_MOST_ITEMS = 200


def evaluate(w: Walk, node: n.Expr) -> Value:
    # The commonest first: a class pattern costs several times as much as these tests.
    if type(node) is n.Name:
        return members.lookup(w, node.id)
    if type(node) is n.Const:
        return node.value
    if type(node) is n.Call:
        return calls.evaluate_call(w, node)
    if type(node) is n.Attr:
        return w.attribute(evaluate(w, node.value), node.name)
    match node:
        case n.Await(inner):
            w.awaited = inner
            return evaluate(w, inner)
        case n.Subscript(owner, index):
            return _subscript(w, evaluate(w, owner), index)
        case n.Compare(op, left, right):
            result = _compare(w, _NEGATED.get(op, op), left, evaluate(w, right))
            return _negation(w, result) if op in _NEGATED else result
        case n.Unary("not", inner):
            return _negation(w, evaluate(w, inner))
        case n.Unary("-", inner):
            return apply(operator.neg, evaluate(w, inner))
        case n.BoolOp(op, values):
            return _boolean(w, op == "or", values)
        case n.IfExp(test, yes, no):
            return w.choose(evaluate(w, test), partial(evaluate, w, yes), partial(evaluate, w, no))
        case n.BinOp(op, left, right):
            return _binary(op, evaluate(w, left), evaluate(w, right))
        case n.Walrus(name, inner):
            value = evaluate(w, inner)
            w.frame.vars[name] = value
            return value
        case n.Lambda(function):
            return w.closure(function)
        case n.Yield(inner):
            return w.leave(evaluate(w, inner))  # what follows runs after the handler
        case _:
            return _collection(w, node)


def _collection(w: Walk, node: n.Expr) -> Value:
    match node:
        case n.Bytes(text):
            return text.encode("latin-1")
        case n.Sequence(_, items):
            return spread(w, items)
        case n.FString(parts):
            return apply(lambda *texts: "".join(map(str, texts)), *spread(w, parts))
        case n.Slice(parts):
            return apply(slice, *spread(w, parts))
        case n.Mapping(pairs):
            values = [evaluate(w, value) for _, value in pairs]
            keys = [key.value for key, _ in pairs if type(key) is n.Const]
            return Dict(zip(keys, values, strict=True)) if len(keys) == len(values) else UNKNOWN
        case n.Comprehension(None, element, [clause]):
            return _comprehension(w, element, clause)
        case _:
            return UNKNOWN


def spread(w: Walk, items: list[n.Expr]) -> Value:
    """The items as a tuple. An unknown one stands for all that an unknown `*items` holds."""
    values: list[Value] = []
    for item in items:
        value = evaluate(w, item.value if type(item) is n.Star else item)
        if type(item) is not n.Star:
            values.append(value)
        else:
            values += members.items_of(value) or [UNKNOWN] * (not is_tuple(value))
    return tuple(values)


def _comprehension(w: Walk, element: n.Expr, clause: n.Clause) -> Value:
    source = evaluate(w, clause.iterable)
    if is_lacking(source) and plain_truth(source) is False:
        return Absent(())
    items = members.items_of(source)
    is_known = items is not None and len(items) <= _MOST_ITEMS
    results: list[Value] = []
    for item in items if items is not None and is_known else [UNKNOWN]:
        assign(w, clause.target, item)
        holds = w.truth(_boolean(w, False, clause.tests)) if clause.tests else True
        if holds is not False:
            is_known &= holds is True
            # It may not run at all, so it cannot be what stops the request.
            results += [state.result for state in w.attempt(partial(evaluate, w, element))]
    if is_known:
        return tuple(results)
    if all(is_lacking(result) and plain_truth(result) is False for result in results):
        return Absent(())
    return VAGUE if any(type(result) is Varying for result in results) else UNKNOWN


def _boolean(w: Walk, stops_on: bool, operands: list[n.Expr]) -> Value:
    value = evaluate(w, operands[0])
    if len(operands) == 1:
        return value
    holds, rest = w.truth(value), partial(_boolean, w, stops_on, operands[1:])
    if holds is None:
        decided = TRUTHY if stops_on else FALSY
        return w.either(lambda: value if is_lacking(value) and stops_on else decided, rest)
    if holds is stops_on:
        return value
    result = rest()
    return Absent(result) if is_lacking(value) and is_concrete(result) else result


def _negation(w: Walk, value: Value) -> Value:
    if type(value) is Varying:
        return apply(operator.not_, value)
    holds = w.truth(value)
    return UNKNOWN if holds is None else not holds


def _binary(op: str, left: Value, right: Value) -> Value:
    if op in "+|" and is_tuple(left) and is_tuple(right):
        return (*left, *right)
    if op == "&" and (is_lacking(left) or is_lacking(right)):
        return Absent(FALSY)
    if op in "|&" and isinstance(left, Class | External | Generic):
        return Generic(op, [left, right])  # permission classes combine so
    return apply(operator.add if op == "+" else lambda *_: UNKNOWN, left, right)


def _subscript(w: Walk, owner: Value, index: n.Expr) -> Value:
    key = evaluate(w, index)
    if owner is Part.OPTIONS and not isinstance(key, str):
        return VAGUE
    if type(owner) is Part:
        value = request.item(w, owner, key_name(key, index))
        if type(value) is Absent and value.value is None and owner is not Part.REQUEST:
            raise Stop  # a KeyError
        return value
    if is_tuple(owner) and type(key) is int and UNKNOWN not in owner:
        return owner[key] if -len(owner) <= key < len(owner) else UNKNOWN
    if is_concrete(bare(owner)) or type(owner) is Varying:
        return apply(operator.getitem, owner, key)
    if isinstance(owner, Dict) and owner and is_lacking(key) and bare(key) not in owner:
        raise Stop  # a KeyError
    return members.entry(w, owner, key, MISSING)


def key_name(key: Value, written: n.Expr) -> str:
    """A key that is a setting is known by the setting's name."""
    if isinstance(key, bytes):
        return key.decode("latin-1")
    return key if isinstance(key, str) else re.sub(r".*\.", "", as_text(written).replace("...", ""))


def _compare(w: Walk, op: str, written: n.Expr, right: Value) -> Value:
    left = evaluate(w, written)
    if op == "in" and type(right) is Part:
        found = request.item(w, right, key_name(left, written))
        return Absent(found.value is not None) if type(found) is Absent else UNKNOWN
    return compared(w, op, left, right)


def compared(w: Walk, op: str, left: Value, right: Value) -> Value:
    for sent, wanted in ((left, right), (right, left)):
        if type(sent) is Absent and sent.is_required and op == "==" and wanted is None:
            return Absent(False)
        if type(sent) is Absent and sent.value == MADE_UP and _is_guessable(wanted):
            return UNKNOWN
    if op == "in":
        if isinstance(right, Dict):
            right = tuple(right) if right and not right.open else UNKNOWN
        if is_lacking(right) and not bare(right):
            return Absent(False)
    if op in ("is", "==") and right is None and not is_concrete(bare(left)):
        if type(left) is Varying:
            return apply(operator.eq, left, None)
        return False if w.truth(left) else UNKNOWN
    if op in ("is", "==", "in") and any(map(is_lacking, (left, right))):
        other = right if is_lacking(left) else left
        if not is_concrete(bare(other)) and type(other) is not Varying:
            # An unknown secret is taken not to be empty; two absent things may well be equal.
            return UNKNOWN if is_lacking(other) else Absent(False)
    if op in ("is", "==") and _is_singleton(left) and _is_singleton(right):
        return left is right
    return apply(_COMPARISONS[op], left, right)


def _is_guessable(value: Value) -> bool:
    texts = value if is_tuple(value) else [value]
    return any(isinstance(text, str) and text.lower() in _SWITCH_VALUES for text in texts)


def _is_singleton(value: Value) -> bool:
    is_member = isinstance(value, Object) and "_value_" in value.attrs
    return is_member or isinstance(value, Class | Function) or value is HANDLER


def assign(w: Walk, target: n.Expr, value: Value) -> None:
    match target:
        case n.Name(name):
            w.frame.vars[name] = value
        case n.Attr(owner, name):
            members.store(w, evaluate(w, owner), name, value)
        case n.Subscript(owner, index):
            holder = evaluate(w, owner)
            if holder is Part.REQUEST:
                request.store(w, key_name(evaluate(w, index), index), value)
            elif type(holder) is not Part and isinstance(owner, n.Name | n.Attr):
                assign(w, owner, TRUTHY if w.truth(holder) else UNKNOWN)
        case n.Sequence(_, targets):
            items = members.items_of(value)
            if items is None or len(items) != len(targets):
                items = [Absent() if is_lacking(value) else UNKNOWN] * len(targets)
            for inner, item in zip(targets, items, strict=True):
                assign(w, inner, item)
        case n.Star(inner):
            assign(w, inner, UNKNOWN)
        case _:
            pass
