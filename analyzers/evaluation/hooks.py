"""pluggy: `manager.hook.name(...)` calls every function of that name that is marked for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.files import is_test_file
from ..python import nodes as n
from ..python.text import last_name
from .arguments import Arguments
from .values import Decorated, Function, Seq, Value, library_key, undecorated

if TYPE_CHECKING:
    from .machine import Machine


def hook_name(m: Machine, call: n.Call) -> str:
    """The hook's name, if the call has that shape in a project that uses pluggy."""
    func = call.func
    is_hook = type(func) is n.Attr and not call.args and last_name(func.value) == "hook"
    return last_name(func) if is_hook and m.relevance.files_using({"HookimplMarker"}) else ""


def call_hook(m: Machine, name: str, arguments: Arguments) -> Value:
    results = Seq()
    for path, facts in m.codebase.facts.items():
        if name not in facts.functions or is_test_file(path):
            continue
        value = m.force(m.load(m.codebase.index.key_of(path)).scope.vars.get(name))
        function = undecorated(value)
        if isinstance(function, Function) and _is_implementation(m, value):
            wanted = {parameter.name for parameter in function.node.parameters}
            named = {key: item for key, item in arguments.named.items() if key in wanted}
            results.append(m.call(function, arguments.replaced(**named), at_once=True))
    return results


def _is_implementation(m: Machine, value: Value) -> bool:
    while isinstance(value, Decorated):
        if library_key(m.force(value.decoration.callee)) == "pluggy.HookimplMarker":
            return True
        value = value.inner
    return False
