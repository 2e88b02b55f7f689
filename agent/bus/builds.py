"""A build: all that decides what a component runs. Its digest is what a person approves."""

import os
import re
import shlex
import sys
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from ...core.files import SCRIPT_SUFFIXES
from .wire import BUILDER, CORE, BusError, Record

MOST_SOURCE_BYTES = 150_000
"""It must fit in one question."""

_NAME = re.compile(r"[a-z][a-z0-9_-]{0,31}")
_FILE = re.compile(r"(?!\.)[^/\\\x00-\x1f]{1,200}")
_CODE = (".py", ".sh", *SCRIPT_SUFFIXES)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_UNUSUAL = re.compile(r"[^\t\n -~]")
_BLANK = re.compile(r"[\u034f\u115f\u1160\u2800\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")
"""Printable, says Unicode, and yet nothing is to be seen."""


class Build(Record, kw_only=True):
    name: str
    kind: Literal["python", "program", "mcp"]
    files: dict[str, bytes] = {}
    entry: str = ""
    command: list[str] = []
    """For a program, what runs the entry. For a bridge, the server's command, or its URL."""
    env: list[str] = []
    origin: str = ""

    @property
    def sources(self) -> dict[str, bytes]:
        return {
            path: data
            for path, data in sorted(self.files.items())
            if path == self.entry or path.endswith(_CODE) or data.startswith(b"#!")
        }

    def encoded(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")

    def require_sound(self) -> None:
        if not _NAME.fullmatch(self.name) or self.name in (CORE, BUILDER):
            raise BusError(
                "bad-arguments",
                f"`{self.name[:100]}` cannot name a component. Use up to 32 of a-z, 0-9, _ and -,"
                " with a letter first, and neither `core` nor `builder`.",
            )
        if not all(map(_VARIABLE.fullmatch, self.env)):  # not shown: it may be NAME=SECRET
            raise BusError("bad-arguments", "Give --pass-env only the name of a variable.")
        seen: set[str] = set()
        for path in self.files:
            if not all(map(_FILE.fullmatch, path.split("/"))) or path.casefold() in seen:
                raise BusError("bad-arguments", f"`{path[:200]}` cannot name a component's file.")
            seen.add(path.casefold())
        if (size := sum(map(len, self.sources.values()))) > MOST_SOURCE_BYTES:
            raise BusError(
                "too-large",
                f"The source has {size:,} bytes, and a person is asked to read at most"
                f" {MOST_SOURCE_BYTES:,}. Split it, or install part of it as a library.",
            )

    def require_variables(self) -> None:
        if missing := [name for name in self.env if name not in os.environ]:
            absent = f"The bus was started without {missing[0]}. Set it, and start the bus again."
            raise BusError("start-failed", absent)

    def unpack(self, folder: Path) -> list[str]:
        """Returns the command that starts it."""
        folder.mkdir(mode=0o700, parents=True)
        for path, data in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        # -P: no module of the project stands in for one that was checked.
        python = [sys.executable, "-P", "-u", "-m"]
        if self.kind == "mcp":
            return [*python, f"{__package__}.bridge", *self.command]
        runner = [*python, f"{__package__}.component"] if self.kind == "python" else self.command
        return [*runner, str(folder / self.entry)]

    def described(self) -> str:
        """For the person who is asked."""
        lines = [f"Digest: {digest_of(self.encoded())}"]
        lines += [f"From: {self.origin}"] * bool(self.origin)
        lines += [f"It gets these variables: {', '.join(self.env)}"] * bool(self.env)
        if self.kind == "mcp":
            lines.append(f"An MCP server, whose code is not checked: {shlex.join(self.command)}")
        elif self.kind == "program":
            lines.append(f"Its types are not checked. It is run by: {shlex.join(self.command)}")
        lines.append("It runs with your rights, and again whenever the bus starts.")
        lines = [line.replace("\n", r"\n") for line in lines]
        sources = self.sources
        for path in sorted(self.files.keys() - sources.keys()):
            lines.append(f"Neither checked nor shown: {path} ({len(self.files[path]):,} bytes)")
        for path, data in sources.items():
            text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", errors="replace"))
            lines += "", f"--- {path}", text.rstrip("\n")
        return _UNUSUAL.sub(lambda found: _visible(found[0]), "\n".join(lines))


def _visible(character: str) -> str:
    is_seen = character.isprintable() and not _BLANK.match(character)
    return character if is_seen else ascii(character)[1:-1]


def name_from(stem: str) -> str:
    """Where that loses letters it ends in a hash, so that one file does not replace another."""
    name = re.sub(r"[^a-z0-9_-]", "-", stem.lower())
    if stem.isascii() and _NAME.fullmatch(name) and name not in (CORE, BUILDER):
        return name
    start = re.sub(r"^[^a-z]+", "", name)[:25].rstrip("-") or "tools"
    return f"{start}-{digest_of(os.fsencode(stem))[:6]}"


def digest_of(encoded: bytes) -> str:
    return sha256(encoded).hexdigest()
