"""The process of one call: it reads a request, prints the answer, and exits."""

import gc
import os
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

import msgspec

from ..core.redaction import Redactor
from ..core.system.signals import end_this_process_in
from .engine import answer
from .messages import Answer, Request
from .refusals import Code, Refused

GRACE_SECONDS = 1


def main() -> None:
    gc.disable()
    # The driver loads while the parent is still guarding the statement.
    engine = import_module(f".{sys.argv[1]}.connection", __package__)
    request = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Request)
    asked, declared = request.question, request.declared
    redactor = Redactor.for_project(Path(request.root), [*map(Path, request.env_files)])
    # Start-up is not on this clock.
    end_this_process_in(declared.timeout_ms / 1000 + GRACE_SECONDS)
    try:
        with closing(engine.connect(request.location, declared, asked.tool)) as database:
            found = answer(database, asked, declared, redactor)
    except Refused as refused:
        found = Answer(ok=False, tool=asked.tool, engine=declared.kind, refusal=refused.refusal)
        found.untrusted = refused.refusal.code == Code.QUERY_FAILED  # it may quote a cell
    sys.stdout.buffer.write(msgspec.json.encode(found))
    sys.stdout.buffer.flush()
    os._exit(0)  # spares the teardown of the modules


if __name__ == "__main__":
    main()
