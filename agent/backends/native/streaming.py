"""One request to the model, passed on as it arrives."""

import asyncio
from collections.abc import Iterable

from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from ... import protocol as p
from ...backend import BackendError, Turn
from .tools import Tool

_QUIET_SECONDS = 600  # a model may think for long, or a local one read a long history
_LONGEST_REPLY = 1_000_000


class ReplyTooLong(Exception):
    pass


async def stream_reply(
    model: Model, messages: list[m.ModelMessage], tools: Iterable[Tool], turn: Turn, most: int
) -> m.ModelResponse:
    """Raises ReplyTooLong after `most` characters, and the library's errors as they are."""
    definitions = [
        ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=tool.schema,
            strict=False,
        )
        for tool in tools
    ]
    # The direct API shows no banner and checks no version. The library's spans would hold content.
    request = model_request_stream(
        model,
        messages,
        model_request_parameters=ModelRequestParameters(function_tools=definitions),
        model_settings={"cache": True},
        instrument=False,
    )
    size, now = 0, asyncio.get_running_loop().time
    try:
        async with asyncio.timeout(_QUIET_SECONDS) as quiet, request as stream:
            async for event in stream:
                quiet.reschedule(now() + _QUIET_SECONDS)
                kind, text = _piece_of(event)
                if (size := size + len(text)) > most:
                    raise ReplyTooLong
                if size > _LONGEST_REPLY:
                    raise BackendError(
                        f"The model's reply passed {_LONGEST_REPLY:,} characters."
                        " Ask for less at a time, or try another model.",
                        "backend-flooded",
                    )
                await (turn.emit(kind(text)) if kind and text else asyncio.sleep(0))
            return stream.get()
    except TimeoutError:
        raise BackendError(
            f"The model said nothing for {_QUIET_SECONDS:g} s."
            " Check its server, and send the message again.",
            "backend-timeout",
        ) from None


def _piece_of(
    event: m.ModelResponseStreamEvent,
) -> tuple[type[p.MessageDelta | p.ThoughtDelta] | None, str]:
    match event:
        case (
            m.PartStartEvent(part=m.TextPart(content=text))
            | m.PartDeltaEvent(delta=m.TextPartDelta(content_delta=text))
        ):
            return p.MessageDelta, text
        case (
            m.PartStartEvent(part=m.ThinkingPart(content=text))
            | m.PartDeltaEvent(delta=m.ThinkingPartDelta(content_delta=text))
        ):
            return p.ThoughtDelta, text or ""
        case (
            m.PartStartEvent(part=m.ToolCallPart(args=given, tool_name=name))
            | m.PartDeltaEvent(delta=m.ToolCallPartDelta(args_delta=given, tool_name_delta=name))
        ):
            return None, f"{name or ''}{given or ''}"
        case _:
            return None, ""
