"""Committed OpenAPI documents and nifra manifests: the operations that they list, and where."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from ..core.config import table_at
from ..core.files import SourceFile

MANIFEST = "nifra.manifest.json"
NAMES = ("openapi.json", "openapi.yaml", "openapi.yml", MANIFEST)
METHODS = frozenset({"get", "put", "post", "delete", "patch", "options", "head", "trace"})
_JSON_KEY = re.compile(r'[\s,{]*?("(?:[^"\\]|\\.)*")\s*:\s*')


class Listing(msgspec.Struct):
    operations: list[tuple[str, str]] = []  # method and path; `*` where a `$ref` hides them
    bases: list[str] = []
    title: str = ""
    is_read: bool = False
    ids: dict[str, str] = {}  # each path's operation ids, as bare lower-case letters


class Member(NamedTuple):
    """A key and its value, as offsets into the text."""

    key: str
    start: int
    value_start: int
    end: int


class _Server(msgspec.Struct):
    url: str = ""
    variables: dict[str, dict[str, Any]] = {}


class _Info(msgspec.Struct):
    title: Any = ""


class _OpenApi(msgspec.Struct, rename="camel"):
    paths: dict[str, Any]
    info: _Info | None = None
    servers: list[_Server] | None = None
    base_path: str = ""


class _Route(msgspec.Struct):
    method: str
    path: str


class _Manifest(msgspec.Struct):
    version: int
    routes: list[_Route]


def text_of(file: SourceFile) -> str:
    return "\n".join(file.lines())


def read_listing(file: SourceFile) -> Listing:
    """One that is not read where the file is no such document: nothing can be shown from it."""
    try:
        if file.path.endswith(MANIFEST):
            manifest = msgspec.json.decode(text_of(file), type=_Manifest)
            operations = [(route.method.upper(), route.path) for route in manifest.routes]
            return Listing(operations, is_read=manifest.version == 1)
        if file.path.endswith(".json"):
            document = msgspec.json.decode(text_of(file), type=_OpenApi)
        else:
            document = msgspec.convert(_yaml("load", text_of(file)), _OpenApi)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return Listing()
    if "$ref" in document.paths:
        return Listing()
    items = {path: table_at(document.paths, path) for path in document.paths if path[:1] == "/"}
    operations = [
        ("*" if key == "$ref" else key.upper(), path)
        for path, item in items.items()
        for key in item
        if key in METHODS or key == "$ref"
    ]
    ids = {
        path: "".join(str(table_at(item, key).get("operationId", "")) for key in item)
        .replace("_", "")
        .lower()
        for path, item in items.items()
    }
    bases = [*map(_base_of, [*(document.servers or ()), _Server(document.base_path)])]
    return Listing(operations, bases, str(document.info.title) if document.info else "", True, ids)


def _base_of(server: _Server) -> str:
    url = server.url
    for name, variable in server.variables.items():
        url = url.replace(f"{{{name}}}", str(variable.get("default", "")))
    path = re.sub(r"^(\w+:)?//[^/]*", "", url).strip("/")
    return f"/{path}" if path else ""


def _yaml(verb: str, text: str) -> Any:
    import yaml

    # libyaml overflows the C stack on deep nesting, where Python's parser raises.
    is_deep = re.search(r"(?:[\[{]\s*|- ){100}", text)
    loader = yaml.SafeLoader if is_deep else getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        return getattr(yaml, verb)(text, loader)
    except yaml.YAMLError as error:
        raise ValueError from error


def members_at(path: str, text: str, *keys: str) -> list[Member]:
    """The members of the mapping that the keys lead to, in a document that `read_listing` read."""
    if path.endswith(".json"):
        start = 0
        for key in keys:
            start = next(m.value_start for m in _json_members(text, start) if m.key == key)
        return [*_json_members(text, start)]
    node = _yaml("compose", text)
    for key in keys:
        node = next((value for name, value in node.value if name.value == key), None)
        if node is None:  # merged in from an anchor
            return []
    return [
        Member(name.value, name.start_mark.index, value.start_mark.index, _yaml_end(value))
        for name, value in node.value
    ]


def _yaml_end(node: Any) -> int:
    """A block's own end lies past the comments that lead the next key."""
    while node.id != "scalar" and not node.flow_style:
        node = node.value[-1][1] if node.id == "mapping" else node.value[-1]
    return node.end_mark.index


def _json_members(text: str, start: int) -> Iterator[Member]:
    import json

    decoder = json.JSONDecoder()
    while match := _JSON_KEY.match(text, start):
        start = decoder.raw_decode(text, match.end())[1]
        yield Member(json.loads(match[1]), match.start(1), match.end(), start)
