"""Warm `nifra_docs` and `nifra_example` over MCP, on all that is installed beside nifra.

The target is under 10 ms for the median query. The peer is a tool that looks nothing up.
"""

import json
import statistics
import sys
import timeit
from functools import partial
from pathlib import Path

from harness.bench import Bench
from harness.cases import Case, expect

QUERIES = Path(__file__).parents[2] / "tests" / "corpus" / "queries.txt"
TOOLS = {"docs": ("query", "sections"), "example": ("task", "examples")}


def cases(bench: Bench) -> list[Case]:
    folder = bench.empty_folder()
    (folder / "nifra.toml").write_text(f"python = {json.dumps(sys.executable)}\n")
    server = bench.serve(folder)
    rows = [line.split(" | ") for line in QUERIES.read_text(encoding="utf-8").splitlines()]

    def lookups(command: str) -> list[Case]:
        argument, field = TOOLS[command]
        tool = f"nifra_{command}"
        calls = [partial(server.call, tool, **{argument: r[1]}) for r in rows if r[0] == command]
        for call in calls:
            call()
        calls.sort(key=lambda call: statistics.median(timeit.repeat(call, number=1, repeat=7)))
        return [
            Case(
                f"{tool}, the {rank} of {len(calls)} queries",
                call,
                verify=lambda answer: expect(answer[field], "find something", answer),
                server_pid=server.pid,
            )
            for rank, call in (("median", calls[len(calls) // 2]), ("slowest", calls[-1]))
        ]

    peer = Case(
        "round trip",
        partial(server.call, "nifra_learn"),
        verify=lambda answer: expect(answer["steps"], "list the steps", answer),
        is_peer=True,
    )
    return [peer, *lookups("docs"), *lookups("example")]
