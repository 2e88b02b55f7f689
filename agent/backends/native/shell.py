"""The tool that runs a command."""

import asyncio
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ....core.processes import Child
from ....core.redaction import LONGEST_SECRET, MASK
from ...bus.wire import STARTED_BY
from ...toolkit import ToolFailed
from .editing import MASK_REFUSAL
from .tools import Call, Proposal, Tool, count_field, object_schema, text_field

_MOST_BYTES = 2_000_000
_USUAL_SECONDS = 120
_MOST_SECONDS = 1200


class Ran(NamedTuple):
    output: str
    fault: str  # empty where it exited with 0


async def run_bounded(
    command: Sequence[str], root: Path, environment: Mapping[str, str], seconds: float
) -> Ran:
    """The output goes through a pipe, so that none of it is on disk."""
    try:
        child = Child(
            command,
            seconds=seconds,
            cwd=root,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except (OSError, ValueError) as error:
        raise ToolFailed(f"{command[0]} cannot be started: {error}.") from None

    def read() -> bytes:
        assert child.process.stdout
        data = child.process.stdout.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            child.kill()
        return data

    run = asyncio.get_running_loop().run_in_executor
    # Threads of its own: a few long commands would take all of the loop's.
    with ThreadPoolExecutor(2) as threads, child:
        data, done = await asyncio.gather(run(threads, read), run(threads, child.wait))
    if len(data) > _MOST_BYTES:
        data = data[:-LONGEST_SECRET]
        fault = f"It was stopped after {_MOST_BYTES // 1_000_000} MB of output."
    elif done.status is None:
        fault = f"It was stopped after {seconds:g} s."
    else:
        fault = f"It exited with {done.status}." if done.status else ""
    return Ran(data.decode(errors="replace"), fault)


async def _shell(call: Call) -> Proposal:
    command, where = call.arguments["command"], call.surroundings
    if MASK in command:
        raise ToolFailed(MASK_REFUSAL)

    async def carry_out() -> str:
        seconds = call.arguments.get("seconds", _USUAL_SECONDS)
        words = [shutil.which("bash") or "sh", "-c", command]
        environment = {**where.environment, STARTED_BY: "the model"}
        ran = await run_bounded(words, where.root, environment, seconds)
        output = await asyncio.to_thread(call.redactor.text, ran.output)
        if ran.fault:
            raise ToolFailed(f"{output}\n{ran.fault}".lstrip("\n"))
        return output or "It exited with 0, and printed nothing."

    return Proposal("Run a command", command, carry_out)


TOOL = Tool(
    "shell",
    "Run a command in the project's root, with no input. All that it starts ends with it.",
    object_schema(
        {"command": text_field("For bash", minLength=1)},
        {"seconds": count_field(f"The default is {_USUAL_SECONDS}", maximum=_MOST_SECONDS)},
    ),
    "execute",
    _shell,
    seconds=_MOST_SECONDS + 60,
)
