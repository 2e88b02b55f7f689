"""A `.d.ts` file's text to its scopes."""

import re
from inspect import cleandoc

from tree_sitter import Node

from ....analyzers.frontend.script import Script
from ....core.files import SourceFile
from ..records import Member, Signature
from .facts import ASSIGNED, WHOLE, Declared, Link, Scope

_KINDS = {
    "function_signature": "function",
    "function_declaration": "function",
    "function_expression": "function",
    "class": "class",
    "class_declaration": "class",
    "abstract_class_declaration": "class",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
    "type_alias_declaration": "type",
    "internal_module": "namespace",
    "module": "namespace",
}
_CALLABLE = ("method_signature", "method_definition", "abstract_method_signature")
_COMMENT_OR_STRING = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`)|/\*.*?\*/|//[^\n]*""", re.S
)
# The grammar does not know these. Each is swapped for as many bytes, so that the text stays true.
_UNKNOWN_SYNTAX = re.compile(
    rb"(?<=[<,])(\s*(?:/\*\*(?s:.*?)\*/\s*)?)((?:in |out )+)(?=[A-Za-z_]\w*\s*(?:[,>=]|extends))"
    rb"|(?<=export )()(type )(?=\*)"
)
_IMPORT_TYPE = re.compile(rb"""\bimport\((["'])[^"'\n]*\1(?:, *\{[^\n)]*\})?\)(?=\.)""")
_DEFAULT_FUNCTION = re.compile(rb"(?<=export default function) (?=[(<])")


def read_file(text: str, name: str) -> dict[str, Scope]:
    """By the file's name, and for each `declare module "x"` by `module:x`."""
    reader = _Reader(text.encode())
    return {name: reader.scope(reader.root), **reader.ambient}


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = _DEFAULT_FUNCTION.sub(b" _default", data)
        known = _UNKNOWN_SYNTAX.sub(lambda m: (m[1] or b"") + b" " * len(m[2] or m[4]), self._data)
        known = _IMPORT_TYPE.sub(lambda found: b"_" * len(found[0]), known)
        self.root = Script(SourceFile("index.d.ts", known, b"")).root
        self.ambient: dict[str, Scope] = {}

    def _text(self, node: Node | None, end: int | None = None) -> str:
        return (
            self._data[node.start_byte : end or node.end_byte].decode(errors="replace")
            if node
            else ""
        )

    def _code(self, node: Node, end: int | None = None) -> str:
        """Without comments, and moved to the left."""
        text = self._text(node, end)
        if "/" in text:
            text = _COMMENT_OR_STRING.sub(lambda found: found[1] or "", text)
        first, *rest = (line.rstrip() for line in text.split("\n"))
        rest = [*filter(None, rest)]
        margin = min((len(line) - len(line.lstrip()) for line in rest), default=0)
        return "\n".join([first, *(line[margin:] for line in rest)]).strip()

    def _field(self, node: Node, name: str) -> str:
        return self._text(node.child_by_field_name(name)).strip("\"'")

    def _doc(self, node: Node | None) -> str:
        text = self._text(node) if node and node.type == "comment" else ""
        return (
            cleandoc(re.sub(r"(?m)^[ \t]*\* ?", "", text[3:-2])).strip()
            if text[:3] == "/**"
            else ""
        )

    def scope(self, block: Node) -> Scope:
        scope = Scope()
        hides = False
        before: Node | None = None
        for node in block.named_children:
            if node.type == "import_statement":
                self._import(node, scope)
            elif node.type == "export_statement":
                hides |= self._export(node, scope, self._doc(before))
            else:
                self._declare(node, scope, self._doc(before))
            before = node
        # With no export list, all that a module or a namespace declares is exported.
        if not hides and (scope.exports or scope.imports or scope.stars or block != self.root):
            hidden = scope.exports.get("default", Link("", "")).name
            scope.exports = {n: Link("", n) for n in scope.declared if n != hidden} | scope.exports
        return scope

    def _import(self, node: Node, scope: Scope) -> None:
        source = self._field(node, "source")
        is_type = any(child.type == "type" for child in node.children)
        for clause in node.named_children:
            if clause.type == "import_require_clause":
                link = Link(self._field(clause, "source"), WHOLE)
                scope.imports[self._text(clause.named_children[0])] = link
            for part in clause.named_children if clause.type == "import_clause" else ():
                if part.type == "identifier":
                    scope.imports[self._text(part)] = Link(source, "default", is_type)
                elif part.type == "namespace_import":
                    scope.imports[self._text(part.named_children[-1])] = Link(
                        source, WHOLE, is_type
                    )
                else:
                    scope.imports |= self._specifiers(part, source, is_type)

    def _specifiers(self, clause: Node, source: str, is_type: bool) -> dict[str, Link]:
        return {
            self._field(each, "alias") or name: Link(
                source, name, is_type or each.children[0].type == "type"
            )
            for each in clause.named_children
            if (name := self._field(each, "name"))
        }

    def _export(self, node: Node, scope: Scope, doc: str) -> bool:
        """Whether it is of a kind that keeps unmarked declarations private."""
        source, words = self._field(node, "source"), [child.type for child in node.children]
        is_type = self._data.startswith((b"export type {", b"export type *"), node.start_byte)
        inner = node.child_by_field_name("declaration") or node.child_by_field_name("value")
        names = self._declare(inner, scope, doc) if inner else []
        last = next((c for c in reversed(node.named_children) if c.type != "comment"), node)
        if "default" in words or "=" in words:
            name = names[0] if names else self._text(last)
            scope.exports["default" if "default" in words else ASSIGNED] = Link("", name)
            return not names
        scope.exports |= {name: Link("", name) for name in names}
        for child in node.named_children:
            if child.type == "export_clause":
                scope.exports |= self._specifiers(child, source, is_type)
            elif child.type == "namespace_export":
                scope.exports[self._text(child.children[-1])] = Link(source, WHOLE, is_type)
        if "*" in words and source:
            scope.stars.append(Link(source, WHOLE, is_type))
        return not names and "namespace" not in words

    def _declare(self, node: Node, scope: Scope, doc: str) -> list[str]:
        line = node.start_point[0] + 1
        if node.type in ("ambient_declaration", "expression_statement"):
            return [
                name for child in node.named_children for name in self._declare(child, scope, doc)
            ]
        if node.type == "import_alias":
            name, target = map(self._text, (node.named_children[0], node.named_children[-1]))
            scope.imports[name] = Link("", target)
            return [name]
        if node.type in ("lexical_declaration", "variable_declaration"):
            variables = {self._field(each, "name"): each for each in node.named_children}
            variables.pop("", None)
            for name, each in variables.items():
                head = f"{self._text(node.children[0])} {self._code(each)};"
                named = re.fullmatch(r": *([\w$.]+)(<.*>)?", self._field(each, "type"), re.S)
                made = Declared("variable", line, head, doc, [named[1]] if named else [])
                scope.declared.setdefault(name, []).append(made)
            return [*variables]
        if not (kind := _KINDS.get(node.type)):
            return []
        name, body = self._field(node, "name") or "default", node.child_by_field_name("body")
        made = Declared(kind, line, self._code(node, body.start_byte if body else None), doc)
        if body and kind == "namespace":
            made.scope = self.scope(body)
            if made.head.endswith(("'", '"')):
                self.ambient[f"module:{name}"] = made.scope
                return []
        elif body and kind != "function":
            made.bases, made.members = self._bases(node), self._members(body)
        scope.declared.setdefault(name, []).append(made)
        return [name]

    def _bases(self, node: Node) -> list[str]:
        clauses = [*node.named_children]
        clauses += (
            c for h in node.named_children if h.type == "class_heritage" for c in h.named_children
        )
        extended = (c for c in clauses if c.type in ("extends_clause", "extends_type_clause"))
        bases = (base for clause in extended for base in clause.named_children)
        return [
            self._code(base) for base in bases if base.type not in ("type_arguments", "comment")
        ]

    def _members(self, body: Node) -> list[Member]:
        members: dict[str, Member] = {}
        before: Node | None = None
        for node in body.named_children:
            if node.type != "comment" and not (text := self._code(node)).startswith(
                ("private ", "#")
            ):
                name = self._field(node, "name") or (
                    text if text.isidentifier() else f"({node.type})"
                )
                kind = "method" if node.type in _CALLABLE else "field"
                member = members.setdefault(name, Member(name, kind, []))
                member.signatures.append(
                    Signature(text + ("," if body.type == "enum_body" else ";"))
                )
                member.doc = member.doc or self._doc(before)
            before = node
        return [*members.values()]
