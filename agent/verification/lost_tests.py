"""Tests that a change deleted or emptied. One that moved to another test file is not lost."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ...analyzers.python.extract import parse_module

_COLLECTED = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_SCRIPT_TESTS = re.compile(r"\.(test|spec)\.[cm]?[jt]sx?$")
_SCRIPT_TEST = re.compile(r"""^[ \t]*(?:it|test)\(\s*(["'`])(.{1,200}?)\1""", re.M)
_ASSERTING = re.compile(r"assert|raises|warns|expect|check|verify", re.I)

Tests = list[tuple[str, bool]]  # by name, and whether it asserts anything


def lost_tests(sources: Mapping[str, tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Each file, with what it lost. `sources` has the old and the new text."""
    old = {path: _tests(path, text) or [] for path, (text, _) in sources.items()}
    left: Counter[tuple[str, bool]] = Counter()
    for path, (_, text) in sources.items():
        tests = _tests(path, text)
        left.update(old[path] if tests is None else tests)  # the gates report a syntax error
    for path, tests in old.items():
        for name, asserts in sorted(tests, key=lambda test: not test[1]):
            kept = next((k for k in ((name, asserts), (name, not asserts)) if left[k]), None)
            if not kept:
                yield path, f"the test `{name}` is gone"
                continue
            left[kept] -= 1
            if asserts and not kept[1]:
                yield path, f"the test `{name}` asserts nothing now"


def _tests(path: str, text: str) -> Tests | None:
    if _SCRIPT_TESTS.search(path):
        return [(found[2], True) for found in _SCRIPT_TEST.finditer(text)]
    if not _COLLECTED.search(path):
        return []
    try:
        return [*dict(_defined(parse_module(text).body, "")).values()]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _defined(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, tuple[str, bool]]]:
    """By its full name, since a later definition replaces an earlier one."""
    for node in body:
        if isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or node.bases):
            yield from _defined(node.body, f"{owner}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[:4] == "test":
            yield owner + node.name, (node.name, _asserts(node.body))


def _asserts(body: list[ast.stmt]) -> bool:
    for statement in body:
        if isinstance(statement, ast.Return):
            break
        for node in ast.walk(statement):
            if isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant):
                return True
            called = node.func if isinstance(node, ast.Call) else None
            if _ASSERTING.search(getattr(called, "attr", "") or getattr(called, "id", "")):
                return True
    return False
