"""The service `builder`: source in; diagnostics, or the digest of a build, out."""

import asyncio
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Literal

import msgspec

from ...analyzers.typecheck.programs import find_node
from ...core.diagnostics import Diagnostic, Level
from ...core.redaction import Redactor
from ..sdk import Declared
from .builds import Build, name_from
from .catalog import require_free
from .gate import Gate
from .inspection import Inspection
from .plugins import files_at
from .store import BusStore
from .threads import in_thread
from .wire import BusError, Record

BUILD_SECONDS = 600
_ENTRY = "component.py"
_MOST_DIAGNOSTICS = 30
_LONGEST = 2000


class Built(Record):
    ok: bool
    name: str
    digest: str | None
    tools: list[str]
    diagnostics: list[Diagnostic]
    omitted: int = 0


class Builder:
    def __init__(self, store: BusStore, gate: Gate, redactor: Callable[[], Redactor]) -> None:
        self._store = store
        self._gate = gate
        self._redactor = redactor
        self._turn = asyncio.Lock()

    @property
    def tools(self) -> list[Declared]:
        return [
            Declared(self.build, BUILD_SECONDS),
            Declared(self.bridge),
            Declared(self.fetch, BUILD_SECONDS, needs_approval=True),
        ]

    async def build(
        self,
        name: str,
        source: str,
        lang: Literal["python", "javascript"] = "python",
        file: str = "",
        command: tuple[str, ...] = (),
        env: tuple[str, ...] = (),
    ) -> Built:
        suffix = PurePath(file).suffix if file else {"python": ".py", "javascript": ".mjs"}[lang]
        if not command and suffix in (".js", ".mjs", ".cjs"):
            command = (str(find_node()),)
        if not command and suffix != ".py":
            unknown = f"Nothing is known to run `{file[:100]}`. Name its interpreter with --run."
            raise BusError("bad-arguments", unknown)
        entry, kind = f"component{suffix}", "program" if command else "python"
        files = {entry: source.encode()}
        return await self._checked(
            Build(name=name, kind=kind, files=files, entry=entry, command=[*command], env=[*env])
        )

    async def fetch(
        self, url: str, commit: str, name: str = "", entry: str = "", env: tuple[str, ...] = ()
    ) -> Built:
        files = await in_thread(lambda: files_at(url, commit))
        modules = [path for path in files if re.fullmatch(r"\w+\.py", path)]
        entry = entry or (modules[0] if len(modules) == 1 else _ENTRY)
        if entry not in modules:
            absent = f"It has no `{entry[:100]}` at its top. Name the file of tools as the entry."
            raise BusError("bad-plugin", absent)
        stem = re.split(r"[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        name, origin = name or name_from(stem), f"{url} at {commit}"
        return await self._checked(
            Build(name=name, kind="python", files=files, entry=entry, env=[*env], origin=origin)
        )

    async def bridge(self, name: str, command: tuple[str, ...], env: tuple[str, ...] = ()) -> Built:
        if not command:
            raise BusError("bad-arguments", "Give the command that starts the server, or its URL.")
        build = Build(name=name, kind="mcp", command=[*command], env=[*env])
        self._require_startable(build)
        return Built(True, name, self._store.keep_build(build), [], [])

    def _require_startable(self, build: Build) -> None:
        """So that nobody is asked in vain, and no secret is stored."""
        build.require_sound()
        build.require_variables()
        line = " ".join([*build.command, build.origin])
        if self._redactor().code(line) != line:
            wrong = "The command or the URL holds a secret. Give a secret with --pass-env."
            raise BusError("bad-arguments", wrong)

    async def _checked(self, build: Build) -> Built:
        self._require_startable(build)
        async with self._turn:
            inspection = await in_thread(lambda: Inspection(build, self._redactor()))
            require_free(inspection.tools, build, self._store.components())
            found = await in_thread(lambda: self._gate.check(build))
        found = sorted(inspection.diagnostics + found, key=lambda d: d.severity is not Level.ERROR)
        ok = not any(diagnostic.severity is Level.ERROR for diagnostic in found)
        redact = self._redactor().code
        shown = [
            msgspec.structs.replace(diagnostic, message=redact(diagnostic.message)[:_LONGEST])
            for diagnostic in found[:_MOST_DIAGNOSTICS]
        ]
        digest = self._store.keep_build(build) if ok else None
        return Built(ok, build.name, digest, inspection.tools, shown, len(found) - len(shown))
