"""An interpreter's version and import path, as probe.py reports them."""

import os
import time
from pathlib import Path

import msgspec

from ...core.cache import Cache
from ...core.environment import Interpreter
from ...core.errors import NifraError
from ...core.stamps import stamp_of
from .inputs import Inputs, stamped

_DEADLINE_SECONDS = 30
_CLOCK_TICK_NS = 20_000_000  # file times lag the clock, and the probe reads at once
_VARIABLES = ("HOME", "PYTHONNOUSERSITE", "PYTHONPATH", "PYTHONUSERBASE")


class SearchPath(msgspec.Struct):
    executable: str
    prefix: str
    version: tuple[int, int, int, str, int]
    path: list[str]
    inputs: list[str]  # the files and folders that decided `path`


def search_path_of(interpreter: Interpreter, root: Path, cache: Cache) -> SearchPath:
    python = str(interpreter.path)
    key = [ascii((root, python, *map(os.environ.get, _VARIABLES))), stamp_of(python)]
    stored = cache.read("interpreter", key, tuple[SearchPath, Inputs])
    if stored and stored[1].unchanged():
        return stored[0]
    started = time.time_ns() - _CLOCK_TICK_NS
    found = _ask(interpreter, root)
    # A shim, such as pyenv's, may choose another Python each time.
    if found.executable == python and (inputs := stamped(found.inputs, started)):
        cache.write("interpreter", key, (found, inputs))
    return found


def _ask(interpreter: Interpreter, root: Path) -> SearchPath:
    from ...core.processes import run

    command = [interpreter.path, "-I", "-S", Path(__file__).with_name("probe.py")]
    try:
        finished = run(command, seconds=_DEADLINE_SECONDS, cwd=root)
    except OSError as error:
        reason = str(error)
    else:
        try:
            return msgspec.json.decode(
                finished.stdout.rstrip().rpartition(b"\n")[2], type=SearchPath
            )
        except msgspec.DecodeError:
            reason = finished.stderr.decode(errors="replace").strip()[-300:] or "it gave no answer"
    raise NifraError(
        f"{interpreter.path} (from {interpreter.found_by}) does not run as Python 3: {reason}",
        "Recreate that environment, or set `python` in [tool.nifra] to the app's interpreter.",
    )
