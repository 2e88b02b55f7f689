"""The sample database of cases/, for either engine, and its statements."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

import msgspec

from nifra.core.redaction import Redactor
from nifra.database.calls import checked_by_the_guard
from nifra.database.declaration import declared_in, location_of
from nifra.database.engine import answer
from nifra.database.messages import Question
from nifra.database.refusals import Refused

from ..support.postgres import READER, Server
from ..support.project import Project

CASES = Path(__file__).parent / "cases"
SECRET = "CANARY"
HIDING = """
exclude = ["sessions", "payroll_view"]
redact-columns = ["tax_id", "tickets.private_note"]
allow-functions = ["trusted"]
timeout-ms = 60000
"""
_EVERYTHING = """
    SELECT relname, CASE WHEN relkind IN ('r', 'S') THEN query_to_xml(
        format('TABLE %s', oid::regclass), true, false, '')::text END
    FROM pg_class WHERE oid >= 16384 ORDER BY oid
"""


def script(engine: str) -> str:
    return "".join((CASES / f"{name}.sql").read_text("utf-8") for name in ("both", engine))


def statements(engine: str) -> Iterator[tuple[str, list[str]]]:
    """Each with the outcomes that are right."""
    for name in ("both", engine):
        for section in (CASES / f"{name}.txt").read_text("utf-8").split("\n== ")[1:]:
            outcomes, *lines = section.splitlines()
            yield from ((line.replace("⏎", "\n"), outcomes.split()) for line in lines)


def outcome(found: dict) -> str:
    return "ok" if found["ok"] else found["refusal"]["code"].removeprefix("NIFRA_DB_")


class Desk(Project):
    """A project that declares a database."""

    def __init__(self, root: Path, engine: str, settings: str, server=None, name="") -> None:
        super().__init__(root)
        self.engine, self.server, self.name = engine, server, name
        self.declare(settings)

    def declare(self, settings: str, role: str = READER) -> None:
        place = 'file = "dev.db"' if self.engine == "sqlite" else 'url-env = "DEV_URL"'
        self.write({"nifra.toml": f'[dev-database]\nkind = "{self.engine}"\n{place}\n{settings}'})
        if self.server:
            self.write({".env": f"DEV_URL={self.server.url(self.name, role)}\n"})

    @contextmanager
    def connected(self, tool: str = "query"):
        """In this process, which is quicker and lets a test leave out a layer."""
        declared = declared_in(self.root)
        engine = import_module(f"nifra.database.{self.engine}.connection")
        location = location_of(declared, self.root, ())
        with closing(engine.connect(location, declared, tool)) as database:
            yield database

    def ask(self, sql: str = "", tool: str = "query", room: int = 24_000, **more) -> dict:
        try:
            sql = checked_by_the_guard(sql, self.engine) if tool == "query" else ""
            with self.connected(tool) as database:
                asked = Question(tool, room, sql, **more)
                found = answer(database, asked, declared_in(self.root), Redactor())
        except Refused as refused:
            found = {"ok": False, "refusal": refused.refusal}
        return msgspec.json.decode(msgspec.json.encode(found))

    def query(self, sql: str, *options: str) -> dict:
        """Through the command line, and a process of its own."""
        return self.json("db", "query", sql, *options)

    def as_owner(self):
        if self.server:
            return self.server.connect(self.name)
        return closing(sqlite3.connect(self.root / "dev.db", isolation_level=None))

    def contents(self):
        if not self.server:
            return {path.name: path.read_bytes() for path in self.root.glob("*.db*")}
        with self.as_owner() as connection:
            return connection.execute(_EVERYTHING).fetchall()


def sqlite_desk(root: Path, sql: str | None = None, settings: str = HIDING) -> Desk:
    desk = Desk(root, "sqlite", settings)
    with desk.as_owner() as connection:
        connection.executescript(f"BEGIN; {sql or script('sqlite')}; COMMIT")
    return desk


def postgres_desk(root: Path, server: Server, sql: str | None = None, settings=HIDING) -> Desk:
    return Desk(root, "postgres", settings, server, server.create(sql or script("postgres")))
