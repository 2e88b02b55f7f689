"""What a query tree, in the server's own notation, reads and calls.

The notation is internal to Postgres, so whatever is not known here raises NotUnderstood.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

WHOLE_ROW = 0
FIRST_USER_OID = 16384

_TOKEN = re.compile(r"[(){}]|(?:\\.|[^ \n\t(){}\\])+", re.DOTALL)
_COLUMN_OFFSET = 7  # a set of columns starts at the lowest system column
_LOG_LINE_BYTES = 78
_SELECT = "1"
_RELATION, _SUBQUERY = "0", "1"
_RANGE_KINDS = frozenset("0123456789")
_FUNCTION_FIELDS = (":funcid", ":aggfnoid", ":winfnoid", ":tsmhandler")
_OPERATOR_FIELDS = (":opno", ":opnos", ":eqop", ":sortop")
_TYPE_FIELDS = (
    ":consttype",
    ":resulttype",
    ":funcresulttype",
    ":funccoltypes",
    ":coltypes",
    ":typid",
)
_KNOWN_NODES = frozenset(
    """
    QUERY RTE RANGETBLENTRY RTEPERMISSIONINFO RANGETBLFUNCTION RANGETBLREF TABLESAMPLECLAUSE ALIAS
    TARGETENTRY FROMEXPR JOINEXPR SORTGROUPCLAUSE GROUPINGSET WINDOWCLAUSE ROWMARKCLAUSE TABLEFUNC
    COMMONTABLEEXPR CTESEARCHCLAUSE CTECYCLECLAUSE SETOPERATIONSTMT VAR CONST PARAM AGGREF
    GROUPINGFUNC WINDOWFUNC SUBSCRIPTINGREF FUNCEXPR NAMEDARGEXPR OPEXPR DISTINCTEXPR NULLIFEXPR
    SCALARARRAYOPEXPR BOOLEXPR SUBLINK FIELDSELECT RELABELTYPE COERCEVIAIO ARRAYCOERCEEXPR
    CONVERTROWTYPEEXPR COLLATE COLLATEEXPR CASE CASEEXPR WHEN CASEWHEN CASETESTEXPR ARRAY ARRAYEXPR
    ROW ROWEXPR ROWCOMPARE ROWCOMPAREEXPR COALESCE COALESCEEXPR MINMAX MINMAXEXPR SQLVALUEFUNCTION
    XMLEXPR NULLTEST BOOLEANTEST COERCETODOMAIN COERCETODOMAINVALUE JSONFORMAT JSONRETURNING
    JSONVALUEEXPR JSONCONSTRUCTOREXPR JSONISPREDICATE JSONBEHAVIOR JSONEXPR JSONTABLEPATH
    JSONTABLEPATHSCAN JSONTABLESIBLINGJOIN
    """.split()  # noqa: SIM905
)


class NotUnderstood(Exception):
    pass


@dataclass
class Reads:
    is_query: bool = True
    relations: dict[int, set[int]] = field(default_factory=dict[int, set[int]])
    """The numbers of the columns that are read, by the relation's oid."""
    with_children: set[int] = field(default_factory=set[int])
    functions: set[int] = field(default_factory=set[int])
    operators: set[int] = field(default_factory=set[int])
    types: set[int] = field(default_factory=set[int])
    """Those of which a value is made, which runs the checks of any domain in them."""
    first_arguments: dict[int, set[bytes | None]] = field(
        default_factory=dict[int, set[bytes | None]]
    )
    """For each function that is called by name: the bytes of a constant, or None."""


@dataclass
class _Node:
    kind: str
    fields: dict[str, list["str | _Node"]]

    def atoms(self, name: str) -> list[str]:
        return [item for item in self.fields.get(name, ()) if isinstance(item, str)]

    def children(self, name: str) -> list["_Node"]:
        return [item for item in self.fields.get(name, ()) if isinstance(item, _Node)]

    def atom(self, name: str) -> str:
        if len(found := self.atoms(name)) != 1:
            raise NotUnderstood(f"{self.kind} has no {name}")
        return found[0]

    def numbers(self, name: str) -> set[int]:
        return {int(atom) for atom in self.atoms(name) if atom.isdigit()}


def reads_in_log(text: str) -> Reads:
    """The log breaks a word that fills a line, and may part a brace from its backslash."""
    for line in text.split("\n"):
        if "\\" in line and " " not in line[1:] and len(line.encode()) >= _LOG_LINE_BYTES:
            raise NotUnderstood("a name is too long to be read back")
    command = re.match(r"\(\{QUERY\s+:commandType\s+(\d+)\s", text)
    if not command and text.strip() != "<>":  # a rule may rewrite a write to nothing
        raise NotUnderstood("it is not a query tree")
    return reads_in(text) if command and command[1] == _SELECT else Reads(is_query=False)


def reads_in(text: str) -> Reads:
    reads, nodes = Reads(), [*_nodes(text)]
    if any(node.kind == "QUERY" and _writes(node) for node in nodes):
        return Reads(is_query=False)
    for node in nodes:
        if node.kind not in _KNOWN_NODES:
            raise NotUnderstood(f"{node.kind} is an unknown node")
        if node.kind == "QUERY":
            _add_relations(node, reads)
        elif node.kind == "FUNCEXPR":
            arguments = reads.first_arguments.setdefault(int(node.atom(":funcid")), set())
            arguments.add(_constant(node.children(":args")))
        for name in _FUNCTION_FIELDS:
            reads.functions |= node.numbers(name) - {0}
        for name in _TYPE_FIELDS:
            reads.types |= {oid for oid in node.numbers(name) if oid >= FIRST_USER_OID}
        for name in _OPERATOR_FIELDS:
            reads.operators |= node.numbers(name) - {0}
    return reads


def columns_in(expression: str) -> set[int]:
    """Of the one table that a stored expression belongs to."""
    return {int(node.atom(":varattno")) for node in _nodes(expression) if node.kind == "VAR"}


def _writes(query: _Node) -> bool:
    return query.atom(":commandType") != _SELECT or query.atom(":hasForUpdate") != "false"


def _add_relations(query: _Node, reads: Reads) -> None:
    """The columns are those for which the server checks the role's privileges."""
    if ":rtable" not in query.fields:
        raise NotUnderstood("QUERY has no :rtable")
    permissions = query.children(":rteperminfos")
    for entry in query.children(":rtable"):
        kind = entry.atom(":rtekind")
        if kind not in _RANGE_KINDS:
            raise NotUnderstood(f"{kind} is an unknown kind of range")
        if kind != _RELATION and not (kind == _SUBQUERY and entry.numbers(":relid") - {0}):
            continue
        holder, relation = entry, int(entry.atom(":relid"))
        if ":selectedCols" not in entry.fields:  # from Postgres 16 they are kept apart
            at = int(entry.atom(":perminfoindex"))
            if not 0 < at <= len(permissions):
                raise NotUnderstood("a relation has no permissions")
            holder = permissions[at - 1]
        if holder.atoms(":selectedCols")[:1] != ["b"]:
            raise NotUnderstood("a relation has no set of columns")
        columns = {number - _COLUMN_OFFSET for number in holder.numbers(":selectedCols")}
        reads.relations.setdefault(relation, set()).update(columns)
        if entry.atom(":inh") != "false":
            reads.with_children.add(relation)


def _constant(arguments: list[_Node]) -> bytes | None:
    if not arguments or arguments[0].kind != "CONST":
        return None
    return bytes(int(atom) & 0xFF for atom in arguments[0].atoms(":constvalue")[2:-1])


def _nodes(text: str) -> Iterator[_Node]:
    """Every node, but for those of row security: a policy only takes rows away."""
    root = _parse(text)
    pending = root.children("")
    while pending:
        node = pending.pop()
        yield node
        for name in node.fields:
            if name != ":securityQuals":
                pending += node.children(name)


def _parse(text: str) -> _Node:
    """Lists are flattened into their field. A value may look like a field's name."""
    root = _Node("", {"": []})
    node, values, depth = root, root.fields[""], 0
    outer: list[tuple[_Node, list[str | _Node], int]] = []
    awaits_value = False
    tokens = iter(_TOKEN.findall(text))
    for token in tokens:
        is_field = token[0] == ":" and not awaits_value and not depth
        awaits_value = is_field
        if is_field:
            if token in node.fields:
                raise NotUnderstood(f"{node.kind} has {token} twice")
            values = node.fields[token] = []
        elif token == "{":
            child = _Node(next(tokens, ""), {})
            values.append(child)
            outer.append((node, values, depth))
            node, values, depth = child, [], 0
        elif token == "}":
            if depth or not outer:
                raise NotUnderstood("its brackets do not match")
            node, values, depth = outer.pop()
        elif token in "()":
            depth += 1 if token == "(" else -1
        else:
            values.append(token)
    if outer or depth or not root.children(""):
        raise NotUnderstood("it is incomplete")
    return root
