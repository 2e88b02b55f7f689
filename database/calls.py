"""One call to the development database: checked, run in a process of its own, and audited."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ..analyzers.sql.guard import Objection, guarded
from ..core.config import DevDatabase
from ..core.lifetime import Cancellation, Cancelled
from ..core.processes import Child, Finished
from ..core.redaction import Redactor
from ..core.system.signals import ran_out_of_time
from . import audit
from .cells import shortened
from .declaration import declared_in, location_of
from .messages import Answer, Engine, Question, Request
from .refusals import Code, Refused, timed_out

_STARTUP_SECONDS = 20
_LONGEST_MESSAGE = 600
_CODES = {
    "write": Code.WRITE_REFUSED,
    "function": Code.FUNCTION_REFUSED,
    "malformed": Code.QUERY_FAILED,
}
# The other PG* variables, such as PGHOST and PGSERVICE, could lead away from the checked host.
_LIBPQ_CREDENTIALS = ("PGUSER", "PGPASS", "PGSSL")


def call(
    root: Path, asked: Question, env_files: Sequence[Path], cancellation: Cancellation
) -> Answer:
    """Every outcome is an answer. Raises NifraError only when the call cannot be audited."""
    started = time.monotonic()
    found, declared, is_cancelled = Answer(ok=False, tool=asked.tool), None, False
    log = audit.Log(root)
    try:
        declared = declared_in(root)
        found.engine = declared.kind
        found = _ask(root, asked, declared, env_files, cancellation)
    except Refused as refused:
        found.refusal = refused.refusal
    except (Cancelled, KeyboardInterrupt):
        is_cancelled = True
        raise
    finally:
        redactor = Redactor.for_project(root, env_files)
        if found.refusal:
            found.refusal.message = shortened(found.refusal.message, redactor, _LONGEST_MESSAGE)
        entry = audit.entry_for(asked, found, declared, redactor, time.monotonic() - started)
        entry.cancelled = is_cancelled
        log.append(entry)
    return found


def _ask(
    root: Path,
    asked: Question,
    declared: DevDatabase,
    env_files: Sequence[Path],
    cancellation: Cancellation,
) -> Answer:
    if asked.tool == "query" and not declared.query:
        raise Refused(Code.QUERY_OFF, "Queries are turned off for this database.")
    with _start(declared) as child, cancellation.stopping(child.kill):
        location = location_of(declared, root, env_files)
        if asked.tool == "query":
            asked = msgspec.structs.replace(
                asked, sql=checked_by_the_guard(asked.sql, declared.kind)
            )
        request = Request(asked, declared, location, str(root), [*map(str, env_files)])
        try:
            data = msgspec.msgpack.encode(request)
        except UnicodeError:
            raise Refused(Code.CONFIG, "A name, a path or the URL is not UTF-8.") from None
        except OverflowError:
            raise Refused(Code.QUERY_FAILED, "The offset or the limit is too large.") from None
        assert child.process.stdin
        with suppress(BrokenPipeError), child.process.stdin as pipe:
            pipe.write(data)
        return _answer_in(child.wait(), declared)


def checked_by_the_guard(sql: str, engine: Engine) -> str:
    try:
        return guarded(sql, engine)
    except Objection as objection:
        raise Refused(_CODES[objection.kind], objection.message) from None


def _start(declared: DevDatabase) -> Child:
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PG") or name.startswith(_LIBPQ_CREDENTIALS)
    }
    try:
        return Child(
            [sys.executable, "-P", "-m", f"{__package__}.child", declared.kind],
            seconds=declared.timeout_ms / 1000 + _STARTUP_SECONDS,
            cwd=Path.cwd(),
            env=variables,
            stdin=subprocess.PIPE,
        )
    except OSError as error:
        raise Refused(Code.DRIVER, f"The call's process did not start: {error}") from None


def _answer_in(finished: Finished, declared: DevDatabase) -> Answer:
    if finished.status is None or ran_out_of_time(finished.status):
        raise timed_out(declared.timeout_ms)
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(finished.stdout, type=Answer)
    last_line = finished.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    message = f"The call's process ended with status {finished.status}, unanswered. {last_line}"
    raise Refused(Code.DRIVER, message.strip())
