"""What a module shows to its importers: its statements, less the bodies that none can see into."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple
from unicodedata import normalize

from ...core.files import SourceFile
from ...core.walks import reachable

Read = tuple[str, str]
"""The last word of a module's name, or "" for any module, and a name that is taken from it."""

WORD = re.compile(r"\w+")

_Function = ast.FunctionDef | ast.AsyncFunctionDef

# Comments that declare a type, or set how the file's types are inferred.
_DIRECTIVE = re.compile(r"#\s*(?:type|pyright):(?!\s*ignore).*")
_STANDS_FOR_OTHER_NAMES = frozenset({"*", "__all__", "__getattr__", "__future__"})


class Part(NamedTuple):
    """A statement at the top of a module, or one name of an import."""

    text: str
    binds: Set[str]
    uses: Set[str]
    reads: Set[Read]
    narrows: bool = False  # it has a test, which may narrow whatever follows


class Outline(NamedTuple):
    parts: list[Part]
    directives: list[str]
    reads: Set[Read]  # those of all bodies too
    has_wildcard: bool

    def names_after(
        self, changed: Iterable[Part], names: Set[str] = frozenset()
    ) -> set[str] | None:
        """The names whose types may differ, if those parts and names do. None stands for all."""
        found, pending = {*names}, [*changed]
        rest = dict(enumerate(self.parts))
        while True:
            for part in pending:
                found |= part.binds
            if any(part.narrows for part in pending):
                # One that was removed is no longer among the parts, so all of them follow it.
                starts = (self._place_of(part) for part in pending if part.narrows)
                found.update(*(part.binds for part in self.parts[min(starts) :]))
            reached = [at for at, part in rest.items() if not found.isdisjoint(part.uses)]
            if not (pending := [rest.pop(at) for at in reached]):
                return found if found.isdisjoint(_STANDS_FOR_OTHER_NAMES) else None

    def _place_of(self, part: Part) -> int:
        return self.parts.index(part) if part in self.parts else 0


def changed_names(before: Outline | None, after: Outline | None) -> set[str] | None:
    """The names that an edit may have changed for importers. None stands for all."""
    if before is None or after is None or before.directives != after.directives:
        return None
    old, new = (Counter(part.text for part in outline.parts) for outline in (before, after))

    def is_changed(part: Part) -> bool:
        return old[part.text] != new[part.text]

    kept = [[p.text for p in outline.parts if not is_changed(p)] for outline in (before, after)]
    if kept[0] != kept[1]:
        return None  # statements were moved
    return after.names_after(filter(is_changed, before.parts + after.parts))


def outline_of(file: SourceFile) -> Outline | None:
    """None where it does not parse, also for syntax that is newer than this Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _outline(ast.parse(file.data), file.lines(), file.path.endswith("__init__.py"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _outline(tree: ast.Module, lines: list[str], is_package: bool) -> Outline:
    directives = [line for line in lines if _DIRECTIVE.search(line)]
    _, reads = _mentions(tree, directives)
    for function in _sealed(tree, is_class=False):
        first, end = function.body[0], function.end_lineno or 0
        signature = lines[first.lineno - 1].encode()[: first.col_offset].decode()  # if on one line
        lines[first.lineno - 1 : end] = [signature, *[""] * (end - first.lineno)]
        function.body = []
    parts = [*_parts(tree.body, lines, is_package)]
    return Outline(parts, directives, reads, any("*" in part.binds for part in parts))


def _parts(statements: list[ast.stmt], lines: list[str], is_package: bool) -> Iterator[Part]:
    for node in statements:
        match node:
            case ast.Import() | ast.ImportFrom():
                yield from _imports(node, is_package)
            case ast.If(test=ast.Name("TYPE_CHECKING"), orelse=[]):
                for part in _parts(node.body, lines, is_package):
                    yield part._replace(text=f"if TYPE_CHECKING: {part.text}")
            case _ if not _is_filler(node):
                yield _statement(node, lines, is_package)
            case _:
                pass


def _imports(node: ast.Import | ast.ImportFrom, is_package: bool) -> Iterator[Part]:
    for alias in node.names:
        is_from = isinstance(node, ast.ImportFrom)
        path = ((node.module or "") if is_from else alias.name).split(".")
        binds = {alias.asname or alias.name.partition(".")[0]}
        if is_package or path == ["__future__"]:
            binds.update(path)  # importing a submodule makes it a name of its package
        source = f"{node.level} {node.module}" if is_from else ""
        reads = {(path[-1], alias.name)} if is_from else set[Read]()
        yield Part(f"{source} {ast.dump(alias)}", binds, frozenset(), reads)


def _statement(node: ast.stmt, lines: list[str], is_package: bool) -> Part:
    start = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    written = lines[start - 1 : node.end_lineno]
    uses, reads = _mentions(node, filter(_DIRECTIVE.search, written))
    # Messages quote default values as they are written, so the tree alone would not do.
    kept = [
        line for line in written if line.strip()[:1] not in ("", "#") or _DIRECTIVE.search(line)
    ]
    binds = uses & {"__all__"}
    if written[0].startswith("__all__") and ";" not in written[0]:
        uses = set[str]()  # it lists names, whatever their types
    is_definition = isinstance(node, _Function | ast.ClassDef)
    for inner in ast.walk(node):
        if isinstance(inner, ast.Global):
            binds.update(inner.names)
        elif isinstance(inner, ast.NamedExpr):
            binds.add(inner.target.id)
        elif inner is node or not is_definition:
            binds.update(_bound_by(inner, is_package))
    return Part("\n".join([ast.dump(node), *kept]), binds, uses, reads, _narrows(node))


def _narrows(statement: ast.stmt) -> bool:
    """A class's body runs in line, and `key or exit()` is a test like any other."""
    for node in reachable([statement], _run_with):
        match node:
            case ast.If() | ast.While() | ast.Assert() | ast.Match():
                return True
            case ast.BoolOp(values=[_, *arms]) if _calls(*arms):
                return True
            case ast.IfExp() if _calls(node.body, node.orelse):
                return True
            case _:
                pass
    return False


def _run_with(node: ast.AST) -> Iterable[ast.AST]:
    return () if isinstance(node, _Function | ast.Lambda) else ast.iter_child_nodes(node)


def _calls(*arms: ast.expr) -> bool:
    return any(isinstance(node, ast.Call) for arm in arms for node in ast.walk(arm))


def _bound_by(node: ast.AST, is_package: bool) -> Iterable[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [name for part in _imports(node, is_package) for name in part.binds]
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return _mentions(node, ())[0]  # `a.b = 1` narrows what later statements take from `a`
    names = (getattr(node, field, None) for field in ("name", "rest"))
    return [name for name in names if isinstance(name, str)]


def _mentions(top: ast.AST, directives: Iterable[str]) -> tuple[set[str], set[Read]]:
    """The module's own names that it may use, and the names that it may take from others."""
    uses: set[str] = set()
    reads: set[Read] = set()
    quoted, pending = [*directives], [top]
    while pending:
        match node := pending.pop():
            case ast.Name(name):
                uses.add(name)
            case ast.Attribute(attr=name):
                reads.add(("", name))
            case ast.ImportFrom(module, aliases):
                reads.update(((module or "").rpartition(".")[2], alias.name) for alias in aliases)
            case ast.Constant(str(text)):
                quoted.append(text)  # it may be an annotation
            case ast.Expr(ast.Constant()):
                continue
            case _:
                pass
        pending += ast.iter_child_nodes(node)
    text = normalize("NFKC", " ".join(quoted))
    uses.update(WORD.findall(text))
    return uses, reads | {("", name) for name in re.findall(r"\.\s*(\w+)", text)}


def _sealed(parent: ast.Module | ast.ClassDef, *, is_class: bool) -> Iterator[_Function]:
    for node in parent.body:
        if isinstance(node, ast.ClassDef):
            yield from _sealed(node, is_class=True)
        elif isinstance(node, _Function) and node.returns and not _shows_through(node, is_class):
            yield node


def _shows_through(function: _Function, is_method: bool) -> bool:
    """The ways in which a body counts although the return type is declared."""
    if all(map(_is_filler, function.body)):
        return True  # in a protocol, that makes the method abstract
    returns = any(isinstance(statement, ast.Return) for statement in function.body)
    if is_method and any(isinstance(statement, ast.Raise) for statement in function.body):
        return True
    for node in ast.walk(function):
        if isinstance(node, ast.Global | ast.Yield | ast.YieldFrom):
            return True  # declares a variable of the module, or makes it a generator
        if is_method and isinstance(node, ast.Raise) and not returns:
            return True  # a method that only raises NotImplementedError is abstract too
        if is_method and isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            return True  # may declare a member
    return False


def _is_filler(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Constant | ast.JoinedStr)
    )
