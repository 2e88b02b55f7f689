"""Which functions a query may call without a look inside them."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ...analyzers.sql.functions import reach_of
from .session import Session
from .tree import FIRST_USER_OID

_HARMLESS_VOLATILE = re.compile(
    r"random(_normal)?|gen_random_uuid|uuidv[47]|clock_timestamp|timeofday|array_(shuffle|sample)"
    r"|system|bernoulli"  # TABLESAMPLE
)
# The other pg_* functions tell of the server, its sessions, or definitions that may hold a secret.
_HARMLESS_SYSTEM = re.compile(
    r"pg_(typeof|basetype|size_(pretty|bytes)|column_(size|compression)|collation_for|sleep\w*"
    r"|((total_)?relation|table|indexes|database)_size|input_(is_valid|error_info)|lsn\w*"
    r"|client_encoding|encoding_\w+|char_to_encoding|backend_pid|postmaster_start_time"
    r"|is_in_recovery|get_keywords|timezone_\w+|get_serial_sequence)"
)
# An app may keep a secret in a setting of its own.
_HARMLESS_SETTING = re.compile(
    rb"timezone|datestyle|intervalstyle|search_path|server_version(_num)?|(server|client)_encoding"
    rb"|lc_\w+|default_text_search_config|(statement|lock)_timeout|transaction_\w+|work_mem"
    rb"|max_connections|block_size",
    re.IGNORECASE,
)
_MAKES_ANY_TYPE = re.compile(r"pg_input_\w+|(domain|array|record|range|multirange)_in")
_HARMLESS_EXTENSIONS = frozenset(
    {
        *("btree_gin", "btree_gist", "citext", "cube", "earthdistance", "fuzzystrmatch", "hstore"),
        *("intarray", "isn", "ltree", "pg_trgm", "pgcrypto", "seg", "tsm_system_rows", "unaccent"),
        *("uuid-ossp", "vector"),
    }
)
_FUNCTIONS = """
    SELECT p.oid, n.nspname, p.proname, l.lanname, p.provolatile::text,
        (SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
            WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'),
        p.prosrc, to_jsonb(p) ->> 'prosqlbody', p.proargdefaults::text, p.proargtypes::oid[],
        p.proargnames, p.proargmodes::text[], p.proconfig,
        (SELECT ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn,
            aggmfinalfn]::oid[] FROM pg_aggregate WHERE aggfnoid = p.oid),
        CASE WHEN l.lanname = 'internal' AND p.prokind = 'f' AND p.oid >= 16384 THEN EXISTS (
            SELECT FROM pg_proc b WHERE b.oid < 16384
                AND b.prosrc = p.prosrc AND b.provolatile = 'i') END
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
        JOIN pg_language l ON l.oid = p.prolang
    WHERE p.oid = ANY(%s::oid[])
        OR p.oid IN (SELECT oprcode FROM pg_operator WHERE oid = ANY(%s::oid[]))
"""


class Function(NamedTuple):
    oid: int
    schema: str
    name: str
    language: str
    volatility: str
    extension: str | None
    source: str
    body_tree: str | None
    defaults_tree: str | None
    argument_types: list[int]
    argument_names: list[str] | None
    argument_modes: list[str] | None
    settings: list[str] | None
    aggregate_parts: list[int] | None
    is_pure_alias: bool | None

    @property
    def is_built_in(self) -> bool:
        return self.oid < FIRST_USER_OID

    @property
    def reach(self) -> str | None:
        """The app's own function may share the name of one that is always refused."""
        is_foreign = self.is_built_in or self.language in ("c", "internal")
        return reach_of(self.name, "postgres") if is_foreign else None

    @property
    def makes_any_type(self) -> bool:
        """An argument chooses the type, so the checks of any domain may run."""
        return self.is_built_in and bool(_MAKES_ANY_TYPE.fullmatch(self.name))

    @property
    def parameters(self) -> list[str]:
        names = self.argument_names or []
        modes = self.argument_modes or "i" * len(names)
        return [name for name, mode in zip(names, modes, strict=False) if mode in "ibv"]

    @property
    def search_path(self) -> str | None:
        settings = dict(setting.split("=", 1) for setting in self.settings or ())
        return settings.get("search_path")

    def is_harmless(self, first_arguments: Collection[bytes | None]) -> bool:
        if not self.is_built_in:
            # Only a superuser can install compiled code, so what that declares is believed.
            is_pure = self.language == "c" and self.extension and self.volatility == "i"
            return bool(is_pure or self.is_pure_alias or self.extension in _HARMLESS_EXTENSIONS)
        if self.name == "current_setting":
            # A text's bytes start with its length.
            names = [name and _HARMLESS_SETTING.fullmatch(name[4:]) for name in first_arguments]
            return bool(names) and all(names)
        if self.name.startswith(("pg_", "_pg_")):
            return bool(_HARMLESS_SYSTEM.fullmatch(self.name))
        return self.volatility != "v" or bool(_HARMLESS_VOLATILE.fullmatch(self.name))


def functions_of(session: Session, oids: set[int], operators: set[int]) -> list[Function]:
    if not oids and not operators:
        return []
    return [Function(*row) for row in session.rows(_FUNCTIONS, [*oids], [*operators])]
