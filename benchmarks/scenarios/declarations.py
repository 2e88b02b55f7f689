"""Indexing SQLAlchemy beside griffe, and `nifra_types` once its indexes are built."""

import json
import re
from pathlib import Path
from subprocess import CompletedProcess

from harness.bench import Bench, forget
from harness.cases import Case, Target, expect, require

PEERS = ("griffe==2.5.0", "sqlalchemy==2.1.10")

LOAD = """
import griffe
print(griffe.load("sqlalchemy")["orm.session.Session.execute"].parameters)
"""
NAME = "sqlalchemy.orm.Session.execute"


def cases(bench: Bench) -> list[Case]:
    cold, warm = project_with_the_peers(bench), project_with_the_peers(bench)
    server = bench.serve(warm)
    lookup = [bench.nifra, "types", NAME, "--json"]

    module = server.call("nifra_types", name="sqlalchemy")["matches"][0]["declaration"]
    unasked = iter(re.findall(r'"(\w+)"', module)[::5])

    def printed(done: CompletedProcess[str]) -> None:
        require("bind_arguments" in done.stdout, "name the method's parameters", done)

    def over_mcp(name: str, expected: str) -> Case:
        server.call("nifra_types", name=name)
        return Case(
            f"nifra_types {name}, warm",
            lambda: server.call("nifra_types", name=name),
            verify=lambda answer: expect(expected in str(answer), f"have {expected}", answer),
            server_pid=server.pid,
        )

    return [
        Case("griffe", [bench.peers / "python", "-I", "-c", LOAD], cold, printed, is_peer=True),
        # More than griffe does: the whole package and those that it imports, and then a lookup.
        Case(
            "nifra types, nothing indexed",
            lookup,
            cold,
            printed,
            prepare=lambda: forget(cold),
            target=Target("griffe", 0.5),
        ),
        Case("nifra types, indexed", lookup, warm, printed),
        over_mcp("sqlalchemy.select", "def select("),
        over_mcp("sqlalchemy.orm.Session", "def execute("),
        over_mcp("relationship", "back_populates"),
        Case(
            "nifra_types, a name not asked for before",
            lambda: server.call("nifra_types", name=f"sqlalchemy.{next(unasked)}"),
            verify=lambda answer: expect(answer["matches"], "have a match", answer),
            server_pid=server.pid,
        ),
    ]


def project_with_the_peers(bench: Bench) -> Path:
    folder = bench.empty_folder()
    (folder / "nifra.toml").write_text(f"python = {json.dumps(str(bench.peers / 'python'))}\n")
    return folder
