"""`nifra mcp` through the SDK's client: its start, and the lints after one edit."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness.bench import Bench, forget
from harness.cases import Case, Target, expect
from harness.edits import Edits
from harness.servers import serving
from harness.typed_app import ALL

from .lints import edits_to_time, uncached

BARE_SERVER = """
from mcp.server import MCPServer

server = MCPServer("bare")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

server.run()
"""


def cases(bench: Bench) -> list[Case]:
    app = bench.fresh_copy()
    edits = edits_to_time(bench, app)
    return [*start_cases(bench, app), *lint_cases(bench, edits)]


def start_cases(bench: Bench, app: Path) -> list[Case]:
    def start(name: str, command: list[str | Path], tool: str, **role: Any) -> Case:
        running = bench.enter_context(ExitStack())

        def list_tools() -> list[str]:
            return [
                offered.name for offered in running.enter_context(serving(command, app)).tools()
            ]

        def verify(names: list[str]) -> None:
            running.close()
            expect(tool in names, f"list {tool}", names)

        return Case(name, list_tools, verify=verify, **role)

    bare, target = [sys.executable, "-P", "-c", BARE_SERVER], Target("bare server", 1.2)
    return [
        start("bare server", bare, "add", is_peer=True),
        start("nifra mcp, start to tool list", [bench.nifra, "mcp"], "nifra_check", target=target),
    ]


def lint_cases(bench: Bench, edits: Edits) -> list[Case]:
    check = [bench.nifra, "check", "--lints-only", "--json", "--limit", str(ALL)]
    cold, app = bench.fresh_copy(), bench.fresh_copy()
    server = bench.serve(app)
    server.call("nifra_check", lintsOnly=True)
    expected = uncached(check, cold).stdout

    def verify(report: object) -> None:
        expect(report == json.loads(uncached(check, app).stdout), "equal a cold one", report)

    def after_editing(name: str) -> Case:
        return Case(
            f"nifra_check, lints only, {name}",
            lambda: server.call("nifra_check", lintsOnly=True, limit=ALL),
            verify=verify,
            prepare=lambda: edits[name](app),
            target=Target("cold lints", 0.1),
            server_pid=server.pid,
        )

    peer = Case(
        "cold lints",
        check,
        cold,
        verify=lambda done: expect(done.stdout == expected, "stay the same", done.stdout),
        prepare=lambda: forget(cold),
        is_peer=True,
    )
    return [peer, *map(after_editing, edits)]
