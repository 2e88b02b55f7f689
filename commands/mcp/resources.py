"""The answers that a client can also attach as documents."""

from urllib.parse import parse_qsl

import msgspec
from mcp import types

from ...core.errors import NifraError
from ..command import Context
from .tools import MOST_CHARACTERS, answer

MEDIA_TYPE = "application/json"
_COMMANDS = {
    "routes": ("The app's routes, read from its source.", "dir,path,method,offset,limit"),
    "openapi": ("The app's OpenAPI description. Reading it runs the app.", "dir,path"),
}


def resources() -> list[types.Resource]:
    return [
        types.Resource(name=name, uri=f"nifra://{name}", description=about, mime_type=MEDIA_TYPE)
        for name, (about, _) in _COMMANDS.items()
    ]


def templates() -> list[types.ResourceTemplate]:
    return [
        types.ResourceTemplate(
            name=name,
            uri_template=f"nifra://{name}{{?{query}}}",
            description=about,
            mime_type=MEDIA_TYPE,
        )
        for name, (about, query) in _COMMANDS.items()
    ]


def read(uri: str, server: Context) -> str:
    address, _, query = uri.partition("?")
    known = {f"nifra://{name}": name for name in _COMMANDS}
    if address not in known:
        raise NifraError(f"There is no resource {uri[:200]}.", f"Read {' or '.join(known)}.")
    arguments = dict(parse_qsl(query))
    result = answer(known[address], arguments, server, MOST_CHARACTERS, strict=False)
    return msgspec.json.encode(result).decode()
