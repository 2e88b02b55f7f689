"""An ACP agent on the SDK, with no model: it runs the Python that follows `do: ` in a message.

Its arguments are a folder for its sessions and for a log of what it receives, and its traits.
It also follows the conformance check, and answers a repair prompt with that folder's `repair.py`.
"""

import ast
import asyncio
import inspect
import json
import os
import re
import sys
import uuid
from pathlib import Path

import acp
from acp import schema

HOME, TRAITS = Path(sys.argv[1]), sys.argv[2:]


def note(**entry):
    with (HOME / "log").open("a") as log:
        log.write(json.dumps(entry) + "\n")


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        note(pid=os.getpid())
        offered = {name: {} for name in ("resume", "fork") if name in TRAITS}
        return schema.InitializeResponse(
            protocol_version=99 if "future" in TRAITS else protocol_version,
            agent_capabilities={"loadSession": "load" in TRAITS, "sessionCapabilities": offered},
            auth_methods=[schema.AuthMethodAgent(id="key", name="An API key")],
        )

    async def new_session(self, mcp_servers, **_):
        if "locked" in TRAITS:
            raise acp.RequestError.auth_required()
        self.session, self.servers, self.word = uuid.uuid4().hex, mcp_servers, ""
        (HOME / self.session).touch()
        return schema.NewSessionResponse(session_id=self.session)

    async def resume_session(self, session_id, mcp_servers, **_):
        if not (HOME / session_id).exists():
            raise acp.RequestError.session_not_found(session_id)
        self.session, self.servers = session_id, mcp_servers
        self.word = (HOME / session_id).read_text()
        return schema.ResumeSessionResponse()

    async def load_session(self, **given):
        await self.resume_session(**given)
        await self.say("replayed history")

    async def fork_session(self, session_id, **given):
        await self.new_session(**given)
        self.word = (HOME / session_id).read_text()
        return schema.ForkSessionResponse(session_id=self.session)

    async def cancel(self, **_):
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        self.cancelled, self.stop = asyncio.Event(), "end_turn"
        past, _, message = prompt[0].text.rpartition("[The new message:]")
        self.word = [self.word, *re.findall(r"word\d+", past + message)][-1]
        (HOME / self.session).write_text(self.word)
        if "The gates failed" in message:
            await self.run((HOME / "repair.py").read_text())
        elif "do: " in message:
            await self.run(message.partition("do: ")[2])
        elif file := re.search(r"Create the file (\S+)", message):
            await self.write(file[1], "hello")
        else:
            await self.say(self.word)
        return schema.PromptResponse(
            stop_reason="cancelled" if self.cancelled.is_set() else self.stop
        )

    async def run(self, source):
        code = compile(source, "message", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        names = globals() | {name: getattr(self, name) for name in dir(self) if name[0] != "_"}
        if inspect.isawaitable(done := eval(code, names | {"agent": self})):
            await done

    async def update(self, kind, /, session=None, **fields):
        await self.client.session_update(session or self.session, getattr(schema, kind)(**fields))

    async def say(self, text, kind="AgentMessageChunk", session=None):
        await self.update(kind, session, content=schema.TextContentBlock(text=text))

    def raw(self, update):
        """An update as bytes, which the SDK has not checked."""
        params = {"sessionId": self.session, "update": update}
        message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
        return json.dumps(message).encode() + b"\n"

    def put(self, data):
        os.set_blocking(OUT.fileno(), True)
        OUT.write(data)
        OUT.flush()

    async def ask(self, *kinds, id="call", **call):
        """The kind of the option that was chosen, or `cancelled`."""
        kinds = kinds or ("allow_always", "allow_once", "reject_always", "reject_once")
        options = [schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds]
        wanted = schema.ToolCallUpdate(tool_call_id=id, **call)
        answer = await self.client.request_permission(
            session_id=self.session, tool_call=wanted, options=options
        )
        return getattr(answer.outcome, "option_id", "cancelled")

    async def write(self, name, text):
        path, call = Path(name).absolute(), uuid.uuid4().hex
        old = path.read_text() if path.exists() else None
        diff = schema.FileEditToolCallContent(path=str(path), old_text=old, new_text=text)
        await self.update(
            "ToolCallStart", tool_call_id=call, title=f"Write {name}", kind="edit", content=[diff]
        )
        if is_allowed := await self.ask(id=call) == "allow_once":
            path.write_text(text)
        await self.update(
            "ToolCallProgress", tool_call_id=call, status="completed" if is_allowed else "failed"
        )

    async def replace(self, name, old, new):
        assert old in Path(name).read_text()
        await self.write(name, Path(name).read_text().replace(old, new))

    def nifra(self):
        from mcp import Client, StdioServerParameters, stdio_client

        (server,) = self.servers
        variables = {variable.name: variable.value for variable in server.env}
        launch = StdioServerParameters(command=server.command, args=server.args, env=variables)
        return Client(stdio_client(launch))


def observe(event):
    if event.direction == "incoming":
        note(**event.message)


OUT = open(os.dup(1), "wb")  # noqa: SIM115
asyncio.run(acp.run_agent(Agent(), use_unstable_protocol=True, observers=[observe]))
