"""How a tool finds the server, and how the two prove themselves to each other.

The token never travels. Each side signs a fresh number with it, so a process that has taken over
the port learns nothing and cannot answer.
"""

import hmac
import http.client
import secrets
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from ...core.cache import STATE_FOLDER
from ...core.diagnostics import Record
from ...core.stamps import stamp_of
from ...core.system.files import is_private
from ..records import Problem
from .diagnosis import advised
from .feed import Feed
from .journal import MOST_BYTES, is_locked, read_log

ADDRESS_FILE = "dev-server.json"
LOOPBACK = "127.0.0.1"
NONCE, PROOF = "x-nifra-nonce", "x-nifra-proof"
SETTLE_SECONDS = 20
_GREETING_SECONDS = 5

Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]


class Address(Record):
    pid: int
    url: str
    port: Port
    feed_port: Port
    token: str


class Reading(NamedTuple):
    feed: Feed
    address: Address | None  # of the server that answered as itself
    has_run: bool = True


def proof_of(address: Address, root: Path, role: str, nonce: str) -> str:
    """With the folder in it, since a copy of a project has a copy of the file."""
    signed = f"{role}\n{nonce}\n{address.feed_port}\n{root}".encode(errors="replace")
    return hmac.new(address.token.encode(), signed, "sha256").hexdigest()


def is_proof(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def stored_address(root: Path) -> Address | None:
    """None unless it is ours alone: whoever could read or write it could pose as the server."""
    path = root / STATE_FOLDER / ADDRESS_FILE
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        if is_private(path.lstat()):
            return msgspec.json.decode(path.read_bytes(), type=Address)
    return None


def ask(address: Address, root: Path) -> Feed | None:
    nonce = secrets.token_hex(16)
    headers = {NONCE: nonce, PROOF: proof_of(address, root, "tool", nonce)}
    connection = http.client.HTTPConnection(LOOPBACK, address.feed_port, _GREETING_SECONDS)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", "/feed", headers=headers)
        sock, response = connection.sock, connection.getresponse()
        if is_proof(response.getheader(PROOF, ""), proof_of(address, root, "server", nonce)):
            sock.settimeout(3 * SETTLE_SECONDS)  # it first loads what has changed
            return Feed(response.read(MOST_BYTES))
    return None


def live_reading(root: Path) -> Reading | None:
    path, deadline = root / STATE_FOLDER / ADDRESS_FILE, time.monotonic() + _GREETING_SECONDS
    while is_locked(root) and stamp_of(path)[1] <= 0 and time.monotonic() < deadline:
        time.sleep(0.02)  # it is starting, or stopping
    address = stored_address(root) if is_locked(root) else None
    feed = address and ask(address, root)
    return Reading(feed, address) if feed else None


def read_feed(root: Path) -> Reading:
    if reading := live_reading(root):
        return reading
    log = read_log(root)
    if log is None:
        return Reading(Feed(), None, has_run=False)
    from .revision import Revision

    feed = Feed(log)
    if not is_locked(root):
        note_sudden_end(feed)
    if Revision(root).whole != feed.state.revision:
        feed.outdate()
    return Reading(feed, None)


def note_sudden_end(feed: Feed) -> None:
    """For a log whose server is gone."""
    if feed.state.app != "stopped":
        feed.state.app = "stopped"
        problem = Problem("Exited", "`nifra dev` was killed, and the app with it.")
        feed.add_error("process", "server", advised(problem, None))
