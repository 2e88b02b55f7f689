"""One session of an ACP agent: starting it, taking it up again, prompting it and ending it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any, NoReturn, cast

import acp
from acp import schema
from acp.core import ClientSideConnection
from pydantic import ValidationError

from ...backend import BackendError, Surroundings, Turn
from ...protocol import ErrorCode
from .process import AgentProcess
from .relay import CANCELLED, Relay

START_SECONDS = 120
_CANCEL_SECONDS = 2
_QUOTED = 2000
_AUTH_REQUIRED = acp.RequestError.auth_required().code
_SEE_WHY = "Run its command by hand to see why, and check that it starts the agent in ACP mode."
_OFFERED = schema.ClientCapabilities(
    fs=schema.FileSystemCapabilities(read_text_file=False, write_text_file=False),
    terminal=False,
    session=schema.ClientSessionCapabilities(token_usage=schema.TokenUsageCapabilities()),
)
_STOPS: dict[str, tuple[str, ErrorCode]] = {
    "max_tokens": ("reached its limit of tokens. Tell it to go on.", "budget-spent"),
    "max_turn_requests": ("reached its limit of steps. Tell it to go on.", "budget-spent"),
    "refusal": ("refused to go on. Put the request in another way.", "backend-failed"),
    "cancelled": ("cancelled the turn by itself. Send the message again.", "backend-failed"),
}


class _Client:
    """It offers no files and no terminal: an agent has its own, and they would confine nothing."""

    def __init__(self) -> None:
        self.session = ""
        self.relay: Relay | None = None

    async def request_permission(
        self,
        /,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        with suppress(BackendError, RecursionError):
            if self.relay and session_id == self.session:
                return await self.relay.permission(tool_call, options)
        return CANCELLED

    async def _refuse(self, /, **_: Any) -> NoReturn:
        raise acp.RequestError.method_not_found("terminal")

    # The SDK would answer these as if they had worked.
    create_terminal = terminal_output = wait_for_terminal_exit = _refuse
    kill_terminal = release_terminal = _refuse


class AcpConversation:
    def __init__(self, command: Sequence[str], surroundings: Surroundings) -> None:
        self._command = command
        self._surroundings = surroundings
        self._saved = (surroundings.state or b"").decode(errors="replace")
        self._is_borrowed = surroundings.is_fork
        self._client = _Client()
        self._process: AgentProcess | None = None
        self._agent: ClientSideConnection | None = None
        self._sign_ins: list[str] = []
        self._turn: Turn

    async def prompt(self, message: str, turn: Turn) -> None:
        self._turn = turn
        try:
            if not (self._agent and self._process and self._process.is_alive):
                await self.close()
                async with asyncio.timeout(START_SECONDS):
                    message = await self._start() + message
            await self._ask(message)
        except (acp.RequestError, ValidationError, ConnectionError, TimeoutError) as error:
            raise await self._explained(error) from None

    async def close(self) -> None:
        closable = self._agent or self._process
        self._agent = self._process = None
        if closable:
            await closable.close()

    async def _start(self) -> str:
        """What the agent must be told first, if it could not take up its own session."""
        self._process = AgentProcess(self._command, self._surroundings.root, self._on_update)
        await self._process.connect()
        agent = self._agent = acp.connect_to_agent(cast(acp.Client, self._client), self._process)
        nifra = schema.Implementation(name="nifra", version=version("nifra-toolkit"))
        offer = await agent.initialize(acp.PROTOCOL_VERSION, _OFFERED, nifra)
        if offer.protocol_version != acp.PROTOCOL_VERSION:
            raise BackendError(
                f"The agent speaks version {offer.protocol_version} of ACP, and nifra speaks"
                f" {acp.PROTOCOL_VERSION}. Upgrade the older of the two."
            )
        self._sign_ins = [method.name for method in offer.auth_methods or ()]
        try:
            able = offer.agent_capabilities or schema.AgentCapabilities()
            if self._saved and (session := await self._take_up(agent, able)):
                self._client.session = session
                return ""
        except acp.RequestError as error:  # it may have forgotten the session, or be another agent
            if error.code == _AUTH_REQUIRED:
                raise
        except ConnectionError:
            self._turn.save(b"")  # or that session would fail every later turn too
            raise
        self._client.session = (await agent.new_session(**self._place())).session_id
        said = self._surroundings.transcript()
        return said and f"[The conversation so far:]\n\n{said}\n\n[The new message:]\n\n"

    async def _take_up(self, agent: ClientSideConnection, able: schema.AgentCapabilities) -> str:
        """The history that `session/load` replays is dropped, as no prompt is running."""
        sessions = able.session_capabilities or schema.SessionCapabilities()
        wanted: dict[str, Any] = {"session_id": self._saved, **self._place()}
        if self._is_borrowed:
            return (await agent.fork_session(**wanted)).session_id if sessions.fork else ""
        if sessions.resume:
            await agent.resume_session(**wanted)
        elif able.load_session:
            await agent.load_session(**wanted)
        else:
            return ""
        return self._saved

    def _place(self) -> dict[str, Any]:
        toolkit = self._surroundings.toolkit
        program, *arguments = toolkit.command
        variables = [schema.EnvVariable(name=n, value=v) for n, v in toolkit.environment.items()]
        server = schema.McpServerStdio(name="nifra", command=program, args=arguments, env=variables)
        return {"cwd": str(self._surroundings.root), "mcp_servers": [server]}

    async def _ask(self, message: str) -> None:
        agent, client = self._agent, self._client
        assert agent and self._process
        self._process.renew_limits()
        relay = client.relay = Relay(self._turn, self._surroundings.root)

        async def answered() -> schema.PromptResponse:
            try:
                return await agent.prompt(client.session, [schema.TextContentBlock(text=message)])
            finally:
                relay.end()
                client.relay = None

        answer = asyncio.create_task(answered())
        answer.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            stop = (await asyncio.shield(answer)).stop_reason
        except asyncio.CancelledError:
            relay.end()
            with suppress(Exception):  # `close` follows, and kills an agent that does not stop
                async with asyncio.timeout(_CANCEL_SECONDS):
                    await agent.cancel(client.session)
                    await asyncio.shield(answer)
            raise
        self._remember()
        await relay.complete_the_rest()
        # Some agents cancel their turn when they are refused a tool.
        if stop in _STOPS and not (stop == "cancelled" and relay.has_refused):
            raise BackendError(f"The agent {_STOPS[stop][0]}", _STOPS[stop][1])

    async def _on_update(self, params: Any) -> None:
        if not (relay := self._client.relay):
            return
        try:
            news = schema.SessionNotification.model_validate(
                params, context=acp.WIRE_VALIDATION_CONTEXT
            )
        except ValidationError:  # a kind of update that is newer than the SDK
            return
        if news.session_id == self._client.session:
            self._remember()
            await relay.update(news.update)

    def _remember(self) -> None:
        """Only once the agent has answered, since until then its session may lack the past."""
        if self._is_borrowed or self._saved != self._client.session:
            self._saved, self._is_borrowed = self._client.session, False
            self._turn.save(self._saved.encode(errors="replace"))

    async def _explained(self, error: Exception) -> Exception:
        process, code = self._process, cast(ErrorCode, "backend-failed")
        assert process
        if isinstance(error, acp.RequestError):
            said = " ".join(str(part) for part in (error, error.data) if part)
            said = self._turn.redactor.text(said)[:_QUOTED].rstrip(".")
            remedy = "Mend that, and send the message again."
            if error.code == _AUTH_REQUIRED:
                ways = f" It offers: {', '.join(self._sign_ins)}." * bool(self._sign_ins)
                remedy = f"Sign in with the agent's own command, or set its API key.{ways}"
            return BackendError(f"The agent answered with an error: {said}. {remedy}")
        if isinstance(error, ValidationError):
            fault = error.errors()[0]
            place = ".".join(map(str, (error.title, *fault["loc"])))
            cause = (
                f"The agent's answer is not ACP ({place}: {fault['msg']}). Upgrade it, or nifra."
            )
        elif isinstance(error, TimeoutError):
            cause = f"The agent did not open a session in {START_SECONDS} s. {_SEE_WHY}"
            code = "backend-timeout"
        elif isinstance(process.fault, BackendError):
            cause, code = str(process.fault), process.fault.code
        elif process.fault:
            return process.fault
        else:
            cause = f"The agent {await process.ending()}. {_SEE_WHY}"
        log = self._turn.redactor.text(process.log)[-_QUOTED:]
        return BackendError(f"{cause} It last printed:\n{log}" if log else cause, code)
