"""Syntax to expressions, with each name tied to its declaration. Only what is used is lowered."""

from tree_sitter import Node

from . import nodes as n
from .scopes import CLASSES, FUNCTIONS, Declaration, Scopes
from .script import Script, descendants, has_keyword, parts_of

_TRANSPARENT = frozenset(
    {"parenthesized_expression", "await_expression", "non_null_expression", "as_expression"}
    | {"satisfies_expression"}
)
_MOST_ARGUMENTS = 4


class Lowering:
    def __init__(self, script: Script, imported: dict[str, n.Imported], writes: list[Node]) -> None:
        """`writes` holds every assignment: what is assigned to is no constant."""
        self.script = script
        self.scopes = Scopes(script)
        self.bindings: dict[int, n.Expr] = {}
        self._imported = imported
        self._applied: dict[int, n.Apply] = {}  # each call of a chain holds all before it
        self._written: dict[int, list[tuple[str, Node]]] = {}  # by owner: the key and the write
        for write in writes:
            self._note(write)

    def _note(self, write: Node) -> None:
        target, key = write.child_by_field_name("left") or write.child_by_field_name("argument"), ""
        while target and target.type in ("member_expression", "subscript_expression"):
            key = self.script.name_in(target, "property") or "*"
            target = target.child_by_field_name("object")
        owner = None
        if target and target.type == "this":
            owner = _this_of(self.script, target)
        elif target and (found := self.scopes.find(self.script.text_of(target), target)):
            owner = found.name
        if owner:
            self._written.setdefault(owner.start_byte, []).append((key, write))

    def expression(self, node: Node | None) -> n.Expr:
        if node is None:
            return n.Opaque()
        field, kind = node.child_by_field_name, node.type
        if kind in _TRANSPARENT or kind == "type_assertion":
            inner = parts_of(node) or [None]
            return self.expression(inner[0 if kind in _TRANSPARENT else -1])
        if kind in FUNCTIONS:
            return self._function(node)
        match kind:
            case "string" | "template_string":
                parts = [self._piece(part) for part in parts_of(node)]
                return parts[0] if len(parts) == 1 and type(parts[0]) is n.Text else n.Join(parts)
            case "identifier" | "shorthand_property_identifier" | "undefined":
                return self.name(self.script.text_of(node), node)
            case "member_expression":
                name = self.script.name_in(node, "property")
                return n.Member(self.expression(field("object")), name)
            case "subscript_expression" if (index := field("index")) and index.type == "string":
                name = self.script.name_in(node, "index")
                return n.Member(self.expression(field("object")), name)
            case "call_expression" | "new_expression":
                source = self.loaded_by(node)
                return self.apply(node) if source is None else n.Imported(source, "*")
            case "binary_expression" if self.script.name_in(node, "operator") in ("+", "||", "??"):
                sides = [self.expression(field("left")), self.expression(field("right"))]
                return n.Join(sides) if has_keyword(node, "+") else n.Either(sides, True)
            case "ternary_expression":
                return n.Either([self.expression(field(x)) for x in ("consequence", "alternative")])
            case "object":
                return n.Object([self._field(part) for part in parts_of(node)])
            case "enum_declaration":
                return n.Object([self._field(part) for part in parts_of(field("body"))])
            case "this" if owner := _this_of(self.script, node):
                return self._class(owner)
            case _ if kind in CLASSES and (body := field("body")):
                return self._class(body)
            case _:
                return n.Opaque("id" if kind == "number" else "")

    def loaded_by(self, call: Node) -> str | None:
        """The module that `import("x")` or `require("x")` names."""
        if self.script.name_in(call, "function") not in ("import", "require"):
            return None
        arguments = parts_of(call.child_by_field_name("arguments"))
        source = self.expression(arguments[0]) if arguments else None
        return source.value if isinstance(source, n.Text) else None

    def apply(self, node: Node) -> n.Apply:
        if node.id not in self._applied:
            self._applied[node.id] = self._apply(node)
        return self._applied[node.id]

    def _apply(self, node: Node) -> n.Apply:
        field = node.child_by_field_name
        given = field("arguments")
        arguments = parts_of(given) if given and given.type == "arguments" else []
        lowered = [
            n.Opaque() if item.type in FUNCTIONS else self.expression(item)
            for item in arguments[:_MOST_ARGUMENTS]
        ]
        if any(item.type == "spread_element" for item in arguments):
            lowered += [n.Opaque()] * (_MOST_ARGUMENTS - len(lowered))
        return n.Apply(self.expression(field("function") or field("constructor")), lowered)

    def name(self, name: str, where: Node) -> n.Expr:
        found = self.scopes.find(name, where)
        if found is None:
            return self._imported.get(name) or n.Global(name)
        key = found.name.start_byte
        if key not in self.bindings:
            self.bindings[key] = n.Opaque()  # a declaration may mention itself
            self.bindings[key] = self._declared(name, found)
        return n.Local(key)

    def _declared(self, name: str, found: Declaration) -> n.Expr:
        written = {key for key, _ in self._written.get(found.name.start_byte, ())}
        if found.value is None or found.keys is None or written & {"", "*", "pathname", "href"}:
            return n.Opaque(name)
        if found.position < 0:
            value = self.expression(found.value)
        else:
            default = self.expression(found.default) if found.default else None
            value = n.Parameter(found.value.start_byte, found.position, name, default)
        for key in found.keys:
            value = n.Member(value, key)
        if written and not isinstance(value, n.Apply | n.Imported | n.Function):
            return n.Object([(None, value), *((key, n.Opaque(key)) for key in sorted(written))])
        return value

    def _piece(self, node: Node) -> n.Expr:
        text = self.script.text_of(node)
        if node.type == "template_substitution":
            return self.expression(next(iter(parts_of(node)), None))
        if node.type == "escape_sequence":
            return n.Text(text[1:]) if text[1:] in "/'\"`$" else n.Opaque("path")
        return n.Text(text, None if "\n" in text else self.script.position(node.start_byte))

    def _field(self, node: Node) -> tuple[str | None, n.Expr]:
        if node.type == "spread_element":
            return None, self.expression(next(iter(parts_of(node)), None))
        key = node.child_by_field_name("key") or node.child_by_field_name("name") or node
        if key.type == "computed_property_name":
            return None, n.Opaque()
        name = self.script.text_of(key).strip("'\"")
        if has_keyword(node, "get"):
            return name, n.Opaque(name)
        return name, self.expression(node.child_by_field_name("value") or node)

    def _class(self, body: Node) -> n.Expr:
        """One object stands for a class and its instances, with each field that has one value."""
        key = body.start_byte
        if key not in self.bindings:
            self.bindings[key] = n.Opaque()
            members = [part for part in parts_of(body) if part.child_by_field_name("name")]
            fields = dict(map(self._field, members))
            assigned: set[str | None] = {k for k, v in fields.items() if type(v) is not n.Opaque}
            for name, write in self._written.get(key, ()):
                if self.script.name_in(write, "left") in (f"this.{name}", ""):
                    is_only = name not in assigned and write.type == "assignment_expression"
                    value = write.child_by_field_name("right")
                    fields[name] = self.expression(value) if is_only else n.Opaque(name)
                    assigned.add(name)
                elif type(fields.get(name)) is n.Object:
                    fields[name] = n.Opaque(name)
            self.bindings[key] = n.Object([(None, n.Opaque()), *fields.items()])
        return n.Local(key)

    def _function(self, node: Node) -> n.Expr:
        body = node.child_by_field_name("body")
        results = [body]
        if body and body.type == "statement_block":
            returns = (x for x in descendants(body, FUNCTIONS) if x.type == "return_statement")
            results = [next(iter(parts_of(statement)), None) for statement in returns]
        return n.Function(node.start_byte, [self.expression(result) for result in results])


def _this_of(script: Script, node: Node) -> Node | None:
    """The body of the class whose instance `this` is."""
    for outer in script.ancestors(node):
        if outer.type == "class_body":
            return outer
        if outer.type in FUNCTIONS and outer.type != "arrow_function":
            return outer.parent if outer.parent and outer.parent.type == "class_body" else None
    return None
