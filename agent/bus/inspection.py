"""What the gate reads in a source by itself, without running any of it."""

import ast
import codecs
import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeGuard

from ...core.diagnostics import Diagnostic, Fix, Level
from ...core.redaction import Redactor
from .builds import Build
from .wire import TOOL_NAME

CODE = "NF-BUS"
_SILENCER = re.compile(r"\b(pyright:|nifra:\s*ignore\b)")
_MEND = "Remove it, and mend what it hides."
_MOST_CREDENTIALS = 10
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Inspection:
    def __init__(self, build: Build, redactor: Redactor) -> None:
        self._redactor = redactor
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
        # It would be stored, and the redactor would hide it from the person who is asked.
        for start, _ in islice(self._redactor.spans(text), _MOST_CREDENTIALS):
            remedy = "Read it from the environment, and name the variable with --pass-env."
            line = text.count("\n", 0, start) + 1
            self._refuse("credential", line, "This is a credential, or a value of .env", remedy)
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
        guards = {node.test for node in ast.walk(tree) if _guards_imports(node)}
        for node in ast.walk(tree):
            match node:
                case ast.alias(name="no_type_check") | ast.Attribute(attr="no_type_check"):
                    self._refuse("suppression", node.lineno, "`no_type_check` is no pass", _MEND)
                case (
                    ast.Name("TYPE_CHECKING")
                    | ast.Attribute(attr="TYPE_CHECKING")
                    | ast.alias(name="TYPE_CHECKING", asname=str())
                ) if node not in guards:
                    message = "pyright would not look at the branch that runs"
                    remedy = "Use it only as `if TYPE_CHECKING:` around imports, with no `else`."
                    self._refuse("suppression", node.lineno, message, remedy)
                case _:
                    pass
        names = _names_of_tool(tree)
        for node in tree.body:
            if isinstance(node, _Function) and names & {*map(_callee, node.decorator_list)}:
                self.tools.append(node.name)
                self._inspect_tool(node)

    def _inspect_tool(self, function: _Function) -> None:
        if not re.match(TOOL_NAME, function.name):
            remedy = "Use up to 64 of a-z, A-Z, 0-9 and _, as the providers of models demand."
            self._refuse("name", function.lineno, f"`{function.name}` cannot name a tool", remedy)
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
        return text if codecs.lookup(declared).name in ("utf-8", "ascii") or not is_python else None
    return None


def _comments(text: str) -> Iterator[tuple[int, str]]:
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                yield token.start[0], token.string


def _guards_imports(node: ast.AST) -> TypeGuard[ast.If]:
    """A `raise` or a call there could make pyright skip all that follows."""
    if not isinstance(node, ast.If) or node.orelse:
        return False
    return all(isinstance(one, ast.Import | ast.ImportFrom) for one in node.body)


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
