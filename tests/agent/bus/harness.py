"""A project's real bus, driven from its command line and over plain NATS."""

import asyncio
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from textwrap import dedent

import nats
import psutil

from nifra.agent.bus.catalog import catalog_of
from nifra.agent.bus.client import Client
from nifra.agent.bus.place import Place

from ...support.project import Project
from ...support.waiting import are_gone, until

HEAD = "from nifra.agent.sdk import ToolError, tool\n"
SECRET = "correct-horse-battery"
HOLD = '''
import os, time
from pathlib import Path

@tool
def hold(mark: str) -> int:
    """Says in a file that it has begun, and ends when that file is gone."""
    Path(mark).write_text(str(os.getpid()))
    while Path(mark).exists():
        time.sleep(0.01)
    return os.getpid()
'''
KIT = (
    HOLD
    + '''
import asyncio, sys
from typing import Annotated, Literal, TypedDict

class Point(TypedDict):
    x: int

@tool
def add(a: int, b: Annotated[int, "The second"] = 1) -> int:
    """Add two numbers."""
    return a + b

@tool
def shapes(points: list[Point] = [{"x": 1}], mode: Literal["a", "b"] = "a") -> list[Point]:
    return points

@tool
def pid() -> int:
    return os.getpid()

@tool(timeout=0.05)
async def stall() -> None:
    await asyncio.Event().wait()

@tool
def fail(how: str) -> object:
    if how == "exit":
        sys.exit(3)
    if how == "own":
        raise ToolError("No such city.", "no-city")
    return object() if how == "odd" else {}[how]

@tool
def repeat(text: str, times: int) -> str:
    print(text * times)
    return text * times

@tool
def environment() -> list[str]:
    return [*os.environ]

@tool(needs_approval=True)
def launch(mark: str) -> None:
    Path(mark).touch()

@tool(hidden=True)
def backstage() -> str:
    return "only for people"
'''
)


def source(body):
    return HEAD + dedent(body)


def one_tool(name, result="1"):
    return source(f"@tool\ndef {name}() -> object:\n    return {result}\n")


def envelope(tool, args=None, svc="", **more):
    return {"v": 1, "id": "x1", "op": "call", "svc": svc, "tool": tool, "args": args or {}, **more}


class Bus(Project):
    def run(self, *arguments, **variables):
        """In a thread, since the test's own may have an event loop."""
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(super().run, *arguments, **variables).result()

    def bus(self, *words):
        return self.json("bus", *words)

    def add(self, name, text, *more, suffix=".py"):
        self.write({f"{name}{suffix}": text.encode()})
        return self.bus("add", str(self.root / f"{name}{suffix}"), "--yes", *more)

    def call(self, tool, *more, **args):
        return self.bus("call", tool, json.dumps(args), *more)

    def component(self, name):
        return next(one for one in self.bus("status")["components"] if one["name"] == name)

    @property
    def address(self):
        return json.loads((self.root / ".nifra/agent/bus/address.json").read_text())

    def processes(self):
        core = psutil.Process(self.bus("status")["pid"])
        return [core, *core.children(recursive=True)]

    @contextmanager
    def up(self, *options):
        assert (started := self.bus("up", *options))["ok"], started
        try:
            yield self
        finally:
            left = self.processes() if self.bus("status")["running"] else []
            assert self.bus("down")["ok"]
            until(lambda: are_gone(left))

    @asynccontextmanager
    async def client(self):
        """Gives a function that calls a tool as the agent's host does."""
        place = Place(self.root)
        client = await Client.join(place, place.running())

        async def call(tool, **args):
            return (await client.call(catalog_of(client.store.components())[tool], args)).result

        try:
            yield call
        finally:
            await client.close()

    @asynccontextmanager
    async def wire(self, address=None):
        """Gives a function that sends a message with nothing but nats-py."""
        address = address or self.address
        who = {key: address[key] for key in ("user", "password", "token")}
        connection = await nats.connect(address["urls"], **who)

        async def send(svc, message):
            data = message if isinstance(message, bytes) else json.dumps(message).encode()
            reply = await connection.request(f"{address['prefix']}svc.{svc}.call", data, 60)
            return json.loads(reply.data)

        send.connection = connection
        try:
            yield send
        finally:
            await connection.close()

    async def holder(self, mark):
        """The process in which `hold` has begun."""
        path = self.root / mark
        async with asyncio.timeout(60):
            while not (path.exists() and path.read_text()):
                await asyncio.sleep(0.01)
        return int(path.read_text())


def new_project(folder):
    folder.mkdir(exist_ok=True)
    (folder / ".env").write_text(f"SHOP_PASSWORD={SECRET}\n")
    return Bus(folder)


def repository(folder, files, links=()):
    """Its URL and its commit."""
    Project(folder).write(files)
    for name, target in links:
        (folder / name).symlink_to(target)
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    for words in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", "One"], ["rev-parse", "HEAD"]):
        commit = subprocess.check_output([*git, *words], text=True, env=environment).strip()
    return f"file://{folder}", commit
