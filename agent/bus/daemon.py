"""The process of core. It reads its `Options` on stdin, and says on stdout when it serves."""

import asyncio
import os
import secrets
import shutil
import sys
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from pathlib import Path

import msgspec
from filelock import Timeout
from nats.errors import Error as NatsError

from ...core.errors import NifraError
from ...core.system.limits import allow_open_files
from ...core.system.signals import stop_signals
from . import wire
from .builder import Builder
from .builds import digest_of
from .caller import Caller
from .catalog import catalog_of, find_tool
from .connection import OWNER_INBOX, connect, listen
from .core import MOST_PROCESSES, Core
from .dispatch import Dispatcher
from .functions import served
from .gate import Gate
from .launch import Options
from .place import Place, Running, write_privately
from .server import OwnServer, address_at
from .service import Service
from .store import BusStore
from .supervision import Site
from .wire import BUILDER, CORE, Address, BusError, Call, Reply

_WATCH_SECONDS = 0.25
_FILES_FOR_A_PROCESS = 10
_PREDECESSOR_SECONDS = 20  # it may still be draining


class _Front(Service):
    """Core's own tools, and behind them those of the catalog."""

    core: Core
    dispatcher: Dispatcher

    async def reply_to(self, call: Call, data: bytes) -> Reply:
        catalog = catalog_of(self.core.spawned)
        is_for_core = call.svc == CORE or (not call.svc and call.tool not in catalog)
        if is_for_core and call.tool in self.tools:
            return await super().reply_to(call, data)
        svc, spec = find_tool(call.tool, catalog)
        if spec.needs_approval:  # one that is approved goes straight to its component
            raise BusError("not-approved", f"`{call.tool}` needs a person's approval.")
        return await self.dispatcher.dispatch(svc, call, spec.timeout, data)


class _Daemon(AsyncExitStack):
    def __init__(self, place: Place, options: Options) -> None:
        super().__init__()
        self._options = options
        self._place = place
        self._stop = asyncio.Event()
        self._server: OwnServer | None = None
        self._is_serving = False

    async def serve(self) -> None:
        place = self._place
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        place.address.unlink(missing_ok=True)
        shutil.rmtree(place.unpacked, ignore_errors=True)
        running, for_components = await self._addresses()
        await self._open_services(running, for_components)
        write_privately(place.address, wire.encode(running))
        if not _report("ready"):  # whoever started it was killed, so nobody knows of it
            self._stop.set()
        watches = [self._stop.wait(), self._watch_address(running)]
        watches += [self._server.keep()] if self._server else []
        tasks = [asyncio.ensure_future(watch) for watch in watches]
        done, pending = await asyncio.wait(tasks, return_when="FIRST_COMPLETED")
        self._stop.set()
        if place.published() == running:
            place.address.unlink()
        for task in pending:
            task.cancel()
        done.pop().result()

    async def _addresses(self) -> tuple[Running, Address]:
        options, core = self._options, secrets.token_hex(8)
        if options.nats_url:
            owner = for_components = address_at(options.nats_url)
        else:
            server = self._server = OwnServer(self._place)
            self.push_async_callback(server.stop)
            await server.start()
            owner, for_components = server.owner, server.component
        for address in (owner, for_components):
            address.core = core
            address.prefix = f"{options.prefix or f'nifra-{core}'}." if options.nats_url else ""
        fields = msgspec.structs.asdict(owner)
        return Running(**fields, is_daemon=options.is_daemon), for_components

    async def _open_services(self, owner: Address, for_components: Address) -> None:
        place = self._place
        store = self.enter_context(closing(BusStore(place.root)))
        nats = self._nats = await connect(
            owner,
            inbox=OWNER_INBOX if self._server else "_INBOX",
            on_lost=self._on_lost,
            on_back=self._on_back,
            on_closed=self._on_closed,
        )
        self.push_async_callback(self._disconnect)
        self._caller = Caller(nats, owner)
        await self._caller.listen()
        dispatcher = Dispatcher(self._caller, place, owner.secrets + for_components.secrets)
        announce, redactor = partial(self._announce, owner.prefix), dispatcher.redactor
        self._site = Site(place, store, for_components, self._options.pass_env, announce, redactor)
        core = self._core = Core(self._site, self._stop)
        builder = Builder(store, self.enter_context(Gate()), redactor)

        async def redeem(_: Call, data: bytes) -> None:
            await core.redeem(digest_of(data))

        front = _Front(nats, map(served, core.tools), redeem, place.results)
        front.core, front.dispatcher = core, dispatcher
        building = Service(nats, map(served, builder.tools), redeem, place.results)
        for name, service in ((CORE, front), (BUILDER, building)):
            await listen(nats, owner.subject(name), service.on_call, name)
            await listen(nats, owner.subject(f"{name}.{owner.core}"), service.on_call)
        await nats.flush()
        self._is_serving = True
        self._site.connected.set()
        self.push_async_callback(core.close)
        core.restore()

    async def _announce(self, prefix: str, event: str, name: str, **args: object) -> None:
        if event == "gave-up":
            print(f"{name}: {args['reason']}", file=sys.stderr)
        with suppress(NatsError, OSError):
            data = wire.encode(wire.new_event(name, **args))
            await self._nats.publish(f"{prefix}ev.{event}", data)

    async def _on_lost(self) -> None:
        if self._is_serving:
            self._site.connected.clear()
            self._caller.lose_all()
            if self._server:
                self._core.expect_registrations()

    async def _on_back(self) -> None:
        self._site.connected.set()

    async def _on_closed(self) -> None:
        if not self._stop.is_set():
            print(f"NATS closed the connection: {self._nats.last_error}", file=sys.stderr)
            self._stop.set()

    async def _disconnect(self) -> None:
        self._stop.set()
        with suppress(NatsError, OSError):
            if self._nats.is_connected:
                await self._nats.flush(2)
            await self._nats.close()

    async def _watch_address(self, running: Running) -> None:
        """`nifra bus down` deletes it. So does `git clean`, after which nobody could find core."""
        while self._place.published() == running:
            await asyncio.sleep(_WATCH_SECONDS)


def _report(outcome: object) -> bool:
    """Whether anybody waited for it, as they do only for the first."""
    try:
        return bool(os.write(1, wire.encode(outcome) + b"\n"))
    except OSError:
        return False
    finally:
        os.dup2(2, 1)


async def _run(place: Place, options: Options) -> None:
    async with _Daemon(place, options) as daemon:
        await daemon.serve()


def main() -> None:
    allow_open_files(_FILES_FOR_A_PROCESS * MOST_PROCESSES)
    options = msgspec.json.decode(sys.stdin.buffer.readline(), type=Options)
    try:
        place = Place(Path.cwd())
        lock = place.core_lock()
        lock.acquire(timeout=_PREDECESSOR_SECONDS)
        asyncio.run(_run(place, options))
        os._exit(0)  # the lock goes with the process, so that `down` returns only after its end
    except Timeout:
        _report(["This project's bus is running.", "Use it, or stop it."])
    except NifraError as error:
        remedy = error.remedy or "Check the URL and its credentials, and that the server runs."
        _report([error.cause, remedy])
    sys.exit(1)


if __name__ == "__main__":
    main()
