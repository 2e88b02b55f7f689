"""Why a call is refused. Each code has a section in docs/database.md."""

from enum import StrEnum

from ..core.diagnostics import Record


class Code(StrEnum):
    NOT_DECLARED = "NIFRA_DB_NOT_DECLARED"
    CONFIG = "NIFRA_DB_CONFIG"
    OUTSIDE_ROOT = "NIFRA_DB_OUTSIDE_ROOT"
    REMOTE_HOST = "NIFRA_DB_REMOTE_HOST"
    SUPERUSER = "NIFRA_DB_SUPERUSER"
    EXTENSION = "NIFRA_DB_EXTENSION"
    QUERY_OFF = "NIFRA_DB_QUERY_OFF"
    WRITE_REFUSED = "NIFRA_DB_WRITE_REFUSED"
    FUNCTION_REFUSED = "NIFRA_DB_FUNCTION_REFUSED"
    TABLE_EXCLUDED = "NIFRA_DB_TABLE_EXCLUDED"
    COLUMN_REFUSED = "NIFRA_DB_COLUMN_REFUSED"
    TIMEOUT = "NIFRA_DB_TIMEOUT"
    QUERY_FAILED = "NIFRA_DB_QUERY_FAILED"
    DRIVER = "NIFRA_DB_DRIVER"


_FIXES = {
    Code.NOT_DECLARED: (
        'Add [dev-database] to the config, with kind = "sqlite" and file, or kind = "postgres"'
        " and url-env. DATABASE_URL is never read on its own."
    ),
    Code.CONFIG: "Correct [dev-database] in the config.",
    Code.OUTSIDE_ROOT: "Move the file into the project, or list its real path in allow-files.",
    Code.REMOTE_HOST: "Point the URL at a local database, or list the host in allow-hosts.",
    Code.SUPERUSER: "Apply the SQL that `nifra db role` prints, and put that role in the URL.",
    Code.EXTENSION: "Use a role that cannot use it, or list it in allow-extensions.",
    Code.QUERY_OFF: "Read the schema instead, or set query = true in [dev-database].",
    Code.WRITE_REFUSED: "Send one SELECT that takes no row locks.",
    Code.FUNCTION_REFUSED: "Remove the call.",
    Code.TABLE_EXCLUDED: "Use the tables that `nifra db schema` lists.",
    Code.COLUMN_REFUSED: (
        "Select the table's other columns by name. If this one holds no secret, list it in"
        " reveal-columns."
    ),
    Code.TIMEOUT: "Narrow the query, or raise timeout-ms.",
    Code.QUERY_FAILED: "Correct the SQL; `nifra db schema` lists the tables and columns.",
    Code.DRIVER: "Check that the database exists, is running, and accepts this user.",
}


class Refusal(Record):
    code: Code
    message: str
    fix: str
    docs: str


class Refused(Exception):
    def __init__(self, code: Code, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.refusal = Refusal(
            code, message, fix or _FIXES[code], f"docs/database.md#{code.lower()}"
        )


def not_exposed(table: str, through: str | None = None) -> Refused:
    return Refused(Code.TABLE_EXCLUDED, f"`{table}` is not an exposed table{_via(through)}.")


def hidden_column(table: str, column: str, through: str | None = None) -> Refused:
    return Refused(Code.COLUMN_REFUSED, f"`{table}.{column}` is a hidden column{_via(through)}.")


def timed_out(milliseconds: int) -> Refused:
    return Refused(Code.TIMEOUT, f"The call ran for more than {milliseconds} ms.")


def locked() -> Refused:
    return Refused(
        Code.TIMEOUT,
        "Another connection kept the database locked until the deadline.",
        "End that connection's transaction, and ask again.",
    )


def _via(through: str | None) -> str:
    return f", and is read through `{through}`" if through else ""
