"""Which definitions of a file differ between two of its versions. Comments and layout do not."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from . import nodes as n
from .walk import walk

_NOT_CODE = frozenset({"line", "column", "end_line", "words", "encoded"})


class FileChange(NamedTuple):
    functions: set[str]  # `name` or `Class.name`: edited, added or removed
    outside: set[str]  # the names that other statements bind; "" for one that binds none
    redefined: set[str]  # of both kinds, the module's names that it had before and still has


def change_between(old: n.FileFacts | None, new: n.FileFacts | None) -> FileChange:
    before, after = ([*_parts(facts.body, "")] if facts else [] for facts in (old, new))
    differing = {*before} ^ {*after}
    had, has = ({part.top_name for part in side} for side in (before, after))
    change = FileChange(
        {part.name for part in differing if part.is_function},
        {part.top_name for part in differing if not part.is_function},
        {part.top_name for part in differing} & had & has - {""},
    )
    kept = ([p for p in side if p not in differing and not p.is_plain] for side in (before, after))
    if next(kept) != next(kept):  # the same statements, in another order
        change.outside.add("")
    return change


def definitions_in(facts: n.FileFacts) -> Iterator[tuple[str, set[str]]]:
    """The names that the module binds as it is imported, each with those that it is made from."""
    for node in facts.body:
        if isinstance(node, n.Import):
            yield _bound_by(node), {node.name} if node.name and node.alias else set()
        elif isinstance(node, n.ClassDef):
            keywords = (value for _, value in node.keywords)
            yield node.name, names_in(walk([*node.bases, *keywords, *node.body]))
        elif not isinstance(node, n.FunctionDef):
            yield _bound_by(node), names_in(walk([node]))


def names_in(nodes: Iterable[Any]) -> set[str]:
    named = (node for node in nodes if type(node) in (n.Name, n.Attr))
    return {node.id if type(node) is n.Name else node.name for node in named}


class _Part(NamedTuple):
    name: str
    is_function: bool
    is_plain: bool  # where it stands does not matter
    code: object

    @property
    def top_name(self) -> str:
        return self.name.partition(".")[0]


def _parts(body: list[n.Stmt], owner: str) -> Iterator[_Part]:
    for node in body:
        if isinstance(node, n.FunctionDef):
            yield _Part(owner + node.name, True, not node.decorators, _code(node))
        elif isinstance(node, n.ClassDef):
            header = _code([node.bases, node.keywords, node.decorators])
            yield _Part(owner + node.name, False, False, header)
            yield from _parts(node.body, f"{owner}{node.name}.")
        elif not (isinstance(node, n.Evaluate) and isinstance(node.value, n.Const)):
            name = owner or _bound_by(node)
            yield _Part(name, False, isinstance(node, n.Import), _code(node))


def _bound_by(node: n.Stmt) -> str:
    match node:
        case n.Import() if node.name != "*":
            return node.alias or node.name or node.module.partition(".")[0]
        case n.Assign([n.Name(name)]):
            return name
        case _:
            return ""


def _code(node: Any) -> object:
    kind: type = node.__class__
    if kind is list or kind is tuple:
        return tuple(map(_code, node))
    if not isinstance(node, n.Node | n.Block):
        return kind, node  # 1 and True are equal
    fields = [getattr(node, name) for name in node.__struct_fields__ if name not in _NOT_CODE]
    return kind, _code([*fields, node.body] if isinstance(node, n.Block) else fields)
