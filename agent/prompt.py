"""An instruction bound to a typed input and output. The caller supplies the completion call."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict, TypeVar

from pydantic import TypeAdapter, ValidationError

__all__ = ["MalformedReply", "Message", "Prompt", "Request", "prompt"]

MAX_REPLY = 1_000_000
_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.S | re.I)
_FAULTS_NAMED = 5

In = TypeVar("In")
Out = TypeVar("Out")
T = TypeVar("T")


class Message(TypedDict):
    role: Literal["system", "user"]
    content: str


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    schema: dict[str, Any]
    """The reply's JSON Schema, for a provider that can enforce one."""


class MalformedReply(ValueError):
    """The message names the faults and quotes nothing, so that it is safe to log."""

    def __init__(self, message: str, reply: object) -> None:
        super().__init__(message)
        self.reply = reply


@dataclass(frozen=True)
class Prompt(Generic[In, Out]):
    instruction: str
    _input: TypeAdapter[In]
    _output: TypeAdapter[Out]

    def input(self, kind: type[T]) -> "Prompt[T, Out]":
        return Prompt(self.instruction, TypeAdapter(kind), self._output)

    def output(self, kind: type[T]) -> "Prompt[In, T]":
        return Prompt(self.instruction, self._input, TypeAdapter(kind))

    def run(self, value: In, *, complete: Callable[[Request], str]) -> Out:
        return self.parse(complete(self.request(value)))

    async def run_async(self, value: In, *, complete: Callable[[Request], Awaitable[str]]) -> Out:
        return self.parse(await complete(self.request(value)))

    def request(self, value: In) -> Request:
        """The input goes as JSON in a message of its own, so that it stays data."""
        checked = self._input.validate_python(value)
        given = self._input.dump_json(checked, by_alias=True, warnings="error").decode()
        schema = self._output.json_schema()
        system = (
            f"{self.instruction}\n\nThe user's message is the input, as JSON. Reply with one JSON"
            f" value that fits this schema, and nothing else:\n{json.dumps(schema)}"
        )
        return Request(
            [Message(role="system", content=system), Message(role="user", content=given)], schema
        )

    def parse(self, reply: object) -> Out:
        """Strictly: "3" is not a number. A code fence around the whole reply is allowed."""
        if not isinstance(reply, str) or len(reply) > MAX_REPLY:
            raise MalformedReply(
                f"The reply is not text of at most {MAX_REPLY:,} characters.", reply
            )
        fenced = _FENCED.fullmatch(reply.strip())
        try:
            return self._output.validate_json(fenced[1] if fenced else reply, strict=True)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'the reply'}: {fault['type']}"
                for fault in error.errors()[:_FAULTS_NAMED]
            )
            message = f"The reply does not fit the output type ({'; '.join(faults)})."
            raise MalformedReply(message, reply) from None


def prompt(instruction: str) -> Prompt[str, str]:
    """Text in and text out, until `input` and `output` name other types."""
    return Prompt(instruction, TypeAdapter(str), TypeAdapter(str))
