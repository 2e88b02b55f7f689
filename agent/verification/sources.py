"""A changed file, before and after, and what its text says apart from its layout."""

import ast
from typing import NamedTuple

from ...analyzers.python.extract import parse_module


class Edited(NamedTuple):
    """None where there is no file."""

    old: bytes | None
    new: bytes | None
    is_newly_ignored: bool = False


class Weakening(NamedTuple):
    code: str
    message: str
    path: str
    line: int | None = None


def text_of(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def parsed(data: bytes | None) -> ast.Module | None:
    """None where it is not Python, which the gates report by themselves."""
    try:
        return parse_module(text_of(data))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def outline(data: bytes | None) -> list[object] | None:
    """What reformatting it, or renaming what it uses, leaves the same."""
    if not (module := parsed(data)):
        return None
    nodes: list[object] = []
    waiting: list[ast.AST] = [module]
    while waiting:
        match node := waiting.pop():
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                pass
            case ast.Constant():
                nodes.append(repr(node.value))
            case _:
                nodes.append(type(node))
                waiting += ast.iter_child_nodes(node)
    return nodes
