"""Every command on the example, and those that only read on the app: by command line and by MCP.

On the app the type check is left out, as it has a scenario of its own. Nothing there is written.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from harness.bench import Bench, forget
from harness.calls import CALLS, as_words
from harness.cases import BenchmarkError, Case, expect, require
from harness.measure import run
from harness.servers import Server
from harness.typed_app import TypedApp

from nifra.commands.catalog import command_names, load_command
from nifra.commands.mcp.tools import commands_by_tool

from .lints import uncached

BUDGET_SECONDS = 1

ENV = {"VIRTUAL_ENV": sys.prefix}  # the example has no environment of its own
TOOLS = {command: tool for tool, command in commands_by_tool().items()}
DATABASE = '\n[tool.nifra.dev-database]\nkind = "sqlite"\nfile = "shop.db"\n'
MORE_ROUTES = """
from fastapi import WebSocket
from fastapi.responses import HTMLResponse

@app.get("/page", response_class=HTMLResponse)
def page():
    return "<!doctype html><html><head></head><body><h1>Shop</h1></body></html>"

@app.get("/crash")
def crash():
    print("about to crash")
    return 1 / 0

@app.websocket("/echo")
async def echo(socket: WebSocket):
    await socket.accept()
    await socket.send_text(await socket.receive_text())
    await socket.close()
"""


def cases(bench: Bench) -> list[Case]:
    return [*shop_cases(bench), *app_cases(bench)]


def shop_cases(bench: Bench) -> Iterator[Case]:
    shops = {"untouched": bench.fresh_shop(), "reset": committed(bench), "served": served(bench)}
    servers = {kind: bench.serve(shop, env=ENV) for kind, shop in shops.items()}
    for flag, says in (("--version", "nifra"), ("--help", "Commands")):
        yield by_command_line(bench, flag, [flag], shops["untouched"], "example", says)
    for name in command_names():
        call = CALLS[name]
        shop = shops[call.shop]

        def reset(shop: Path = shop, change: Callable[[Path], None] = call.change) -> None:
            git(shop, "checkout", ".")
            git(shop, "clean", "-fd")
            change(shop)

        # Running the app is the slow part of these, and no cache spares it.
        role: dict[str, Any] = {"needs_warm_up": not load_command(name).runs_project}
        role |= {"prepare": reset} if call.shop == "reset" else {}
        words = as_words(name, call.arguments)
        if name == "dev":
            yield until_serving(bench, words, shop, reset)
            continue
        yield by_command_line(bench, name, words, shop, "example", call.says, **role)
        if name in TOOLS:
            yield by_tool(name, call.arguments, servers[call.shop], "example", call.says, **role)


def app_cases(bench: Bench) -> Iterator[Case]:
    cold, app = TypedApp(bench).folder, TypedApp(bench).folder
    for folder in (cold, app):
        with (folder / "nifra.toml").open("a") as config:
            config.write('[rules]\nNF-C001 = "off"\n')
    for step in (["init"], ["capabilities", "snapshot"]):
        done = run([bench.nifra, *step], app)
        require(done.returncode == 0, "succeed", done)
    for name in ("nifra.toml", "capabilities.lock.json"):
        (cold / name).write_bytes((app / name).read_bytes())
    route = json.loads(uncached([bench.nifra, "routes", "--json"], app).stdout)["routes"][0]
    instead: dict[str, dict[str, Any]] = {
        "capabilities explain": {"route": [f"{route['method']} {route['path']}"]},
        "fix": {"diff": True},
        "levels": {"min": 2},
        "types": {"name": route["app"]},
    }
    server = bench.serve(app)
    for name in (name for name, call in CALLS.items() if call.reads):
        arguments = instead.get(name, CALLS[name].arguments)
        words = as_words(name, arguments)
        yield by_command_line(bench, name, words, cold, "app, cold", prepare=partial(forget, cold))
        yield by_command_line(bench, name, words, app, "app", needs_warm_up=True)
        yield by_tool(name, arguments, server, "app", needs_warm_up=True)


def by_command_line(
    bench: Bench, name: str, words: list[str], folder: Path, on: str, says: str = "{", **role: Any
) -> Case:
    def verify(done: CompletedProcess[str]) -> None:
        is_right = done.returncode in (0, 1) and says in done.stdout and not done.stderr
        require(is_right, f"print {says}", done)

    command = [bench.nifra, *words]
    return Case(f"{name}, {on}", command, folder, verify, env=ENV, cell=(name, on), **role)


def by_tool(
    name: str, arguments: dict[str, Any], server: Server, on: str, says: str = "{", **role: Any
) -> Case:
    def verify(answer: object) -> None:
        expect(says in json.dumps(answer, separators=(",", ":")), f"have {says}", answer)

    call, cell = partial(server.call, TOOLS[name], **arguments), (name, f"{on}, MCP")
    return Case(", ".join(cell), call, verify=verify, server_pid=server.pid, cell=cell, **role)


def until_serving(bench: Bench, words: list[str], shop: Path, reset: Callable[[], None]) -> Case:
    running = bench.enter_context(ExitStack())
    return Case(
        "dev, example",
        lambda: start_dev(running, [bench.nifra, *words], shop),
        verify=lambda _: running.close(),
        prepare=reset,
        cell=("dev", "example"),
    )


def start_dev(running: ExitStack, command: list[str | Path], shop: Path) -> HTTPConnection:
    """Returns once the app has answered."""
    process = running.enter_context(
        subprocess.Popen(
            command,
            cwd=shop,
            env=os.environ | ENV,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
    )
    running.callback(process.terminate)
    for line in process.stderr or ():
        if found := re.search(r"Serving at http://([\w.]+:\d+)", line):
            connection = HTTPConnection(found[1], timeout=60)
            running.callback(connection.close)
            expect(status_of(connection, "/api/health") == 200, "be healthy", found[1])
            return connection
    raise BenchmarkError("`nifra dev` ended before it served.")


def status_of(connection: HTTPConnection, path: str) -> int:
    connection.request("GET", path)
    with connection.getresponse() as response:
        response.read()
        return response.status


def served(bench: Bench) -> Path:
    """With a database, a page, a socket, and an error in the feed."""
    shop = bench.fresh_shop()
    for name, more in (("pyproject.toml", DATABASE), ("shop/main.py", MORE_ROUTES)):
        with (shop / name).open("a") as file:
            file.write(more)
    connection = start_dev(bench, [bench.nifra, "dev", "--port", "0"], shop)
    expect(status_of(connection, "/crash") == 500, "be a crash", "another status")
    return shop


def committed(bench: Bench) -> Path:
    shop = bench.fresh_shop()
    git(shop, "init")
    git(shop, "add", ".")
    git(shop, "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-m", "Shop")
    return shop


def git(folder: Path, *arguments: str) -> None:
    done = run(["git", *arguments], folder, {"GIT_CONFIG_GLOBAL": os.devnull})
    require(done.returncode == 0, "succeed", done)
