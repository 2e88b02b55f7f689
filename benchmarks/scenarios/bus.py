"""The bus: a call beside a bare NATS request, source to live tool, and 50 components at once.

A case of calls is 1,000 of them in a row, so its seconds are the milliseconds of one.
"""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from typing import Any

import nats
import psutil
from harness.bench import Bench
from harness.cases import Case, Target, expect

from nifra.agent.bus.catalog import catalog_of
from nifra.agent.bus.client import Client
from nifra.agent.bus.launch import Launched, Options, launch
from nifra.agent.bus.place import Place
from nifra.agent.bus.wire import encode, new_call
from nifra.analyzers.typecheck.programs import find_node, find_pyright
from nifra.core.processes import Child

MOST_RATIO = 1.5
MOST_ADDED_SECONDS = 1
COMPONENTS = 50
TOOLS = """\
from nifra.agent.sdk import tool

@tool
def add{number}(a: int, b: int) -> int:
    return a + b

@tool
async def add_async{number}(a: int, b: int) -> int:
    return a + b
"""
ECHO = """\
import asyncio, json, sys, nats

async def main():
    address = json.load(open(sys.argv[1]))
    client = await nats.connect(address["urls"], user=address["user"], password=address["password"])
    async def echo(message):
        await message.respond(message.data)
    await client.subscribe("echo", cb=echo)
    await client.request("echo", b"", 30)
    print(flush=True)
    await asyncio.Future()

asyncio.run(main())
"""


class Project:
    def __init__(self, bench: Bench, loop: asyncio.Runner) -> None:
        self.place = Place(bench.empty_folder())
        self._loop = loop
        self._launched: Launched | None = None
        bench.callback(self.down)

    def up(self) -> None:
        self._launched = launch(self.place, Options(nats_url="", prefix=""))
        self.client = self._loop.run(Client.join(self.place, self._launched.running))
        self._loop.run(self.client.ask("core", "ready", {}))

    def down(self) -> None:
        if launched := self._launched:
            self._launched = None
            self._loop.run(self.client.close())
            launched.close()

    async def make_live(self, number: int) -> tuple[float, float]:
        """The seconds that the check took, and those from there to the first answer."""
        start = time.perf_counter()
        source = TOOLS.format(number=number)
        built = await self.client.build("build", name=f"c{number}", source=source)
        checked = time.perf_counter()
        await self.client.spawn(built.digest or "")
        expect(await self.caller(f"add{number}")() == 3, "add", number)
        return checked - start, time.perf_counter() - checked

    def caller(self, name: str) -> Callable[[], Awaitable[Any]]:
        tool = catalog_of(self.client.store.components())[name]

        async def call() -> Any:
            return (await self.client.call(tool, {"a": 1, "b": 2})).result

        return call


def cases(bench: Bench) -> list[Case]:
    loop = bench.enter_context(asyncio.Runner())
    _note_building(bench, loop)
    return [*_calls(bench, loop), *_many(bench, loop)]


def _calls(bench: Bench, loop: asyncio.Runner) -> list[Case]:
    project = Project(bench, loop)
    project.up()
    loop.run(project.make_live(0))
    command = [sys.executable, "-c", ECHO, project.place.address]
    echo = bench.enter_context(Child(command, cwd=project.place.root, stdout=subprocess.PIPE))
    expect(echo.process.stdout and echo.process.stdout.readline(), "start", command)
    address = project.client.running
    bare = loop.run(nats.connect(address.urls, user=address.user, password=address.password))
    bench.callback(lambda: loop.run(bare.close()))
    message = encode(new_call("", "add0", {"a": 1, "b": 2}))
    calls = {
        "bare NATS": lambda: bare.request("echo", message, 30),
        "call, async tool": project.caller("add_async0"),
        "call, plain tool": project.caller("add0"),
        "call through core": lambda: bare.request("svc.core.call", message, 30),
    }

    async def timed(call: Callable[[], Awaitable[Any]], times: int) -> list[float]:
        taken: list[float] = []
        for _ in range(times):
            start = time.perf_counter()
            answer = await call()
            taken.append((time.perf_counter() - start) * 1000)
            expect(answer == 3 or b'"op":"error"' not in answer.data, "be a result", answer)
        return taken

    taken: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(20):
        for name, call in calls.items():
            taken[name] += loop.run(timed(call, 200))
    medians = {name: statistics.median(times) for name, times in taken.items()}
    bench.notes.append(
        "The median call: "
        + "; ".join(
            f"{n} {ms:.3f} ms ({ms / medians['bare NATS']:.2f}x)" for n, ms in medians.items()
        )
    )
    return [
        Case(
            name,
            lambda call=call: loop.run(timed(call, 1000)),
            verify=lambda times: expect(len(times) == 1000, "be whole", times),
            is_peer=name == "bare NATS",
            target=Target("bare NATS", MOST_RATIO) if name.endswith("tool") else None,
        )
        for name, call in calls.items()
    ]


def _note_building(bench: Bench, loop: asyncio.Runner) -> None:
    """No case, since its target is a difference and not a ratio."""
    folder, numbers = bench.empty_folder(), count()
    plain = TOOLS.format(number=0).replace("@tool\n", "").partition("\n")[2]
    (folder / "component.py").write_text(plain)
    pyright = [find_node(), find_pyright(), "--pythonpath", sys.executable]
    alone, first, later = [], [], []
    for _ in range(3):
        alone.append(_seconds_of(pyright, folder))
        project = Project(bench, loop)
        project.up()
        first.append(sum(loop.run(project.make_live(next(numbers)))))
        later += [loop.run(project.make_live(next(numbers))) for _ in range(3)]
        project.down()
    typecheck, cold = statistics.median(alone), statistics.median(first)
    check, rest = map(statistics.median, zip(*later, strict=True))
    bench.notes.append(
        f"Source to live tool, the first on a bus: {cold:.2f} s, beside {typecheck:.2f} s for "
        f"pyright alone ({_verdict(cold - typecheck)}). Later ones: {check:.2f} s for the warm "
        f"check and {rest:.2f} s more ({_verdict(rest)})"
    )


def _many(bench: Bench, loop: asyncio.Runner) -> list[Case]:
    project = Project(bench, loop)
    project.up()
    for number in range(COMPONENTS):
        loop.run(project.make_live(number))
    project.down()
    start = time.perf_counter()
    project.up()
    seconds = time.perf_counter() - start
    callers = [project.caller(f"add{number}") for number in range(COMPONENTS)]

    async def all_at_once() -> list[Any]:
        return await asyncio.gather(*(call() for call in callers for _ in range(20)))

    def verify(answers: list[Any]) -> None:
        expect(answers == [3] * 1000, "add", answers)

    verify(loop.run(all_at_once()))
    core = psutil.Process(loop.run(project.client.status()).pid)
    memory = sum(p.memory_full_info().pss for p in (core, *core.children(recursive=True))) / 1e6
    bench.notes.append(
        f"{COMPONENTS} stored components serve {seconds:.1f} s after the bus is started. With core "
        f"and nats-server they take {memory:.0f} MB (PSS), {memory / COMPONENTS:.1f} MB each"
    )
    name = f"calls at once, over {COMPONENTS} components"
    return [Case(name, lambda: loop.run(all_at_once()), verify=verify)]


def _seconds_of(command: list[str | Path], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def _verdict(added: float) -> str:
    word = "met" if added <= MOST_ADDED_SECONDS else "**missed**"
    return f"{word}: at most {MOST_ADDED_SECONDS} s more"
