"""A page in headless Chromium, driven over its DevTools pipe: JSON messages, each ended by NUL."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.errors import NifraError
from ...core.lifetime import Cancellation
from ...core.processes import Child
from ...core.scratch import scratch_folder
from ...core.system import is_superuser, require_posix
from ...core.system.pipes import is_readable
from ..child.dev.watcher import REQUEST_ID

SETTING = "NIFRA_CHROMIUM"
_NAMES = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-extensions"),
    *("--disable-dev-shm-usage", "--password-store=basic", "--use-mock-keychain"),
    "--remote-debugging-pipe",
)
_ON_3_AND_4 = 'exec "$@" 3<&0 4>&1 </dev/null >&2'  # where Chromium expects its pipes
_RESTLESS_SECONDS = 5  # after the load, for a page whose network never rests
# In a task of its own, after what the framework has scheduled.
_FLUSH = """new Promise((done) => requestIdleCallback(done, { timeout: 1000 }))
  .then(() => window.__nifraFlush().then(() => true))"""


@dataclass
class Visit:
    status: int | None = None
    url: str = ""  # after redirects
    request: str | None = None
    requests: set[str] = field(default_factory=set[str])  # its own and all that it made
    is_watched: bool = False  # the script ran, and has reported everything
    trouble: str | None = None


def find_chromium() -> str:
    require_posix("Driving Chromium")
    named = os.environ.get(SETTING)
    if found := next(filter(None, map(shutil.which, [named] if named else _NAMES)), None):
        return found
    raise NifraError(
        f"{SETTING} names no program: {named}." if named else "Chromium is not on the PATH.",
        f"Install Chromium or Chrome, or set {SETTING} to its path.",
    )


def visit_page(chromium: str, url: str, seconds: float, cancellation: Cancellation) -> Visit:
    as_root = ["--no-sandbox"] if is_superuser() else []  # it does not start otherwise
    with scratch_folder("chromium") as profile:
        flags = [*_FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"]
        command = ["/bin/sh", "-c", _ON_3_AND_4, "sh", chromium, *flags]
        # Its crash database and its socket would otherwise be left in the user's own folders.
        env = os.environ | {"XDG_CONFIG_HOME": str(profile), "TMPDIR": str(profile)}
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with Child(command, cwd=profile, env=env, **pipes) as child:
            tab = _Tab(child, time.monotonic() + seconds)
            with cancellation.stopping(child.kill):
                try:
                    tab.load(url)
                except TimeoutError:
                    tab.visit.trouble = "The page did not load in time. Raise `timeout`."
                except (EOFError, BrokenPipeError):
                    child.kill()
                    said = child.wait().stderr.decode(errors="replace").strip()[-300:]
                    raise NifraError(
                        f"{chromium} ended early. {said}", f"Name another browser with {SETTING}."
                    ) from None
    return tab.visit


class _Tab:
    def __init__(self, child: Child, deadline: float) -> None:
        assert child.process.stdin and child.process.stdout
        self.visit = Visit()
        self._outgoing, self._incoming = child.process.stdin, child.process.stdout.fileno()
        self._deadline = deadline
        self._unread = b""
        self._sent = 0
        self._replies: dict[int, Any] = {}
        self._session: dict[str, str] = {}
        self._frame = ""
        self._stages: set[str] = set()  # that the present document has reached

    def load(self, url: str) -> None:
        self._frame = self._call("Target.createTarget", url="about:blank")["targetId"]
        attached = self._call("Target.attachToTarget", targetId=self._frame, flatten=True)
        self._session = {"sessionId": attached["sessionId"]}
        for method in ("Page.enable", "Network.enable"):
            self._call(method)
        self._call("Page.setLifecycleEventsEnabled", enabled=True)
        failure = self._call("Page.navigate", url=url).get("errorText")
        if failure and failure != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
            self.visit.trouble = f"The browser showed no page: {failure}."
            return
        while True:
            self._until(lambda: bool(self.visit.status) and "load" in self._stages, self._deadline)
            with suppress(TimeoutError):
                restless = min(self._deadline, time.monotonic() + _RESTLESS_SECONDS)
                self._until(lambda: "networkIdle" in self._stages, restless)
            document = self._stages
            flushed = self._call("Runtime.evaluate", expression=_FLUSH, awaitPromise=True)
            if document is self._stages and "load" in document:  # else it has navigated meanwhile
                self.visit.is_watched = flushed.get("result", {}).get("value") is True
                return

    def _call(self, method: str, **parameters: Any) -> Any:
        number = self._send(method, **parameters)
        self._until(lambda: number in self._replies, self._deadline)
        return self._replies.pop(number)

    def _send(self, method: str, **parameters: Any) -> int:
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": parameters, **self._session}
        self._outgoing.write(json.dumps(message).encode() + b"\0")
        self._outgoing.flush()
        return self._sent

    def _until(self, holds: Callable[[], bool], deadline: float) -> None:
        while not holds():
            left = deadline - time.monotonic()
            if left <= 0 or not is_readable(self._incoming, left):
                raise TimeoutError
            if not (data := os.read(self._incoming, 1 << 20)):
                raise EOFError
            *messages, self._unread = (self._unread + data).split(b"\0")
            for message in messages:
                self._take(json.loads(message.decode(errors="replace")))

    def _take(self, message: Any) -> None:
        method, about = message.get("method"), message.get("params", {})
        is_ours = about.get("frameId") == self._frame
        if "id" in message:
            self._replies[message["id"]] = message.get("result", {})
        elif method == "Page.lifecycleEvent" and is_ours:
            if about["name"] == "init":
                self._stages = set()
            self._stages.add(about["name"])
        elif method == "Page.javascriptDialogOpening":
            self._send("Page.handleJavaScriptDialog", accept=False)
        elif method == "Network.responseReceived":
            response = about["response"]
            request = {name.lower(): v for name, v in response["headers"].items()}.get(REQUEST_ID)
            self.visit.requests.update(filter(None, [request]))
            if is_ours and about["type"] == "Document":
                self._stages = set()
                self.visit.status, self.visit.url = response["status"], response["url"]
                self.visit.request = request
