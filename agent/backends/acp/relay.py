"""What the agent says and asks during one prompt, passed on to the host's turn."""

import asyncio
from contextlib import suppress
from pathlib import Path

from acp import schema

from ... import protocol as p
from ...backend import Turn
from .process import flooded
from .tool_calls import Call, capability_of, detail_of, input_of, name_of, output_of

CANCELLED = schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
_MOST_HELD = 64_000_000
_CANCELLATION_SECONDS = 0.2
_FOR_GOOD = "The agent offers only to allow this always: it may not ask again.\n"


class Relay:
    def __init__(self, turn: Turn, root: Path) -> None:
        self._turn = turn
        self._root = root
        self._open: dict[str, Call] = {}
        self._held = 0
        self._finished: set[int] = set()
        self._over = asyncio.Event()
        self.has_refused = False

    async def update(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk():
                await self._emit(p.MessageDelta(_text_of(update)))
            case schema.AgentThoughtChunk():
                await self._emit(p.ThoughtDelta(_text_of(update)))
            case schema.ToolCallProgress() if hash(update.tool_call_id) in self._finished:
                pass
            case schema.ToolCallStart() | schema.ToolCallProgress():
                call = await self._track(update)
                if call.status in ("completed", "failed"):
                    await self._complete(call, call.status == "completed", output_of(call))
            case schema.TokenUsage(usage=used):
                await self._emit(
                    p.UsageReported(0, used.input_tokens or 0, used.output_tokens or 0)
                )
            case _:
                pass

    async def permission(
        self, asked: Call, options: list[schema.PermissionOption]
    ) -> schema.RequestPermissionResponse:
        ids = [option.option_id for option in options]
        offered = {o.kind: o.option_id for o in reversed(options) if ids.count(o.option_id) == 1}
        call = await self._track(asked)
        if (yes := offered.get("allow_once", offered.get("allow_always"))) is not None:
            detail = ("" if "allow_once" in offered else _FOR_GOOD) + detail_of(call)
            capability = capability_of(call, self._root)
            if not self._over.is_set() and await self._turn.approve(
                capability, name_of(call), detail, call.tool_call_id
            ):
                return CANCELLED if self._over.is_set() else _selected(yes)
        self.has_refused = True
        # The host says no to what is pending just before it cancels the prompt.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._over.wait(), _CANCELLATION_SECONDS)
        no = offered.get("reject_once")  # `reject_always` would outlast this answer
        return CANCELLED if no is None or self._over.is_set() else _selected(no)

    def end(self) -> None:
        self._over.set()

    async def complete_the_rest(self) -> None:
        for call in [*self._open]:
            await self._turn.emit(p.ToolCompleted(p.Id(call), False, "No result was reported."))

    async def _emit(self, event: p.BackendEvent) -> None:
        if not self._over.is_set():
            await self._turn.emit(event)

    async def _track(self, news: schema.ToolCall | Call) -> Call:
        """An update, or a request for permission, holds only the fields that changed."""
        known = self._open.get(news.tool_call_id)
        changed = {name: value for name, value in news if value is not None}
        call = (known or Call(tool_call_id=news.tool_call_id)).model_copy(update=changed)
        self._open[call.tool_call_id] = call
        self._finished.discard(hash(call.tool_call_id))
        self._held += len(repr(call)) - (len(repr(known)) if known else 0)
        if self._held > _MOST_HELD:
            raise flooded(f"more than {_MOST_HELD:,} characters of unfinished tool calls")
        if not known:
            capability = capability_of(call, self._root)
            started = p.ToolStarted(
                p.Id(call.tool_call_id), capability, name_of(call), input_of(call)
            )
            await self._emit(started)
        return call

    async def _complete(self, call: Call, ok: bool, output: str) -> None:
        self._held -= len(repr(self._open.pop(call.tool_call_id)))
        self._finished.add(hash(call.tool_call_id))
        await self._emit(p.ToolCompleted(p.Id(call.tool_call_id), ok, output))


def _selected(option: str) -> schema.RequestPermissionResponse:
    outcome = schema.AllowedOutcome(outcome="selected", option_id=option)
    return schema.RequestPermissionResponse(outcome=outcome)


def _text_of(chunk: schema.ContentChunk) -> str:
    match chunk.content:
        case schema.TextContentBlock(text=text):
            return text
        case schema.ResourceContentBlock(uri=uri):
            return uri
        case other:
            return f"[{other.type}]"
