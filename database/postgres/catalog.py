"""A Postgres database's relations, and what is hidden in each."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ...core.config import DevDatabase
from ...core.walks import reachable
from ..exposure import Exposure, TableName
from .session import Session
from .tree import WHOLE_ROW, columns_in

KINDS = {
    "r": "table",
    "p": "partitioned table",
    "f": "foreign table",
    "v": "view",
    "m": "materialized view",
}
_RELATIONS = """
    SELECT c.oid, n.nspname, c.relname, c.relkind::text, c.reltuples,
        format('%I.%I', n.nspname, c.relname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind NOT IN ('i', 'I', 'c')
"""
# A default names no column. Given its table, pg_get_expr takes seconds on a wide one.
_ATTRIBUTES = """
    SELECT a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
        CASE WHEN a.attgenerated = '' THEN pg_get_expr(d.adbin, 0) END,
        CASE WHEN a.attgenerated <> '' THEN d.adbin::text END,
        ARRAY(SELECT f.attname FROM pg_type t JOIN pg_type e ON e.oid IN (t.oid, t.typelem)
            JOIN pg_attribute f ON f.attrelid = e.typrelid AND f.attnum > 0
            WHERE t.oid = a.atttypid)
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = %s::oid AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attnum
"""


class Relation(NamedTuple):
    oid: int
    schema: str
    name: str
    kind: str
    tuples: float
    quoted: str

    @property
    def place(self) -> TableName:
        return self.schema, self.name

    @property
    def label(self) -> str:
        return self.name if self.schema == "public" else f"{self.schema}.{self.name}"

    @property
    def is_view(self) -> bool:
        return self.kind in "vm"


class Attribute(NamedTuple):
    number: int
    name: str
    type: str
    not_null: bool
    default: str | None
    generated_by: str | None
    fields: list[str]
    """Of a composite type."""


class Catalog:
    def __init__(self, session: Session, declared: DevDatabase) -> None:
        self._session = session
        self._schemas = declared.schemas
        self.exposure = Exposure(declared)
        self.relations = {row[0]: Relation(*row) for row in session.rows(_RELATIONS)}
        self._parents: dict[int, list[int]] = {}
        self._children: dict[int, list[int]] = {}
        for child, parent in session.rows("SELECT inhrelid, inhparent FROM pg_inherits"):
            self._parents.setdefault(child, []).append(parent)
            self._children.setdefault(parent, []).append(child)
        self.attributes: Callable[[int], list[Attribute]] = cache(self._attributes)

    def descendants(self, relation: Relation) -> list[Relation]:
        return self._reached(relation, self._children)

    def _reached(self, start: Relation, links: dict[int, list[int]]) -> list[Relation]:
        found = reachable(links.get(start.oid, ()), lambda oid: links.get(oid, ()))
        return [self.relations[oid] for oid in sorted(found)]

    def exposes(self, relation: Relation) -> bool:
        line = [relation, *self._reached(relation, self._parents)]
        return (
            relation.kind in KINDS
            and relation.schema in self._schemas
            and not relation.schema.startswith("pg_")
            and relation.schema != "information_schema"
            and not any(self.exposure.excludes(member.place) for member in line)
        )

    def exposed(self) -> list[Relation]:
        return sorted(filter(self.exposes, self.relations.values()), key=lambda r: r.label)

    def _attributes(self, oid: int) -> list[Attribute]:
        return [Attribute(*row) for row in self._session.rows(_ATTRIBUTES, oid)]

    def hidden_columns(self, relation: Relation) -> dict[int, str]:
        """By number. A composite or generated column is as hidden as its parts."""
        family = [relation, *self._reached(relation, self._parents), *self.descendants(relation)]
        places, attributes = [member.place for member in family], self.attributes(relation.oid)
        hidden = {a.number: a.name for a in attributes if self.exposure.hides(places, a.name)}
        hidden |= {
            a.number: a.name
            for a in attributes
            if any(map(self.exposure.may_hide, a.fields))
            and not self.exposure.reveals(places, a.name)
        }
        secret = {*hidden, WHOLE_ROW} if hidden else set[int]()
        return hidden | {
            a.number: a.name
            for a in attributes
            if a.generated_by
            and secret & columns_in(a.generated_by)
            and not self.exposure.reveals(places, a.name)
        }
