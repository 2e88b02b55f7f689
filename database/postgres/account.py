"""Postgres's own account of a statement, and of every view and function that it reaches."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import psycopg

from ..refusals import Code, Refused, hidden_column, not_exposed
from .catalog import Catalog, Relation
from .functions import Function, functions_of
from .nodes import NotUnderstood
from .role import check_foreign_table
from .session import Session
from .tree import WHOLE_ROW, Reads, reads_in

_UNKNOWN_NAME = ("42703", "42P01")
_CHECK_VIOLATION = "23514"
_NOT_ITS_FAULT = ("57014", "55P03")  # the deadline, or a lock
_NAME = r'"(?:[^"]|"")+"|[\w$]+'
_IN_A_FUNCTION = re.compile(r"PL/|SQL")  # in the context of an error, in any language
_REFERENCE = re.compile(rf"({_NAME})(?:\s*\.\s*({_NAME}))?")
_DOMAIN_CHECKS = """
    WITH RECURSIVE types(oid) AS (
        SELECT unnest(%s::oid[])
        UNION
        SELECT unnest(ARRAY[typbasetype, typelem]
            || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0)
            || ARRAY(SELECT rngsubtype FROM pg_range WHERE rngtypid = types.oid))
        FROM pg_type JOIN types USING (oid)
    )
    SELECT conbin::text FROM pg_constraint
    WHERE contypid <> 0 AND contypid IN (TABLE types) AND conbin IS NOT NULL
"""
_DOMAINS = "SELECT oid FROM pg_type WHERE typtype = 'd' AND oid >= 16384"
_TYPE_NAMED = "SELECT format('%%I.%%I', %s::text, %s::text)::regtype::oid"
_DEFINITION = "SELECT ev_action::text FROM pg_rewrite WHERE ev_class = %s::oid AND ev_type = '1'"


class _Part(NamedTuple):
    """The statement, or a definition that it reaches."""

    reads: Reads
    search_path: str
    through: str | None = None


class Account:
    def __init__(
        self, session: Session, catalog: Catalog, allowed_extensions: Sequence[str]
    ) -> None:
        self._allowed_extensions = allowed_extensions
        self._session = session
        self._catalog = catalog
        self._opened: set[tuple[str, int, str]] = set()

    def check(self, sql: str) -> None:
        path = self._session.search_path
        try:
            reads = self._session.reads_of(sql, path)
        except psycopg.Error as error:
            self._check_failed_literal(error)
            raise
        if not reads.is_query:
            raise Refused(Code.WRITE_REFUSED, "Postgres reports that it writes or locks rows.")
        self._check_all(reads)

    def _check_failed_literal(self, error: psycopg.Error) -> None:
        """Parsing an array or a row runs its domains' checks, whose verdict must tell nothing."""
        details = error.diag
        if error.sqlstate == _CHECK_VIOLATION and details.datatype_name:
            ((domain,),) = self._session.rows(
                _TYPE_NAMED, details.schema_name, details.datatype_name
            )
            self._check_all(Reads(types={domain}))
        elif _IN_A_FUNCTION.search(details.context or "") and error.sqlstate not in _NOT_ITS_FAULT:
            raise _opaque("A function failed in a domain's check, before it could be examined.")

    def _check_all(self, reads: Reads) -> None:
        parts = [_Part(reads, self._session.search_path)]
        for part in parts:  # grows as definitions are opened
            self._check_relations(part)
            parts += self._definitions(part)
        for part in parts:
            self._check_columns(part)

    def _relations(self, part: _Part) -> Iterator[Relation]:
        for oid in part.reads.relations:
            if oid not in self._catalog.relations:
                raise NotUnderstood("a relation is newer than this transaction")
            yield self._catalog.relations[oid]

    def _view_in(self, part: _Part, relation: Relation) -> str | None:
        """The rewritten tree has its views expanded, and does not say which one reads what."""
        views = [r.label for r in self._relations(part) if r.kind == "v" and r != relation]
        return part.through or (views[0] if len(views) == 1 else None)

    def _check_relations(self, part: _Part) -> None:
        # A view is named before the tables behind it.
        for relation in sorted(self._relations(part), key=lambda r: not r.is_view):
            if not self._catalog.exposes(relation):
                raise not_exposed(relation.label, self._view_in(part, relation))
            has_children = relation.oid in part.reads.with_children
            children = self._catalog.descendants(relation) if has_children else []
            for member in (relation, *children):
                if not self._catalog.exposes(member):
                    raise not_exposed(member.label, relation.label)
                if member.kind == "f":
                    check_foreign_table(self._session, member, self._allowed_extensions)

    def _check_columns(self, part: _Part) -> None:
        for relation in self._relations(part):
            if read := part.reads.relations[relation.oid]:
                for number, name in self._catalog.hidden_columns(relation).items():
                    if number in read or WHOLE_ROW in read:
                        raise hidden_column(relation.label, name, self._view_in(part, relation))

    def _is_new(self, kind: str, oid: int, search_path: str) -> bool:
        is_new = (kind, oid, search_path) not in self._opened
        self._opened.add((kind, oid, search_path))
        return is_new

    def _definitions(self, part: _Part) -> Iterator[_Part]:
        reads, path = part.reads, part.search_path
        for relation in self._relations(part):
            # Plain views are expanded already, except within a stored definition.
            is_closed = relation.kind == "m" or (relation.kind == "v" and part.through)
            if is_closed and self._is_new("relation", relation.oid, path):
                ((tree,),) = self._session.rows(_DEFINITION, relation.oid)
                yield self._inside(reads_in(tree), path, part.through or relation.label)
        if types := [oid for oid in reads.types if self._is_new("type", oid, path)]:
            for (tree,) in self._session.rows(_DOMAIN_CHECKS, types):
                yield self._inside(reads_in(tree), path, part.through or "a domain's check")
        for function in functions_of(self._session, reads.functions, reads.operators):
            yield from self._open_function(function, part)

    def _inside(self, reads: Reads, search_path: str, through: str) -> _Part:
        if not reads.is_query:
            raise Refused(Code.WRITE_REFUSED, f"`{through}` writes or locks rows.")
        return _Part(reads, search_path, through)

    def _open_function(self, function: Function, caller: _Part) -> Iterator[_Part]:
        name = f"{function.name}()"
        called = f"{name}, called through `{caller.through}`," if caller.through else name
        if function.reach:
            raise Refused(Code.FUNCTION_REFUSED, f"{called} reaches {function.reach}.")
        if function.makes_any_type:
            domains = {oid for (oid,) in self._session.rows(_DOMAINS)}
            yield _Part(Reads(types=domains), caller.search_path, caller.through)
        if function.is_harmless(caller.reads.first_arguments.get(function.oid, ())):
            return
        if self._catalog.exposure.allows_function(function.schema, function.name):
            return
        path, through = function.search_path or caller.search_path, caller.through or name
        if function.is_built_in:
            raise _opaque(f"{called} reaches the server's state, beyond the exposed tables.")
        if not self._is_new("function", function.oid, caller.search_path):
            return
        if function.defaults_tree:
            yield self._inside(reads_in(function.defaults_tree), caller.search_path, through)
        if function.aggregate_parts:
            yield _Part(Reads(functions=set(function.aggregate_parts)), path, through)
        elif function.language != "sql":
            raise _opaque(f"{called} is in {function.language}, so what it reads is unknown.")
        elif function.body_tree:
            yield self._inside(reads_in(function.body_tree), path, through)
        elif reads := self._body_of(function, path):
            yield self._inside(reads, path, through)
        else:
            raise _opaque(f"{called} is not one query with fixed types, so it cannot be checked.")

    def _body_of(self, function: Function, search_path: str) -> Reads | None:
        """As in the function, a name is a parameter only where the server finds no such column."""
        body: str | None = function.source
        while body:
            try:
                return self._session.reads_of(body, search_path, function.argument_types)
            except (
                psycopg.ProgrammingError,
                psycopg.NotSupportedError,
                psycopg.DataError,
            ) as error:
                if error.sqlstate not in _UNKNOWN_NAME:
                    return None
                body = _with_parameter(body, int(error.diag.statement_position or 0) - 1, function)
        return None


def _with_parameter(body: str, at: int, function: Function) -> str | None:
    """The body with `$n` for the parameter that is named at this position."""
    if at < 0 or not (found := _REFERENCE.match(body, at)):
        return None
    first, second = (_unquoted(name or "") for name in found.groups())
    is_qualified = first == function.name and second in function.parameters
    name, end = (second, found.end()) if is_qualified and second else (first, found.end(1))
    if name not in function.parameters:
        return None
    return f"{body[:at]}(${function.parameters.index(name) + 1}){body[end:]}"


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()


def _opaque(message: str) -> Refused:
    fix = "Remove the call. If the function reads nothing hidden, list it in allow-functions."
    return Refused(Code.FUNCTION_REFUSED, message, fix)
