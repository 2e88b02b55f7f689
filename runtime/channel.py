"""A child in the project's interpreter, and the pipes to it."""

import codecs
import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ..core.errors import NifraError
from ..core.processes import Child
from .launch import Launch

CHANNEL = "channel"
"""The name of the pipe that carries its messages; the others are `stdout` and `stderr`."""
CHUNK_BYTES = 65_536

_CHILD = Path(__file__).with_name("child")
# The current folder leaves the path first, so that no module of the project stands in for ours.
_BOOTSTRAP = """\
import sys
if sys.version_info < (3, 9):
    sys.exit("nifra runs apps on Python 3.9 or newer, and this is " + sys.version.split()[0])
sys.path[:] = filter(None, sys.path)
package = sys.modules["_nifra_child"] = type(sys)("_nifra_child")
package.__path__ = [sys.argv[1]]
from _nifra_child.main import main
main()
"""


class Channel:
    """It only decodes what its owner reads from `pipes`, by blocking or from an event loop."""

    def __init__(self, launch: Launch, *inherited: int) -> None:
        with ExitStack() as ours, ExitStack() as theirs:
            (its_input, outgoing), (incoming, its_output) = os.pipe(), os.pipe()
            self.outgoing = ours.enter_context(open(outgoing, "wb", buffering=0))
            ours.callback(os.close, incoming)
            for pipe in (its_input, its_output):
                theirs.callback(os.close, pipe)
            self.child = ours.enter_context(_start(launch, (its_input, its_output), *inherited))
            self._resources = ours.pop_all()
        process = self.child.process
        assert process.stdout and process.stderr
        streams = {process.stdout.fileno(): "stdout", process.stderr.fileno(): "stderr"}
        self.pipes = {**streams, incoming: CHANNEL}
        self.unread = bytearray()  # the start of a message
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {name: decoder("replace") for name in streams.values()}

    def close(self) -> None:
        self._resources.close()

    def text_in(self, stream: str, data: bytes) -> str:
        return self._decoders[stream].decode(data)

    def messages_in(self, data: bytes) -> Iterator[tuple[dict[str, Any], int]]:
        """Those that the data completes, each with its size."""
        self.unread += data
        if b"\n" not in data:
            return
        *lines, self.unread = self.unread.split(b"\n")
        for line in lines:
            # A signal handler that prints can put its message inside another.
            with suppress(json.JSONDecodeError, UnicodeDecodeError):
                yield json.loads(line), len(line)

    def ending(self, seconds: float) -> str:
        """What the child did, once its messages have ended."""
        try:
            status = self.child.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return "closed its pipe to nifra"
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"


def order_for(op: str, **arguments: Any) -> bytes:
    return json.dumps({"op": op, **arguments}).encode() + b"\n"


def _start(launch: Launch, pipes: tuple[int, int], *inherited: int) -> Child:
    """`pipes` are the child's own ends: its input, then its output."""
    python, target = launch.interpreter.path, launch.target
    places = (launch.root, *target.import_roots)
    try:
        return Child(
            [python, "-c", _BOOTSTRAP, _CHILD, *map(str, pipes), *places],
            cwd=target.folder,
            env=launch.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=(*pipes, *inherited),
        )
    except OSError as error:
        raise NifraError(
            f"{python} cannot be started: {error.strerror or error}.",
            "Name the project's interpreter with `python` in the config.",
        ) from None
