"""A look-up by a credential that the caller lacks finds nothing: how each library says so."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...evaluation.values import MISSING, Dict, Value
from ...python import nodes as n
from ...python.text import as_text, last_name
from .values import FALSY, UNKNOWN, Absent, Stop, is_lacking, is_tuple

if TYPE_CHECKING:
    from .walk import Walk

_LOOKUP = re.compile(
    r"(?!.*(create|default|guest|anon|or_(?!none)))_?a?(get|find|fetch|load|lookup|select|query"
    r"|filter|where|exec|scalar|first|one|exists|verify|check|valid|is_valid|authenticate|hget"
    r"|issubset|intersection|has_|sismember)\w*"
)
# A query or a cursor is true even when it has no rows. Django's query sets alone are not.
_PENDING = re.compile(r"exec(ute)?|query|select|where|filter(_by)?|scalars|find")
_RAISING = frozenset({"one", "scalar_one", "first_or_404", "one_or_404"})
_NOTHING: dict[str, Value] = {
    **dict.fromkeys(("all", "fetchall", "fetchmany", "fetch", "fetch_all"), ()),
    **dict.fromkeys(("exists", "aexists"), False),
    **dict.fromkeys(("count", "acount"), 0),
}
_ALWAYS_A_ROW = re.compile(
    r"\b(count|exists|max|min|sum)\s*\(|\b(or|not|like|union)\b|[!<][=>]", re.I
)


def by_argument(w: Walk, name: str, values: list[Value]) -> Value:
    """Of a call that is given the credential, maybe among a statement's parameters."""
    if not (_LOOKUP.fullmatch(name) and any(map(_holds_lacking, values))):
        return MISSING
    if isinstance(values[0], str) and " " in values[0] and _ALWAYS_A_ROW.search(values[0]):
        return UNKNOWN
    return _nothing(w, name)


def on_result(w: Walk, name: str) -> Value:
    """Of a method of what such a call gave."""
    if name in _RAISING:
        raise Stop
    return _nothing(w, name) if name in _NOTHING or _LOOKUP.fullmatch(name) else MISSING


def _nothing(w: Walk, name: str) -> Absent:
    if name == "filter" and w.route.entry.framework.name in ("django", "ninja"):
        return Absent(FALSY)
    return Absent(UNKNOWN if _PENDING.fullmatch(name) else _NOTHING.get(name))


def _holds_lacking(value: Value) -> bool:
    held = value if is_tuple(value) else value.values() if isinstance(value, Dict) else [value]
    return any(map(is_lacking, held))


def after_call(w: Walk, method: n.Attr, result: Value) -> Value:
    """A cursor keeps the rows of its last statement, and a manager's `get` raises for none."""
    if method.name == "execute":
        w.frame.vars[f"<rows>{as_text(method.value)}"] = result
    elif method.name.startswith("fetch"):
        if is_lacking(w.frame.vars.get(f"<rows>{as_text(method.value)}")):
            return _nothing(w, method.name)
    elif method.name in ("get", "aget") and is_lacking(result) and _is_manager(method.value):
        raise Stop
    return result


def _is_manager(owner: n.Expr) -> bool:
    while type(owner) is n.Call and type(owner.func) is n.Attr:
        owner = owner.func.value
    return last_name(owner) == "objects"
