"""What the gate reads in a source by itself, without running any of it."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress

from ...core.diagnostics import Diagnostic, Fix, Level
from ...core.secret_patterns import shapes_in
from .builds import Build

CODE = "NF-BUS"
_SILENCER = re.compile(r"\b(pyright:|nifra:\s*ignore\b)")
_MEND = "Remove it, and mend what it hides."
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Inspection:
    def __init__(self, build: Build) -> None:
        self.tools: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self._is_whole = True
        for self._path, data in build.sources.items():
            self._inspect(data)
        if build.kind == "python" and self._is_whole and not self.tools:
            self._path = build.entry
            remedy = "Put `@tool`, from nifra.agent.sdk, on a typed function at the top level."
            self._refuse("no-tools", 1, "The source declares no tool", remedy)

    def _inspect(self, data: bytes) -> None:
        is_python = self._path.endswith(".py")
        if (text := _text_of(data, is_python)) is None:
            self._is_whole = False
            remedy = "Save it as UTF-8, so that what is shown is what runs."
            self._refuse("encoding", 1, "The source is not in UTF-8", remedy)
            return
        for start, _ in shapes_in(text):  # the redactor would hide it from the person who is asked
            remedy = "Read it from the environment, and name the variable with --pass-env."
            line = text.count("\n", 0, start) + 1
            self._refuse("credential", line, "This looks like a credential", remedy)
        for line, comment in _comments(text) if is_python else enumerate(text.split("\n"), 1):
            if found := _SILENCER.search(comment):
                self._refuse("suppression", line, f"`{found[0]}` would loosen the check", _MEND)
        if is_python:
            try:
                self._inspect_tree(ast.parse(text))
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                self._is_whole = False
                line = getattr(error, "lineno", None) or 1
                self._refuse("syntax", line, f"This Python cannot read it: {error}", "Mend it.")

    def _inspect_tree(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            match node:
                case ast.alias(name="no_type_check") | ast.Attribute(attr="no_type_check"):
                    self._refuse("suppression", node.lineno, "`no_type_check` is no pass", _MEND)
                case ast.If() if _runs_unchecked(node):
                    message = "pyright would not look at the branch that runs"
                    self._refuse("suppression", node.lineno, message, _MEND)
                case _:
                    pass
        names = _names_of_tool(tree)
        for node in tree.body:
            if isinstance(node, _Function) and names & {*map(_callee, node.decorator_list)}:
                self.tools.append(node.name)
                self._inspect_parameters(node)

    def _inspect_parameters(self, function: _Function) -> None:
        given = function.args
        for one in filter(None, (*given.posonlyargs, given.vararg, given.kwarg)):
            message = f"`{one.arg}` of `{function.name}` cannot be given by name"
            self._refuse("parameter", one.lineno, message, "List each parameter, with no / or *.")
        for one in (*given.args, *given.kwonlyargs):
            if not one.annotation:
                message = f"`{one.arg}` of `{function.name}` has no type"
                self._refuse("parameter", one.lineno, message, "The schema is made of the types.")

    def _refuse(self, rule: str, line: int, message: str, remedy: str) -> None:
        found = Diagnostic(CODE, rule, Level.ERROR, message, self._path, line, 1, [], Fix(remedy))
        self.diagnostics.append(found)


def _text_of(data: bytes, is_python: bool) -> str | None:
    with suppress(UnicodeError, SyntaxError):
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
        declared, _ = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)
        return text if declared == "utf-8" or not is_python else None
    return None


def _comments(text: str) -> Iterator[tuple[int, str]]:
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                yield token.start[0], token.string


def _runs_unchecked(branch: ast.If) -> bool:
    test = ast.unparse(branch.test)
    is_plain = test.rpartition(".")[2] == "TYPE_CHECKING" and " " not in test
    return "TYPE_CHECKING" in test and (bool(branch.orelse) or not is_plain)


def _callee(decorator: ast.expr) -> str:
    match decorator.func if isinstance(decorator, ast.Call) else decorator:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case _:
            return ""


def _names_of_tool(tree: ast.Module) -> set[str]:
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom))
    aliases = (alias for node in imports for alias in node.names if alias.name == "tool")
    return {"tool", *(alias.asname for alias in aliases if alias.asname)}
