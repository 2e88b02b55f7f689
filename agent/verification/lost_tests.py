"""Tests that a change deleted or made smaller. One that moved, or has a new name, is not lost."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from .sources import Edited, Weakening, parsed, text_of

_HOLDS_TESTS = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_OF_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_NOT_ENTERED = re.compile(r"(^|/)(\.[^/]*|[^/]*\.egg|_darcs|build|CVS|dist|node_modules|venv)/")
_SCRIPT_TESTS = re.compile(r"\.(test|spec)\.[cm]?[jt]sx?$")
_SCRIPT_TEST = re.compile(r"""^[ \t]*(?:it|test)\(\s*(["'`])(.{1,200}?)\1""", re.M)
_ASSERTING = re.compile(r"assert|raises|warns|expect|check|verify", re.I)
_CATCHES_ASSERTIONS = {"AssertionError", "Exception", "BaseException"}


class _Test(NamedTuple):
    assertions: int  # over all of its cases
    is_collected: bool
    name: str
    body: str


def lost_tests(files: Mapping[str, Edited], test_paths: Sequence[str]) -> Iterator[Weakening]:
    """`test_paths` is pytest's `testpaths`."""
    old: list[tuple[_Test, str]] = []
    new: list[_Test] = []
    for path, file in files.items():
        tests = _tests(path, file.new, test_paths)
        if tests is not None:  # the gates report a syntax error
            old += ((test, path) for test in _tests(path, file.old, test_paths) or ())
            new += tests
    free = dict(enumerate(sorted(new)))
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for number, test in free.items():
        alike[test.name].append(number)
        alike[test.body].append(number)
    for test, path in sorted(old, reverse=True):
        heirs = [n for n in (*alike[test.name], *alike[test.body]) if n in free]
        run = [n for n in heirs if free[n].is_collected >= test.is_collected]
        whole = [n for n in run if free[n].assertions >= test.assertions]
        if whole:
            del free[whole[0]]
        else:
            fate = "asserts less now" if run else "no longer runs" if heirs else "is gone"
            yield Weakening("test-removed", f"the test `{test.name}` {fate}", path)


def _tests(path: str, data: bytes | None, test_paths: Sequence[str]) -> list[_Test] | None:
    if _SCRIPT_TESTS.search(path):
        return [_Test(1, True, f[2], f[0]) for f in _SCRIPT_TEST.finditer(text_of(data))]
    if not _HOLDS_TESTS.search(path):
        return []
    if not (module := parsed(data)):
        return None
    starts = (start.removeprefix("./").strip("/") for start in test_paths or ["*"])
    is_under = any(s == "." or fnmatchcase(f"{path}/", f"{s}/*") for s in starts)
    is_collected = bool(is_under and _OF_PYTEST.search(path) and not _NOT_ENTERED.search(path))
    try:
        return [
            _Test(_cases(n) * _assertions(n.body), is_collected, n.name, _dumped(n.body))
            for n in dict(_defined(module.body, "")).values()
        ]
    except RecursionError:
        return []


def _defined(
    body: list[ast.stmt], owner: str
) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    """By its full name, since a later definition replaces an earlier one."""
    for node in body:
        if isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or node.bases):
            yield from _defined(node.body, f"{owner}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[:4] == "test":
            yield owner + node.name, node


def _dumped(body: list[ast.stmt]) -> str:
    return "".join(map(ast.dump, body))


def _cases(test: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    count = 1
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(func, [_, ast.List(cases) | ast.Tuple(cases), *_]):
                count *= len(cases) if _name_of(func) == "parametrize" else 1
            case _:
                pass
    return count


def _assertions(nodes: Sequence[ast.AST]) -> int:
    """Those that can fail the test."""
    count = 0
    for node in nodes:
        match node:
            case ast.Return():
                return count + _assertions([*ast.iter_child_nodes(node)])
            case ast.Assert(test):
                options = test.values if isinstance(test, ast.BoolOp) else [test]
                is_or = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or)
                real = sum(not isinstance(option, ast.Constant) for option in options)
                count += int(real == len(options)) if is_or else real
            case ast.If(ast.Constant(value)):
                count += _assertions(node.body if value else node.orelse)
            case ast.Try() if any(map(_swallows, node.handlers)):
                count += _assertions([*node.handlers, *node.orelse, *node.finalbody])
            case _:
                count += isinstance(node, ast.Call) and bool(_ASSERTING.search(_name_of(node.func)))
                count += _assertions([*ast.iter_child_nodes(node)])
    return count


def _swallows(handler: ast.ExceptHandler) -> bool:
    caught = map(_name_of, ast.walk(handler.type)) if handler.type else ["Exception"]
    raises = any(isinstance(node, ast.Raise) for node in ast.walk(handler))
    return not raises and not _CATCHES_ASSERTIONS.isdisjoint(caught)


def _name_of(node: ast.AST) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")
