"""What the executor's router serves, asked of the child that is about to be tested."""

import re
from typing import Any, NamedTuple

from ...analyzers.contracts.from_openapi import contracts_in
from ...analyzers.contracts.model import Contracts
from ...analyzers.routes.patterns import parse_regex, text_of


class Served(NamedTuple):
    method: str
    path: str


class Running(NamedTuple):
    routes: list[Served]
    documents: list[Contracts]


def running_from(answer: Any) -> Running:
    """`answer` is that of the operation `routers.served`."""
    routes = [Served(r["method"], "".join(map(_text, r["path"]))) for r in answer["routes"]]
    return Running(routes, [contracts_in(found, base) for base, found in answer["documents"]])


def _text(piece: list[str]) -> str:
    syntax, text = piece
    plain = text_of(parse_regex(text)) if syntax == "regex" else text
    return re.sub(r"<(?:[^<>]+:)?(\w+)>", r"{\1}", plain)
