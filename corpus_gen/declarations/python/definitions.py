"""Functions, classes and variables, from the statements that make them."""

import ast
from collections.abc import Iterable, Iterator

from ..records import Signature
from .blocks import Blocks, Statement
from .facts import Definition, When
from .writing import Function, Writer, docstring, dotted, last_name

_PROPERTIES = ("property", "attribute")  # and whatever ends so, as `cached_property` does
_TYPE_MAKERS = frozenset({"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType"})
_ABSTRACT_BASES = frozenset({"Protocol", "TypedDict"})
_TESTS = (ast.Compare, ast.BoolOp, ast.UnaryOp, ast.Call, ast.Constant, ast.Tuple, ast.Subscript)
_LONGEST_TEST = 160


class Definer:
    def __init__(self, writer: Writer, blocks: Blocks) -> None:
        self._writer = writer
        self._blocks = blocks

    def definitions(self, block: Iterable[Statement]) -> list[tuple[When, Definition]]:
        """In order. Overloads and a property's setter join the definition that they belong to."""
        found: list[tuple[When, Definition]] = []
        overloaded: dict[str, tuple[When, Definition]] = {}
        latest: dict[str, Definition] = {}
        for statement in block:
            node, when = statement.node, statement.when
            if type(node) is ast.ClassDef:
                latest[node.name] = self._class(node)
                found.append((when, latest[node.name]))
            elif type(node) is ast.Assign or type(node) is ast.AnnAssign:
                variables = self._variables(node, statement)
                found += (
                    (when, v) for v in variables if not (v.name in latest and _wraps(node, v.name))
                )
            elif type(node) is ast.FunctionDef or type(node) is ast.AsyncFunctionDef:
                marks = [*map(last_name, node.decorator_list)]
                made = self._function(node, marks)
                if (earlier := latest.get(node.name)) and _extends(node):
                    earlier.signatures += made.signatures if "setter" in marks else []
                    continue
                before = overloaded.pop(node.name, None)
                if before and not _excludes(before[0], when):
                    made.signatures[:0] = before[1].signatures
                    made.doc, made.line = made.doc or before[1].doc, before[1].line
                    if found[-1][1] is before[1] and before[0] == when:
                        found.pop()
                if "overload" in marks:
                    overloaded[node.name] = when, made
                latest[node.name] = made
                found.append((when, made))
        return found

    def _function(self, node: Function, marks: list[str]) -> Definition:
        kind = (
            "property" if any(mark.lower().endswith(_PROPERTIES) for mark in marks) else "function"
        )
        made = Definition(
            node.name, kind, node.lineno, [self._writer.signature(node)], docstring(node.body)
        )
        made.is_for_checkers = "type_check_only" in marks
        return made

    def _class(self, node: ast.ClassDef) -> Definition:
        block = [*self._blocks.statements(node.body)]
        aliased = {dotted(each.node.value) for each in block if type(each.node) is ast.Assign}
        members = self.definitions(each for each in block if _may_be_public(each.node, aliased))
        known = {member.name for _, member in members}
        for each in block:
            if type(each.node) is ast.FunctionDef and each.node.name == "__init__":
                members += (((), field) for field in self._fields(each.node, known))
        marks = {*map(last_name, node.decorator_list)}
        return Definition(
            node.name,
            "class",
            node.lineno,
            [Signature(self._writer.class_head(node))],
            docstring(node.body),
            [dotted(base) or self._writer.value(base) for base in node.bases],
            members,
            is_for_checkers="type_check_only" in marks
            or not _ABSTRACT_BASES.isdisjoint(map(last_name, node.bases)),
        )

    def _fields(self, init: Function, known: set[str]) -> Iterator[Definition]:
        """What `__init__` sets on the instance."""
        parameters = [*init.args.posonlyargs, *init.args.args, *init.args.kwonlyargs]
        types = {parameter.arg: parameter.annotation for parameter in parameters}
        for node, _, block, at, _ in self._blocks.statements(init.body):
            if type(node) is not ast.Assign and type(node) is not ast.AnnAssign:
                continue
            for target in _targets(node):
                if type(target) is not ast.Attribute or type(target.value) is not ast.Name:
                    continue
                name = target.attr
                if target.value.id != next(iter(types), "") or name in known or name[0] == "_":
                    continue
                known.add(name)
                given = types.get(node.value.id) if type(node.value) is ast.Name else None
                annotation = node.annotation if type(node) is ast.AnnAssign else given
                notes: dict[str, str] = {}
                text = self._writer.annotation(annotation, name, notes) if annotation else None
                signature = Signature(f"{name}: {text}" if text else f"{name} = ...", notes=notes)
                doc = docstring(block, at + 1) or self._writer.comment_above(node)
                yield Definition(name, "variable", node.lineno, [signature], doc)

    def _variables(self, node: ast.Assign | ast.AnnAssign, at: Statement) -> Iterator[Definition]:
        writer = self._writer
        doc = docstring(at.block, at.at + 1) or writer.comment_above(node)
        annotation = node.annotation if type(node) is ast.AnnAssign else None
        for target in _targets(node):
            if type(target) is ast.Name:
                yield self._variable(node, target.id, annotation, doc)
            elif type(target) is ast.Tuple or type(target) is ast.List:
                for name in (item.id for item in target.elts if type(item) is ast.Name):
                    yield Definition(name, "variable", node.lineno, [Signature(f"{name} = ...")])

    def _variable(
        self, node: ast.Assign | ast.AnnAssign, name: str, annotation: ast.expr | None, doc: str
    ) -> Definition:
        writer, value = self._writer, node.value
        notes: dict[str, str] = {}
        text = f"{name}: {writer.annotation(annotation, name, notes)}" if annotation else name
        is_statement = writer.is_type_statement(node)
        is_type = is_statement or (
            last_name(annotation) == "TypeAlias" if annotation else _looks_like_a_type(name, value)
        )
        if is_statement:
            text = f"type {name}{writer.type_parameters(node) or ''}"
        written = ""
        if value:
            written = writer.annotation(value, name, notes) if is_type else writer.value(value)
            text = writer.conceal(f"{text} = {written}")
        made = Definition(name, "type" if is_type else "variable", node.lineno, [], doc)
        made.signatures.append(Signature(text, notes=notes))
        made.is_for_checkers = is_type
        is_alias = type(value) in (ast.Name, ast.Attribute) and not is_statement
        is_test = type(value) in _TESTS and len(written) <= _LONGEST_TEST
        if (is_alias or is_test) and text.endswith(written):
            made.value = written
        called = value.func if type(value) is ast.Call else None
        if base := dotted(value if is_type else annotation or called):
            made.bases = [base]
        return made


def _targets(node: ast.Assign | ast.AnnAssign) -> list[ast.expr]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _looks_like_a_type(name: str, value: ast.expr | None) -> bool:
    if type(value) is ast.Call:
        return last_name(value) in _TYPE_MAKERS
    is_union = type(value) is ast.BinOp and type(value.op) is ast.BitOr
    return (is_union or type(value) is ast.Subscript) and name[0].isupper() and not name.isupper()


def _wraps(node: ast.Assign | ast.AnnAssign, name: str) -> bool:
    """`name = decorate(name)` is a decorator written out."""
    value = node.value
    while type(value) is ast.Call and value.args:
        value = value.args[0]
    return value is not node.value and dotted(value) == name


def _extends(node: Function) -> bool:
    """As `@name.setter` does."""
    return any(dotted(each).startswith(f"{node.name}.") for each in node.decorator_list)


def _excludes(first: When, second: When) -> bool:
    """Overloads under `if TYPE_CHECKING` belong to the function in its `else`."""
    return any(f"not {test}" in second and "TYPE_CHECKING" not in test for test in first)


def _may_be_public(node: ast.stmt, aliased: set[str]) -> bool:
    if type(node) is not ast.FunctionDef:
        return True
    return node.name[0] != "_" or node.name.endswith("__") or node.name in aliased
