"""The constants on which a route's code decides, and the names that they are held against."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...analyzers.evaluation.classes import enum_value
from ...analyzers.evaluation.values import Dict, Seq, Value
from ...analyzers.python import nodes as n
from ...core.secret_patterns import is_credential_name, is_secret_variable
from .code import Code, name_in

Constant = str | int | float

_MOST_OF_A_COLLECTION = 12
_LONGEST_TEXT = 64
_TESTS_OF_TEXT = (
    "startswith",
    "endswith",
    "split",
    "rsplit",
    "partition",
    "index",
    "find",
    "count",
)
# A list of forbidden hosts or paths must not become a list of targets.
_A_PLACE = re.compile(r"://|\d+\.\d+\.\d+\.|localhost|\.(internal|local)\b|::1|^~?/\w|\.\./")


class Hint(NamedTuple):
    name: str  # what it is held against, or nothing
    value: Constant
    is_length: bool = False


def hints_in(bodies: list[Code]) -> list[Hint]:
    nodes = [(code, node) for code in bodies for node in code.nodes]
    origins = {
        target.id: name_in(node.value)
        for _, node in nodes
        if isinstance(node, n.Assign) and isinstance(target := node.targets[0], n.Name)
    }
    found = [hint for code, node in nodes for hint in _hints(code, node)]
    found += [Hint(origins[h.name], h.value, h.is_length) for h in found if origins.get(h.name)]
    secrets = {h.value for h in found if is_credential_name(h.name) and not h.is_length}
    return [
        hint
        for hint in dict.fromkeys(found)
        if not (isinstance(hint.value, str) and (hint.value in secrets or _is_unfit(hint.value)))
    ]


def _is_unfit(text: str) -> bool:
    return len(text) > _LONGEST_TEXT or bool(_A_PLACE.search(text))


def _hints(code: Code, node: Any) -> Iterator[Hint]:
    if isinstance(node, n.Compare | n.BinOp):
        for subject, other in ((node.left, node.right), (node.right, node.left)):
            yield from _against(code, subject, other)
        if node.op == "+":  # where the sum is zero
            added = _against(code, node.left, node.right)
            yield from (Hint(h.name, -h.value) for h in added if not isinstance(h.value, str))
        if isinstance(node.left, n.BinOp) and isinstance(node, n.Compare):
            yield from _solved(code, node.left, node.right)
    elif isinstance(node, n.Subscript):
        table = code.value_of(node.value)
        if isinstance(table, Seq):
            yield Hint(name_in(node.index), len(table))
        elif not isinstance(node.index, n.Const):
            yield from _against(code, node.index, node.value)
    elif isinstance(node, n.Call) and node.args:
        method = node.func.name if isinstance(node.func, n.Attr) else ""
        if isinstance(node.func, n.Attr) and method in _TESTS_OF_TEXT:
            yield from _against(code, node.func.value, node.args[0])
        elif isinstance(node.func, n.Attr) and method == "get":
            yield from _against(code, node.args[0], node.func.value)
        elif name_in(node.func) != "compare_digest":  # a helper may compare with what it is given
            numbers = (c for given in node.args for c in _constants(code, given))
            yield from (Hint("", c) for c in numbers if not isinstance(c, str))
    elif isinstance(node, n.Assign) and isinstance(node.value, n.Sequence | n.Mapping | n.Const):
        yield from (Hint("", c) for c in _constants(code, node.value) if _is_plain(node.targets[0]))


def _against(code: Code, subject: n.Expr, other: n.Expr) -> Iterator[Hint]:
    is_length = isinstance(subject, n.Call) and name_in(subject.func) == "len"
    return (Hint(name_in(subject), c, is_length) for c in _constants(code, other))


def _solved(code: Code, sum_: n.BinOp, result: n.Expr) -> Iterator[Hint]:
    """The `x` for which `x * 4 == 100` holds."""
    for operand in _constants(code, sum_.right):
        for total in _constants(code, result):
            if isinstance(operand, int) and isinstance(total, int) and operand:
                solutions = {"+": total - operand, "*": total // operand, "//": total * operand}
                yield Hint(name_in(sum_.left), solutions.get(sum_.op, total + operand))


def _constants(code: Code, node: n.Expr | None) -> list[Constant]:
    if isinstance(node, n.Const):
        return _within(code, node.value)
    if isinstance(node, n.Unary) and node.op == "-":
        return [-c for c in _constants(code, node.value) if not isinstance(c, str)]
    if isinstance(node, n.Sequence | n.Mapping):
        members = node.items if isinstance(node, n.Sequence) else [key for key, _ in node.pairs]
        return [c for item in members[:_MOST_OF_A_COLLECTION] for c in _constants(code, item)]
    if isinstance(node, n.BinOp) and node.op in ("*", "**"):
        match _constants(code, node.left), _constants(code, node.right):
            case [int(left)], [int(right)] if node.op == "*" or 0 <= right <= 64:
                return _within(code, left * right if node.op == "*" else left**right)
            case _:
                return []
    if isinstance(node, n.Name | n.Attr) and _is_plain(node):
        return _within(code, code.value_of(node))
    return []


def _is_plain(named: n.Expr) -> bool:
    return not is_secret_variable(name_in(named))


def _within(code: Code, value: Value, depth: int = 2) -> list[Constant]:
    value = enum_value(code.m, code.m.read(value))
    if isinstance(value, Seq | Dict) and depth:
        members = [*value][:_MOST_OF_A_COLLECTION]
        return [c for item in members for c in _within(code, item, depth - 1)]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return [value] if abs(value) < 2**63 and math.isfinite(value) else []
    return [value] if isinstance(value, str) and value.isprintable() else []
