"""What the feed of `nifra dev` adds to a request, and its memory over 100,000 of them.

A case is 1,000 requests, so its seconds are the milliseconds of one. The medians of single
requests, and the memory, are printed above the table.
"""

import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from harness.bench import Bench
from harness.cases import Case, Target, expect

from nifra.core.processes import Child

MOST_ADDED_MS = 0.3
MOST_GROWTH_MB = 5
APP = """\
from fastapi import FastAPI

app = FastAPI()

@app.get("/items/{number}")
async def item(number: int):
    print("item", number)
    if number % 100 == 99:
        raise ValueError(f"no item {number}")
    return {"number": number}
"""


class Client:
    def __init__(self, port: int) -> None:
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)

    def milliseconds(self, numbers: range) -> list[float]:
        taken: list[float] = []
        self._connection.close()  # the server may have, during another case
        for number in numbers:
            start = time.perf_counter()
            self._connection.request("GET", f"/items/{number}")
            response = self._connection.getresponse()
            response.read()
            taken.append((time.perf_counter() - start) * 1000)
            expect(response.status == (500 if number % 100 == 99 else 200), "fit", response.status)
            if response.status == 500:
                self._connection.close()  # as uvicorn does
        return taken

    def thousand(self) -> list[float]:
        return self.milliseconds(range(0, 2000, 2))


def cases(bench: Bench) -> list[Case]:
    folder = bench.empty_folder()
    (folder / "app.py").write_text(APP)

    def start(*command: str | Path) -> tuple[Client, psutil.Process]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        child = Child(
            [*command, "--port", str(port)],
            cwd=folder,
            env=os.environ | {"VIRTUAL_ENV": sys.prefix},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        process = psutil.Process(bench.enter_context(child).process.pid)
        while not any(c.laddr.port == port for c in process.net_connections()):
            expect(child.process.poll() is None, "start", command)
            time.sleep(0.05)
        return Client(port), process

    bare, _ = start(sys.executable, "-m", "uvicorn", "app:app", "--no-access-log")
    fed, server = start(bench.nifra, "dev")

    taken: dict[Client, list[float]] = {bare: [], fed: []}
    for _ in range(20):
        for client, times in taken.items():
            times += client.milliseconds(range(0, 500, 2))
    without, with_feed = map(statistics.median, taken.values())
    added = with_feed - without
    bench.notes.append(
        f"The median request: {without:.3f} ms on uvicorn alone, {with_feed:.3f} ms with the "
        f"feed; {added:.3f} ms more ({_verdict(added < MOST_ADDED_MS)} under {MOST_ADDED_MS} ms)"
    )
    bench.notes.append(_memory_note(fed.port, server, folder))

    def verify(times: list[float]) -> None:
        command = [bench.nifra, "inspect", "--json", "--limit", "1"]
        (trace,) = json.loads(subprocess.check_output(command, cwd=folder))["traces"]
        expect([line["text"] for line in trace["logs"]] == ["item 1998"], "have the line", trace)

    target = Target("uvicorn", round(1 + MOST_ADDED_MS / without, 2))
    return [
        Case("uvicorn", bare.thousand, verify=lambda times: expect(times, "", ""), is_peer=True),
        Case("nifra dev", fed.thousand, verify=verify, target=target, server_pid=server.pid),
    ]


def _memory_note(port: int, server: psutil.Process, folder: Path) -> str:
    """The first reading is taken once the feed is full."""
    megabytes: list[float] = []
    for first in range(0, 100_000, 20_000):
        with ThreadPoolExecutor(10) as pool:
            shares = (range(start, start + 2000) for start in range(first, first + 20_000, 2000))
            sum(map(len, pool.map(lambda share: Client(port).milliseconds(share), shares)))
        megabytes.append(sum(p.memory_info().rss for p in (server, *server.children())) / 1e6)
    is_flat = megabytes[-1] - megabytes[0] < MOST_GROWTH_MB
    log = (folder / ".nifra" / "dev-server.log").stat().st_size / 1e6
    return (
        f"Memory of nifra and the app after each 20,000 requests, one in 100 failing: "
        f"{', '.join(f'{size:.1f}' for size in megabytes)} MB ({_verdict(is_flat)} flat); "
        f"the log has {log:.1f} MB"
    )


def _verdict(is_met: bool) -> str:
    return "met:" if is_met else "**missed**:"
