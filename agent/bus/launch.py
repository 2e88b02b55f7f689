"""Starting a project's core, unless it is running, and waiting for it to end."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from ...core.errors import NifraError
from ...core.processes import Child
from ...core.system.pipes import is_readable
from .place import Place, Running, write_privately
from .wire import Record, encode

URL_VARIABLE = "NIFRA_NATS_URL"
PREFIX_VARIABLE = "NIFRA_NATS_PREFIX"
_START_SECONDS = 90
_STOP_SECONDS = 30


class Options(Record):
    is_daemon: bool = False
    pass_env: tuple[str, ...] = ()
    nats_url: str = msgspec.field(default_factory=lambda: os.environ.get(URL_VARIABLE, ""))
    prefix: str = msgspec.field(default_factory=lambda: os.environ.get(PREFIX_VARIABLE, ""))


class Launched(NamedTuple):
    running: Running
    is_new: bool
    child: Child | None = None
    """A core that ends with this process."""

    def close(self) -> None:
        if self.child:
            with self.child, suppress(subprocess.TimeoutExpired):
                self.child.process.terminate()
                self.child.process.wait(_STOP_SECONDS)


def launch(place: Place, options: Options) -> Launched:
    if options.prefix and not (options.nats_url and re.fullmatch(r"[\w-]{1,64}", options.prefix)):
        raise NifraError(
            "A prefix is one word, and is for a server that others use too.",
            "Use letters, digits, _ and -, and give --nats-url.",
        )
    with place.door():
        if place.is_held() and (running := place.published()):
            return Launched(running, False)
        process, child = _start(place, options)
        try:
            _await_ready(process, place, options)
            if not (running := place.published()):
                raise NifraError("The bus stopped as soon as it started.", f"See {place.log}.")
        except BaseException:
            child.close() if child else process.kill()
            process.wait()
            raise
        return Launched(running, True, child)


def stop(place: Place) -> None:
    """Core ends when its address is gone, so this works also while NATS is away."""
    deadline = time.monotonic() + _STOP_SECONDS
    with place.door():
        place.address.unlink(missing_ok=True)
        while place.is_held():
            if time.monotonic() > deadline:
                raise NifraError("The bus does not stop.", f"See {place.log}, and kill its core.")
            time.sleep(0.02)


def _start(place: Place, options: Options) -> tuple[subprocess.Popen[bytes], Child | None]:
    command = [sys.executable, "-P", "-u", "-m", f"{__package__}.daemon"]
    write_privately(place.log, b"")
    with place.log.open("ab") as log:
        streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        streams |= {"stderr": log, "cwd": place.root}
        if options.is_daemon:  # the one process that is meant to outlive nifra
            return subprocess.Popen[bytes](command, start_new_session=True, **streams), None
        child = Child(command, **streams)
        return child.process, child


def _await_ready(process: subprocess.Popen[bytes], place: Place, options: Options) -> None:
    assert process.stdin and process.stdout
    with suppress(OSError), process.stdin:
        process.stdin.write(encode(options) + b"\n")  # in argv, others would see the credentials
    with process.stdout as pipe:
        line = pipe.readline() if is_readable(pipe.fileno(), _START_SECONDS) else b""
    if not line:
        raise NifraError("The bus did not start.", f"See {place.log}.")
    if (outcome := msgspec.json.decode(line, type=str | tuple[str, str])) != "ready":
        raise NifraError(*outcome)
