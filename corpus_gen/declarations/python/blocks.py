"""The statements that run in a module or a class, each with the conditions under which it does."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from .facts import LOADS, When
from .writing import Writer, last_name


class Statement(NamedTuple):
    node: ast.stmt
    when: When
    block: list[ast.stmt]
    at: int


def imported_module(node: ast.ImportFrom, package: str) -> str:
    """The absolute name, in a module of `package`."""
    parents = package.split(".") if node.level else []
    kept = parents[: max(len(parents) - node.level + 1, 0)]
    return ".".join(filter(None, [*kept, node.module]))


def statements(
    block: list[ast.stmt], writer: Writer, package: str, when: When = ()
) -> Iterator[Statement]:
    for at, node in enumerate(block):
        inner: list[tuple[list[ast.stmt], str]]
        if type(node) is ast.If:
            test = writer.conceal(writer.text(node.test))
            inner = [(node.body, f"({test})"), (node.orelse, f"not ({test})")]
        elif type(node) is ast.Try:
            loads = _loads(node.body, package)
            fallback = next((h for h in node.handlers if _catches_import_error(h)), None)
            inner = [(node.body + node.orelse, loads if fallback else "")]
            inner += [(fallback.body, f"not {loads}")] if fallback and loads else []
            inner.append((node.finalbody, ""))
        elif type(node) is ast.With:
            is_guard = any(last_name(item.context_expr) == "suppress" for item in node.items)
            inner = [(node.body, _loads(node.body, package) if is_guard else "")]
        else:
            yield Statement(node, when, block, at)
            continue
        for body, condition in inner:
            yield from statements(body, writer, package, (*when, condition) if condition else when)


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    kinds = handler.type.elts if type(handler.type) is ast.Tuple else [handler.type]
    caught = ("", "ImportError", "ModuleNotFoundError", "Exception", "BaseException")
    return any(last_name(kind) in caught for kind in kinds)


def _loads(block: list[ast.stmt], package: str) -> str:
    wanted: list[str] = []
    for node in block:
        if type(node) is ast.Import:
            wanted += (alias.name for alias in node.names)
        elif type(node) is ast.ImportFrom:
            wanted.append(f"{imported_module(node, package)}:{node.names[0].name}")
    return f"{LOADS}({', '.join(map(repr, wanted))})" if wanted else ""
