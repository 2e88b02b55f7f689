"""Which tables and columns the declaration hides. Names match in any case, and may be globs."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..core.config import DevDatabase
from ..core.secret_patterns import is_credential_name

TableName = tuple[str, str]
"""A schema and a table."""

# Names in a database often lose their word breaks: Postgres folds PasswordHash to passwordhash.
_STORED_CREDENTIAL = re.compile(
    r"(pass(word|wd)?|pwd?|pin|token|secret)_?(hash|digest|salt)$|secretkey$"
    r"|^((hashed|encrypted)_?)?(pass|pw)$"
)


class Exposure:
    def __init__(self, declared: DevDatabase) -> None:
        self._declared = declared

    def excludes(self, table: TableName) -> bool:
        return _matches(self._declared.exclude, table)

    def hides(self, tables: Sequence[TableName], column: str) -> bool:
        """`tables` are those that share the column, by inheritance or as an index of it."""
        if self.reveals(tables, column):
            return False
        return (
            is_credential_name(column)
            or bool(_STORED_CREDENTIAL.search(column.lower()))
            or any(_matches(self._declared.redact_columns, (*t, column)) for t in tables)
        )

    def reveals(self, tables: Sequence[TableName], column: str) -> bool:
        """Where both lists name a column, it stays hidden."""
        places = [(*table, column) for table in tables]
        return any(_matches(self._declared.reveal_columns, p) for p in places) and not any(
            _matches(self._declared.redact_columns, place) for place in places
        )

    def may_hide(self, column: str) -> bool:
        """In some table."""
        patterns = [pattern.rpartition(".")[2] for pattern in self._declared.redact_columns]
        return _matches(patterns, [column]) or self.hides([("", "")], column)

    def unmatched(self, columns: Iterable[tuple[str, str, str]]) -> list[str]:
        """The entries of `exclude` and `redact-columns` that hide nothing."""
        places = {*columns}
        tables = {place[:2] for place in places}
        lists = ((self._declared.exclude, tables), (self._declared.redact_columns, places))
        return [
            pattern
            for patterns, paths in lists
            for pattern in patterns
            if not any(_matches([pattern], path) for path in paths)
        ]

    def allows_function(self, schema: str, name: str) -> bool:
        return _matches(self._declared.allow_functions, (schema, name))


def _matches(patterns: Iterable[str], path: Sequence[str]) -> bool:
    """A pattern gives the end of the path: `ssn`, `users.ssn` or `public.users.ssn`."""
    for pattern in map(str.lower, patterns):
        depth = pattern.count(".") + 1
        for name in {path[-1].lower(), ".".join(path[-depth:]).lower()}:
            if name == pattern or fnmatchcase(name, pattern):
                return True
    return False
