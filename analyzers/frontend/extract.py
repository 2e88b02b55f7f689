"""One script to its facts."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from itertools import takewhile

from tree_sitter import Node

from ...core.files import SourceFile
from ...core.suppressions import suppressions_in
from . import nodes as n
from .lower import Lowering
from .scopes import FUNCTIONS
from .script import TYPE_SYNTAX, Script, descendants, has_keyword, parts_of
from .syntax import sure_problem

_WRITES = frozenset(
    {"assignment_expression", "augmented_assignment_expression", "update_expression"}
)
_GENERATED = re.compile(
    r"@generated|do not (edit|modify)"
    r"|(^[^\w\n]*|\b(file|code|client) (is |was |has been )?)(auto(matically)?[- ]?)?generated\b",
    re.I | re.M,
)
_BASE_URL = re.compile(r".*\.(defaults\.baseURL|BASE)", re.S)
# A call that starts at any other global, or ends in any other method of a value, sends nothing.
_GLOBALS = frozenset({"fetch", "axios", "window", "globalThis", "self", "EventSource", "navigator"})
_COMMON_METHODS = frozenset(
    {"map", "filter", "forEach", "then", "catch", "push", "join", "includes", "json", "replace"}
)


def extract(file: SourceFile) -> n.ScriptFacts:
    if file.problem:
        return n.ScriptFacts(problem=n.Problem(f"The file cannot be read: {file.problem}"))
    if file.data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return n.ScriptFacts(problem=n.Problem("The file is saved as UTF-16, and not as UTF-8"))
    if b"\0" in file.data or file.data.startswith(b"<?xml"):  # videos and translations use `.ts`
        return n.ScriptFacts()
    try:
        return _Extraction(Script(file)).facts
    except RecursionError:
        return n.ScriptFacts(problem=n.Problem("The code is nested too deeply to be analysed"))


class _Extraction:
    def __init__(self, script: Script) -> None:
        self._script = script
        self.facts = n.ScriptFacts(is_typescript=script.is_typescript, problem=sure_problem(script))
        statements = script.root.named_children
        header = takewhile(lambda node: node.type in ("comment", "hash_bang_line"), statements)
        self.facts.is_generated = any(_GENERATED.search(script.text_of(x)) for x in header)
        imported: dict[str, n.Imported] = {}
        for statement in statements:
            if statement.type == "import_statement":
                found = self._import(statement)
                imported |= {local: n.Imported(found.source, name) for name, local in found.names}
        nodes = [*descendants(script.root, TYPE_SYNTAX)]
        writes = [node for node in nodes if node.type in _WRITES]
        self._lowering = Lowering(script, imported, writes)
        self.facts.bindings = self._lowering.bindings
        for statement in statements:
            if statement.type == "export_statement":
                self._export(statement)
        for write in writes:
            self._write(write)
        for node in nodes:
            if node.type in ("call_expression", "new_expression"):
                self._call(node)
            elif node.type == "comment":
                start = script.position(node.start_byte)
                self.facts.suppressions += suppressions_in(script.text_of(node), *start)

    def _import(self, statement: Node) -> n.Import:
        script = self._script
        names: list[tuple[str, str]] = []
        typed: list[bool] = []
        source = script.name_in(statement, "source")
        for node in descendants(statement):
            clause = node.parent
            if node.type in ("import_specifier", "export_specifier"):
                name = script.name_in(node, "name")
                names.append((name, script.name_in(node, "alias") or name))
                typed.append(has_keyword(node, "type"))
            elif node.type == "identifier" and clause and not clause.type.endswith("_specifier"):
                name = "default" if clause.type == "import_clause" else "*"
                names.append((name, script.text_of(node)))
                typed.append(False)
                source = source or script.name_in(clause, "source")
        # The grammar takes `export type *` for an error, so the text decides.
        is_marked = re.match(r"\w+\s+type\b(?!\s*(,|=|from\s*['\"]))", script.text_of(statement))
        is_type_only = bool(is_marked or (typed and all(typed)))
        start, end = script.position(statement.start_byte), script.position(statement.end_byte)
        self.facts.imports.append(n.Import(source, start, end, is_type_only, names))
        return self.facts.imports[-1]

    def _export(self, statement: Node) -> None:
        script, lowering, exports = self._script, self._lowering, self.facts.exports
        declaration = statement.child_by_field_name("declaration")
        if statement.child_by_field_name("source"):
            found = self._import(statement)
            exports |= {alias: n.Imported(found.source, name) for name, alias in found.names}
            if has_keyword(statement, "*"):
                self.facts.reexports.append(found.source)
        elif declaration and declaration.type in TYPE_SYNTAX:
            self.facts.exported_types.append(script.name_in(declaration, "name"))
        elif has_keyword(statement, "default"):
            value = declaration or statement.child_by_field_name("value")
            exports["default"] = lowering.expression(value)
        elif declaration:
            for declared in lowering.scopes.declared_by(declaration):
                name = script.text_of(declared.name)
                exports[name] = lowering.name(name, statement)
        else:
            for node in descendants(statement):
                if node.type == "export_specifier":
                    name = script.name_in(node, "name")
                    exports[script.name_in(node, "alias") or name] = lowering.name(name, statement)

    def _write(self, write: Node) -> None:
        target, lower = self._script.name_in(write, "left"), self._lowering.expression
        value = write.child_by_field_name("right")
        if target == "module.exports":
            self.facts.exports["default"] = self.facts.exports["*"] = lower(value)
        elif common_js := re.fullmatch(r"(?:module\.)?exports\.(\w+)", target):
            self.facts.exports[common_js[1]] = lower(value)
        elif setting := _BASE_URL.fullmatch(target):
            client = lower(write.child_by_field_name("left"))
            for _ in setting[1].split("."):
                client = client.value if isinstance(client, n.Member) else n.Opaque()
            self.facts.base_urls.append((client, lower(value)))

    def _call(self, node: Node) -> None:
        script = self._script
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        if callee is None or script.name_in(callee, "property") in _COMMON_METHODS:
            return
        if (source := self._lowering.loaded_by(node)) is not None:
            start, end = script.position(node.start_byte), script.position(node.end_byte)
            # `import()` gives a promise, so any other member of it names a type.
            member = script.name_in(node.parent, "property") if node.parent else ""
            is_type = callee.type == "import" and member not in ("", "then", "catch", "finally")
            self.facts.imports.append(n.Import(source, start, end, is_type, [], False))
            return
        root = self._lowering.expression(callee)
        while isinstance(root, n.Member):
            root = root.value
        if isinstance(root, n.Opaque) or (isinstance(root, n.Global) and root.name not in _GLOBALS):
            return
        function = next((x.start_byte for x in script.ancestors(node) if x.type in FUNCTIONS), -1)
        if callee.type == "await_expression":  # how the grammar reads `await f<T>(x)`
            callee = (parts_of(callee) or [callee])[0]
        # In a chain of calls over several lines, this one is where its method is named.
        start, end = script.position(callee.start_byte), script.position(callee.end_byte)
        if start[0] != end[0] and (method := callee.child_by_field_name("property")):
            start = script.position(method.start_byte)
        is_typed = node.child_by_field_name("type_arguments") is not None
        self.facts.calls.append(n.Call(self._lowering.apply(node), start, end, is_typed, function))
