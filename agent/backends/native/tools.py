"""A tool is a record, and every call of one passes `dispatch`."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import msgspec
from jsonschema import Draft202012Validator
from referencing import Registry

from ....core.errors import NifraError
from ....core.redaction import Redactor
from ....core.suggest import did_you_mean
from ... import protocol as p
from ...approvals import UNSHOWABLE, why_unshowable
from ...backend import Surroundings, Turn
from ...secrecy import encodable
from ...storage import new_id
from ...toolkit import ToolFailed

T = TypeVar("T")
Schema = dict[str, Any]

LONGEST_RESULT = 30_000
_REFUSED = "This was not approved, and nothing was done. Do not try it in another way."


class Call(NamedTuple):
    arguments: dict[str, Any]
    """They fit the tool's schema."""
    surroundings: Surroundings
    redactor: Redactor


class Proposal(NamedTuple):
    """From a tool that must look before it can say what it would do. It always needs approval."""

    action: str
    detail: str
    carry_out: Callable[[], Awaitable[str]]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Schema
    capability: p.Capability
    run: Callable[[Call], Awaitable[str | Proposal]]
    """It raises ToolFailed with what the model is to be told."""
    needs_approval: bool = False
    """Before `run`, with the arguments as the detail."""
    seconds: float = 60


ToolSource = Callable[[Surroundings], Awaitable[Iterable[Tool]]]
"""Asked before each request to the model."""


class Outcome(NamedTuple):
    ok: bool
    text: str


def object_schema(required: Schema, optional: Schema) -> Schema:
    return {
        "type": "object",
        "properties": required | optional,
        "required": [*required],
        "additionalProperties": False,
    }


def text_field(description: str, **limits: object) -> Schema:
    return {"type": "string", "description": description, **limits}


def count_field(description: str, **limits: object) -> Schema:
    return {"type": "integer", "minimum": 1, "description": description, **limits}


def clipped(text: str, most: int = LONGEST_RESULT) -> str:
    """The end stays too, since that is where a command says how it went."""
    if len(text) <= most:
        return text
    half = most // 2
    gap = f"[{len(text) - 2 * half:,} characters are left out. Ask for less at a time.]"
    return f"{text[:half]}\n{gap}\n{text[len(text) - half :]}"


async def dispatch(
    tools: Mapping[str, Tool], name: str, arguments: str, surroundings: Surroundings, turn: Turn
) -> Outcome:
    """Whatever goes wrong in the call is its outcome, so that the model can mend it."""
    redactor = turn.redactor
    await asyncio.to_thread(redactor.refresh)
    tool, call_id = tools.get(name), new_id("k")
    await turn.emit(p.ToolStarted(call_id, tool.capability if tool else "other", name, arguments))
    try:
        if not tool:
            raise ToolFailed(f"There is no tool `{name}`. {did_you_mean(name[:100], tools)}")
        call = Call(_checked(arguments, tool.schema), surroundings, redactor)
        ok, text = True, await _approved_and_run(tool, call, turn, call_id)
    except ToolFailed as error:
        ok, text = False, str(error)
    except NifraError as error:
        ok, text = False, error.as_reason
    except Exception as error:
        ok, text = False, f"`{name}` failed: {type(error).__name__}: {error}"
    # The call may have added to a .env file, and printed it.
    await asyncio.to_thread(redactor.refresh)
    text = clipped(await asyncio.to_thread(redactor.code, encodable(text)))
    await turn.emit(p.ToolCompleted(call_id, ok, text))
    return Outcome(ok, text)


async def _approved_and_run(tool: Tool, call: Call, turn: Turn, call_id: str) -> str:
    async def require_approval(action: str, detail: str) -> None:
        if not await turn.approve(tool.capability, action, detail, call_id):
            if fault := why_unshowable(tool.capability, action, detail):
                raise ToolFailed(f"Nothing was done: {UNSHOWABLE[fault]}. Try smaller parts.")
            raise ToolFailed(_REFUSED)

    if tool.needs_approval:
        await require_approval(tool.name, json.dumps(call.arguments, indent=2, ensure_ascii=False))
    answer = await _in_time(tool, tool.run(call))
    if isinstance(answer, str):
        return answer
    await require_approval(answer.action, answer.detail)
    return await _in_time(tool, answer.carry_out())


async def _in_time(tool: Tool, work: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(work, tool.seconds)
    except TimeoutError:
        raise ToolFailed(f"`{tool.name}` did not finish in {tool.seconds:g} s.") from None


def _checked(text: str, schema: Schema) -> dict[str, Any]:
    try:
        arguments = msgspec.json.decode(text.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolFailed(f"The arguments are not a JSON object: {error}.") from None
    # With a registry of its own, it fetches no `$ref`.
    validator: Any = Draft202012Validator(schema, registry=Registry[Any]())
    for error in [*validator.iter_errors(arguments)]:
        if error.instance is None and len(error.path) == 1:  # a model's way to leave one out
            arguments.pop(error.path[0], None)
    for wrong in validator.iter_errors(arguments):
        raise ToolFailed(f"The arguments are wrong at {wrong.json_path}: {wrong.message}.")
    return arguments
