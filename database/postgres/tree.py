"""What a query tree, in the server's own notation, reads and calls.

The notation is internal to Postgres, so whatever is not known here raises NotUnderstood.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .nodes import Node, NotUnderstood, parse

WHOLE_ROW = 0
FIRST_USER_OID = 16384

_COLUMN_OFFSET = 7  # a set of columns starts at the lowest system column
_LOG_LINE_BYTES = 78
_SELECT = "1"
_COUNT = "2147"  # the oid of count(any)
_RELATION, _SUBQUERY, _JOIN = "0", "1", "2"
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

_Place = tuple[int, int]
"""The position of a range in its query, and the number of a column there."""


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
    wanted: dict[Node, set[int]] = {}
    for node in nodes:
        if node.kind not in _KNOWN_NODES:
            raise NotUnderstood(f"{node.kind} is an unknown node")
        if node.kind == "QUERY":
            wanted |= _add_relations(node, wanted.get(node), reads)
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


def _writes(query: Node) -> bool:
    return query.atom(":commandType") != _SELECT or query.atom(":hasForUpdate") != "false"


def _add_relations(query: Node, wanted: set[int] | None, reads: Reads) -> dict[Node, set[int]]:
    """`wanted` are the columns taken from it, if it is a view. Returns those of its own views."""
    if ":rtable" not in query.fields:
        raise NotUnderstood("QUERY has no :rtable")
    unread = _used_only_by({*_counted_rows(query), *_passed_on(query, wanted)}, query)
    views: dict[Node, set[int]] = {}
    for position, entry in enumerate(query.children(":rtable"), 1):
        if not (named := _relation_of(entry)):
            continue
        relation = int(named.atom(":relid"))
        columns = {n for n in _selected(named, query) if (position, n) not in unread}
        reads.relations.setdefault(relation, set()).update(columns)
        if named.atom(":inh") != "false":
            reads.with_children.add(relation)
        views |= dict.fromkeys(entry.children(":subquery"), columns)
    return views


def _relation_of(entry: Node) -> Node | None:
    """The entry that names the table or view, if this range is one."""
    kind = entry.atom(":rtekind")
    if kind not in _RANGE_KINDS:
        raise NotUnderstood(f"{kind} is an unknown kind of range")
    if kind == _RELATION:
        return None if _stands_for_its_view(entry) else entry
    if kind != _SUBQUERY:
        return None
    if entry.numbers(":relid") - {0}:
        return entry
    inner = (e for query in entry.children(":subquery") for e in query.children(":rtable"))
    return next(filter(_stands_for_its_view, inner), None)


def _stands_for_its_view(entry: Node) -> bool:
    """Before Postgres 16, a view's query has two such entries. The first has the privileges."""
    facts = [entry.atoms(name) for name in (":rtekind", ":relkind", ":inFromCl")]
    return facts == [[_RELATION], ["v"], ["false"]]


def _selected(entry: Node, query: Node) -> set[int]:
    """The columns for which the server checks privileges."""
    if ":selectedCols" not in entry.fields:  # from Postgres 16 they are kept apart
        permissions, at = query.children(":rteperminfos"), int(entry.atom(":perminfoindex"))
        if not 0 < at <= len(permissions):
            raise NotUnderstood("a relation has no permissions")
        entry = permissions[at - 1]
    if entry.atoms(":selectedCols")[:1] != ["b"]:
        raise NotUnderstood("a relation has no set of columns")
    return {number - _COLUMN_OFFSET for number in entry.numbers(":selectedCols")}


def _counted_rows(query: Node) -> Iterator[Node]:
    """`count(u.*)` asks only whether there is a row."""
    for target in query.children(":targetList"):
        for call in target.children(":expr"):
            is_count = call.kind == "AGGREF" and call.atom(":aggfnoid") == _COUNT
            if is_count and not call.children(":aggdistinct") and not call.children(":aggorder"):
                values = (v for argument in call.children(":args") for v in _bare(argument))
                yield from (value for value in values if _place_of(value)[1] == WHOLE_ROW)


def _passed_on(view: Node, wanted: set[int] | None) -> Iterator[Node]:
    """What a view lists unchanged, neither sorts nor groups by, and is not asked for."""
    if wanted is None or WHOLE_ROW in wanted:
        return
    for target in view.children(":targetList"):
        if int(target.atom(":resno")) not in wanted and target.atom(":ressortgroupref") == "0":
            yield from _bare(target)


def _bare(target: Node) -> list[Node]:
    return [value for value in target.children(":expr") if value.kind == "VAR"]


def _used_only_by(idle: set[Node], query: Node) -> set[_Place]:
    variables = {*_variables_of(query)} if idle else idle
    kinds = [entry.atom(":rtekind") for entry in query.children(":rtable")]
    used = {_place_of(variable) for variable in variables - idle}
    if any(kinds[position - 1] == _JOIN for position, _ in used):
        return set()  # a join's own column, or its whole row, stands for those of its tables
    return {_place_of(variable) for variable in variables & idle} - used


def _variables_of(query: Node) -> Iterator[Node]:
    """Those that refer to its ranges, from any depth. A join lists all its columns, read or not."""
    pending = [(query, 0)]
    while pending:
        node, depth = pending.pop()
        if node.kind == "VAR" and int(node.atom(":varlevelsup")) == depth:
            yield node
        for name in node.fields.keys() - {":joinaliasvars", ":securityQuals"}:
            pending += ((child, depth + (child.kind == "QUERY")) for child in node.children(name))


def _place_of(variable: Node) -> _Place:
    return int(variable.atom(":varno")), int(variable.atom(":varattno"))


def _constant(arguments: list[Node]) -> bytes | None:
    if not arguments or arguments[0].kind != "CONST":
        return None
    return bytes(int(atom) & 0xFF for atom in arguments[0].atoms(":constvalue")[2:-1])


def _nodes(text: str) -> Iterator[Node]:
    """Every node after its parent, but for those of row security: a policy only takes rows away."""
    root = parse(text)
    pending = root.children("")
    while pending:
        node = pending.pop()
        yield node
        for name in node.fields:
            if name != ":securityQuals":
                pending += node.children(name)
