"""Ask the model, run the tools that it calls, and go on until it calls none."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from pydantic_ai.exceptions import ModelContextWindowExceededError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from ....core.errors import NifraError
from ... import protocol as p
from ...backend import BackendError, Conversation, Surroundings, Turn
from .extending import bus_tools
from .history import History, Request, Text, arguments_of, history_from, reply_from
from .models import connected, failure_from, require_model
from .streaming import ReplyTooLong, stream_reply
from .tools import Tool, ToolSource, dispatch
from .toolset import instructions_for, standard_tools

_BYTES_IN_A_TOKEN = 3  # on the safe side, for code
_USUAL_CONTEXT = 128_000  # tokens, where the library does not know the model
_LEAST_ROOM = 4000
_CUT_SHORT = {
    "length": "The model's reply was cut at its limit. Tell it to go on, or ask for less.",
    "content_filter": "The provider withheld the reply. Put the request in other words.",
    "error": "The provider ended the reply with an error. Send the message again.",
}


@dataclass(frozen=True)
class NativeBackend:
    """The budgets are for each prompt. Raises NifraError where the model cannot be used."""

    model: str
    base_url: str | None = None
    max_steps: int = 100
    max_tokens: int = 5_000_000
    sources: Sequence[ToolSource] = ()
    """More tools. One cannot take the name of an earlier one."""

    def __post_init__(self) -> None:
        if min(self.max_steps, self.max_tokens) < 1:
            raise NifraError("A budget is less than 1.", "Give a positive number.")
        require_model(self.model, self.base_url)

    @property
    def name(self) -> str:
        return "native"

    def open(self, surroundings: Surroundings) -> Conversation:
        return _Conversation(self, surroundings)


class _Conversation:
    def __init__(self, backend: NativeBackend, surroundings: Surroundings) -> None:
        self._backend = backend
        self._surroundings = surroundings
        self._history: History | None = None
        self._room: int | None = None  # for the history in bytes, once a server has refused more

    async def prompt(self, message: str, turn: Turn) -> None:
        backend, root = self._backend, self._surroundings.root
        history = self._history = self._history or history_from(self._surroundings.state)
        redactor = turn.redactor
        history.entries.append(Request(redactor.code(message)))
        turn.save(history.encoded())
        instructions, left = instructions_for(root, redactor), backend.max_tokens
        async with connected(backend.model, backend.base_url) as model:
            for _ in range(backend.max_steps):
                tools = await self._tools()
                response, asked = await self._ask(model, history, instructions, tools, turn, left)
                reply = reply_from(response, redactor)
                if reply.uses or any(isinstance(part, Text) for part in reply.parts):
                    history.entries.append(reply)  # providers refuse a reply with neither
                    turn.save(history.encoded())
                usage = _usage_of(response, asked)
                left -= usage.input_tokens + usage.output_tokens
                await turn.emit(usage)
                if not reply.uses:
                    if fault := _CUT_SHORT.get(response.finish_reason or ""):
                        raise BackendError(fault)
                    return
                for call, use in zip(response.tool_calls, reply.uses, strict=True):
                    use.ok, use.result = await dispatch(
                        tools, call.tool_name, arguments_of(call), self._surroundings, turn
                    )
                    turn.save(history.encoded())
                if left <= 0:
                    raise _spent(backend.max_tokens, "tokens")
        raise _spent(backend.max_steps, "steps")

    async def close(self) -> None:
        """Connections and commands end with the prompt."""

    async def _tools(self) -> dict[str, Tool]:
        tools: dict[str, Tool] = {}
        for source in (standard_tools, bus_tools, *self._backend.sources):
            for tool in await source(self._surroundings):
                tools.setdefault(tool.name, tool)
        return tools

    async def _ask(
        self,
        model: Model,
        history: History,
        instructions: str,
        tools: dict[str, Tool],
        turn: Turn,
        tokens_left: int,
    ) -> tuple[ModelResponse, int]:
        """The response, and the bytes that it took to ask for it."""
        offered = [(tool.name, tool.description, tool.schema) for tool in tools.values()]
        fixed = len(msgspec.json.encode([instructions, offered]))
        context = (model.context_window or _USUAL_CONTEXT) * _BYTES_IN_A_TOKEN
        history.trim(self._room or max(context * 3 // 4 - fixed, _LEAST_ROOM))
        while True:
            size, messages = len(history.encoded()), history.messages(instructions)
            try:
                most = tokens_left * _BYTES_IN_A_TOKEN
                return await stream_reply(model, messages, tools.values(), turn, most), fixed + size
            except ModelContextWindowExceededError as error:
                self._room = max(size * 3 // 4, _LEAST_ROOM)
                if not history.trim(self._room):
                    self._room = None
                    raise failure_from(error) from None
            except ReplyTooLong:
                raise _spent(self._backend.max_tokens, "tokens") from None
            except BackendError:
                raise
            except Exception as error:  # a dropped stream may come as the transport's own error
                raise failure_from(error) from None


def _usage_of(response: ModelResponse, asked: int) -> p.UsageReported:
    """An estimate, where the server reports none."""
    texts = response.text, response.thinking, *map(arguments_of, response.tool_calls)
    answered = sum(len(text or "") for text in texts)
    return p.UsageReported(
        1,
        max(response.usage.input_tokens, 0) or asked // _BYTES_IN_A_TOKEN,
        max(response.usage.output_tokens, 0) or answered // _BYTES_IN_A_TOKEN + 1,
    )


def _spent(budget: int, unit: str) -> BackendError:
    return BackendError(
        f"The budget of {budget:,} {unit} is spent. Say to go on, or raise --max-{unit}.",
        "budget-spent",
    )
