"""One call of each command, as its MCP tool takes it. A test holds that none is missing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from nifra.commands.catalog import load_command
from nifra.commands.command import is_marked

from .edits import edit_handler

Shop = Literal["untouched", "reset", "served"]
"""Which copy of the example: `reset` is restored before each run, `served` runs `nifra dev`."""


class Call(NamedTuple):
    says: str  # in the answer on the example, as compact JSON
    arguments: dict[str, Any] = {}
    shop: Shop = "untouched"
    change: Callable[[Path], None] = lambda _: None  # to a `reset` copy, before each run
    reads: bool = False  # whether it is timed on the real app too


def _edit_a_handler(shop: Path) -> None:
    edit_handler(shop / "shop/services/orders.py", "place")


def _add_a_fixable_mistake(shop: Path) -> None:
    with (shop / "shop/deps.py").open("a") as file:
        file.write("\nSPARE = 1  # nifra: ignore[NF-S007] no longer needed\n")


def _remove(name: str) -> Callable[[Path], None]:
    return lambda shop: (shop / name).unlink()


HOLDS = '"ok":true'
CALLS = {
    "assure": Call(HOLDS, reads=True),
    "capabilities check": Call(HOLDS, reads=True),
    "capabilities explain": Call("db.write", {"route": ["POST /api/orders"]}, reads=True),
    "capabilities snapshot": Call('"routes":13', {}, "reset", _remove("capabilities.lock.json")),
    "check": Call('"typecheck":"pass"', reads=True),
    "context": Call("POST /api/orders", reads=True),
    "corpus build": Call('"package":"shop"', {}, "reset"),
    "db audit": Call("entries", {}, "served"),
    "db query": Call('"rows":[[0]]', {"sql": "SELECT count(*) FROM orders"}, "served"),
    "db role": Call("sqlite", {}, "served"),
    "db schema": Call("price_cents", {}, "served"),
    "dev": Call("Serving at", {"port": 0}, "reset"),  # until it says so
    "docs": Call("baseline", {"query": "accept existing findings baseline"}, reads=True),
    "doctor": Call(HOLDS, reads=True),
    "errors": Call("ZeroDivisionError", {}, "served"),
    "example": Call("UploadFile", {"task": "upload a file"}),
    "explain": Call("ZeroDivisionError", {}, "served"),
    "fix": Call("NF-C009", {"unsafe": True}, "reset", _add_a_fixable_mistake, reads=True),
    "hydrate": Call(HOLDS, {"path": "/page"}, "served"),
    "init": Call("shop.main:app", {}, "reset"),
    "init-agents": Call("AGENTS.md", {}, "reset"),
    "inspect": Call("/crash", {}, "served"),
    "invariants": Call(HOLDS),
    "learn": Call("nifra check"),
    "levels": Call('"achieved":4', reads=True),
    "logs": Call("about to crash", {}, "served"),
    "manifest diff": Call(HOLDS),
    "manifest emit": Call(HOLDS, {}, "reset", _remove("nifra.manifest.json")),
    "manifest verify": Call(HOLDS),
    "openapi": Call("/api/orders"),
    "prove": Call("POST /api/orders", {}, "reset", _edit_a_handler),
    "render": Call("<h1>", {"path": "/page"}, "served"),
    "routes": Call("/api/orders", reads=True),
    "rule": Call("shadowed-route", {"code": "NF-R002"}),
    "run": Call('"status":200', {"method": "GET", "path": "/api/health"}),
    "test": Call(HOLDS),
    "types": Call("include_router", {"name": "fastapi.APIRouter"}, reads=True),
    "ws": Call("hello", {"path": "/echo", "send": ["hello"]}, "served"),
}


def as_words(name: str, arguments: dict[str, Any]) -> list[str]:
    """The same call on the command line."""
    words = [*name.split(), "--json"]
    for field in msgspec.structs.fields(load_command(name).input):
        given = arguments.get(field.encode_name, [])
        flag = [] if is_marked(field, "positional") else [f"--{field.name.replace('_', '-')}"]
        for value in given if isinstance(given, list) else [given]:
            words += flag if value is True else [*flag, str(value)]
    return words
