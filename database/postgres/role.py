"""Which roles may be queried as, and the SQL that makes one."""

from collections.abc import Iterator, Mapping, Sequence

from ...analyzers.sql.tokens import quoted
from ..messages import Table
from ..refusals import Code, Refused
from .catalog import Relation
from .session import Session

ROLE = "nifra_reader"

_POWERS = """
    SELECT CASE WHEN rolname = session_user THEN 'is a superuser' ELSE 'belongs to ' || rolname END
    FROM pg_roles
    WHERE pg_has_role(session_user, oid, 'MEMBER') AND (rolsuper OR rolname IN
        ('pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files'))
    UNION ALL
    SELECT 'may run ' || proname || '()' FROM pg_proc
    WHERE proname IN ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_stat_file',
            'lo_import', 'lo_export', 'pg_file_write', 'pg_file_unlink')
        AND pronamespace = 'pg_catalog'::regnamespace
        AND (has_function_privilege(oid, 'EXECUTE')
            OR has_function_privilege(session_user, oid, 'EXECUTE'))
"""
_WRAPPERS = """(
    SELECT w.oid, coalesce(e.extname, w.fdwname) AS name
    FROM pg_foreign_data_wrapper w
        LEFT JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = w.fdwhandler
            AND d.deptype = 'e'
        LEFT JOIN pg_extension e ON e.oid = d.refobjid
)"""
# Each way out that the role has, with the statement that takes it from PUBLIC.
_WAYS_OUT = f"""
    WITH asked(role) AS (SELECT coalesce(%s::name, current_user))
    SELECT coalesce(e.extname, l.lanname), 'EXECUTE ON ROUTINE ' || p.oid::regprocedure
    FROM asked, pg_proc p JOIN pg_language l ON l.oid = p.prolang
        LEFT JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid
            AND d.deptype = 'e'
        LEFT JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'dblink'
    WHERE p.oid >= 16384 AND (e.oid IS NOT NULL OR l.lanispl AND NOT l.lanpltrusted)
        AND has_function_privilege(role, p.oid, 'EXECUTE')
        AND has_schema_privilege(role, p.pronamespace, 'USAGE')
    UNION ALL
    SELECT w.name, NULL FROM asked, {_WRAPPERS} w
    WHERE has_foreign_data_wrapper_privilege(role, w.oid, 'USAGE') OR EXISTS (
        SELECT FROM pg_foreign_server s LEFT JOIN pg_foreign_table t ON t.ftserver = s.oid
        WHERE s.srvfdw = w.oid AND (has_server_privilege(role, s.oid, 'USAGE')
            OR has_any_column_privilege(role, t.ftrelid, 'SELECT')))
    ORDER BY 1, 2
"""
_WRAPPER_OF = f"""
    SELECT w.name FROM pg_foreign_table t JOIN pg_foreign_server s ON s.oid = t.ftserver
        JOIN {_WRAPPERS} w ON w.oid = s.srvfdw
    WHERE t.ftrelid = %s::oid
"""


def check_role(session: Session, allowed_extensions: Sequence[str]) -> None:
    if powers := session.rows(_POWERS):
        (power,) = min(powers, key=lambda row: row != ("is a superuser",))
        raise Refused(Code.SUPERUSER, f"The role {power}.")
    for name, _ in session.rows(_WAYS_OUT, None):
        if name not in allowed_extensions:
            raise _way_out(name)


def check_foreign_table(session: Session, table: Relation, allowed: Sequence[str]) -> None:
    """A view lends its owner's right to one, which the role's own privileges do not show."""
    ((name,),) = session.rows(_WRAPPER_OF, table.oid)
    if name not in allowed:
        raise _way_out(name)


def _way_out(name: str) -> Refused:
    return Refused(Code.EXTENSION, f"The role can use {name}, which reaches outside the database.")


def role_sql(
    session: Session, tables: Mapping[Relation, Table], allowed: Sequence[str]
) -> Iterator[str]:
    """Hidden columns are not granted, so that the server refuses them as well."""
    ((database,),) = session.rows("SELECT quote_ident(current_database())")
    yield f"CREATE ROLE {ROLE} LOGIN;  -- give it a password in psql: \\password {ROLE}"
    yield f"ALTER ROLE {ROLE} SET default_transaction_read_only = on;"
    yield f"GRANT CONNECT ON DATABASE {database} TO {ROLE};"
    for schema in sorted({relation.schema for relation in tables}):
        yield f"GRANT USAGE ON SCHEMA {quoted(schema)} TO {ROLE};"
    whole: list[str] = []
    for relation, table in tables.items():
        if table.refused:
            continue
        shown = [quoted(column.name) for column in table.columns if not column.hidden]
        if len(shown) == len(table.columns):
            whole.append(relation.quoted)
        elif shown:
            yield f"GRANT SELECT ({', '.join(shown)}) ON {relation.quoted} TO {ROLE};"
    if whole:
        yield f"GRANT SELECT ON {', '.join(whole)} TO {ROLE};"
    ways = [way for name, way in session.rows(_WAYS_OUT, "public") if way and name not in allowed]
    if ways:
        yield "-- Every role may run these. Grant them again to the roles that need them."
        yield from (f"REVOKE {way} FROM PUBLIC;" for way in ways)
