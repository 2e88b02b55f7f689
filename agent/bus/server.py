"""The NATS server: one of the project's own, on a loopback port, or one that is joined."""

import asyncio
import re
import secrets
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ...core.environment import on_path
from ...core.errors import NifraError
from ...core.redaction import Redactor
from .connection import OWNER_INBOX
from .place import Place, write_privately
from .process import Backoff, Log, Process
from .wire import BUILDER, CORE, EVENTS, MAX_MESSAGE, Address, encode

DEBIAN_SERVER = Path("/usr/sbin/nats-server")
_LISTENING = re.compile(rb"Listening for client connections on 127\.0\.0\.1:(\d+)\s")
_START_SECONDS = 30


def find_server() -> Path:
    if found := next(on_path("nats-server"), DEBIAN_SERVER if DEBIAN_SERVER.is_file() else None):
        return found
    raise NifraError(
        "The bus needs nats-server, and there is none on PATH.",
        "Install it: `apt install nats-server`, `conda install -c conda-forge nats-server` or"
        " `brew install nats-server`. Or join a running one with --nats-url.",
    )


def address_at(urls: str) -> Address:
    """Of a server or cluster that is somebody else's."""
    address = Address(urls=[])
    for url in map(str.strip, urls.split(",")):
        try:
            parts = urlsplit(url if "://" in url else f"nats://{url}")
            if parts.scheme not in ("nats", "tls") or not parts.hostname or parts.path.strip("/"):
                raise ValueError
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            address.urls.append(f"{parts.scheme}://{host}:{parts.port or 4222}")
        except ValueError:
            raise NifraError(
                "The NATS URL cannot be read.",
                "Write nats://[USER:PASSWORD@]HOST:PORT or tls://…, with commas between several.",
            ) from None
        if parts.password:
            address.user, address.password = unquote(parts.username or ""), unquote(parts.password)
        elif parts.username:
            address.token = unquote(parts.username)
    return address


class OwnServer:
    """Its port stays the same when it is restarted, so that everybody finds it again."""

    def __init__(self, place: Place) -> None:
        self._program = find_server()
        self._settings = place.folder / "nats.conf"
        self._port = -1  # any that is free
        self.owner, self.component = (
            Address(urls=[], user=user, password=secrets.token_hex(24))
            for user in ("owner", "component")
        )
        self.process: Process | None = None

    async def start(self) -> None:
        write_privately(self._settings, encode(self._configuration()))
        log = Log()
        try:
            command = [str(self._program), "-c", str(self._settings)]
            process = self.process = Process(command, self._settings.parent, {}, log)
        except OSError as error:
            raise NifraError(f"{self._program} does not run: {error}.", "Reinstall it.") from None
        deadline = time.monotonic() + _START_SECONDS
        while not (found := _LISTENING.search(log.data)):
            if process.status.done() or time.monotonic() > deadline:
                await process.stop(drains=False)
                said = log.shown(Redactor(self.secrets)).strip().rpartition("\n")[2]
                raise NifraError(f"nats-server did not start: {said}", "Start the bus again.")
            await asyncio.sleep(0.005)
        self._settings.unlink(missing_ok=True)
        self._port = int(found[1])
        self.owner.urls = self.component.urls = [f"nats://127.0.0.1:{self._port}"]

    async def keep(self) -> None:
        """Raises NifraError when it gives up."""
        backoff, cause = Backoff(), "nats-server dies again and again."
        while self.process:
            started = time.monotonic()
            await asyncio.wait([self.process.status])
            await self.process.stop(drains=False)
            if not await backoff.wait(time.monotonic() - started):
                raise NifraError(cause, "Start the bus again.")
            try:
                await self.start()
            except NifraError as error:
                cause = error.cause

    async def stop(self) -> None:
        if self.process:
            await self.process.stop(drains=False)

    @property
    def secrets(self) -> list[str]:
        return self.owner.secrets + self.component.secrets

    def _configuration(self) -> object:
        """A component cannot pose as core, or listen to what core is asked and answers."""
        limits = {
            "subscribe": {"deny": [f"svc.{CORE}.>", f"svc.{BUILDER}.>", f"{OWNER_INBOX}.>"]},
            "publish": {"deny": [f"ev.{event}" for event in EVENTS]},
        }
        owner, component = (
            {"user": who.user, "password": who.password} for who in (self.owner, self.component)
        )
        return {
            "host": "127.0.0.1",
            "port": self._port,
            # Past this NATS drops the connection. Below it, the sender gets a structured error.
            "max_payload": 4 * MAX_MESSAGE,
            "authorization": {"timeout": 10, "users": [owner, component | {"permissions": limits}]},
        }
