"""One schema for all of a request: what its contract declares, and what its code reads."""

import re
from typing import Any

from ...analyzers.contracts.choices import ANY_KIND
from ...analyzers.contracts.model import (
    FORM,
    JSON,
    MULTIPART,
    PATH_PARAMETER,
    Contract,
    Schema,
)
from .facts import RouteFacts
from .samples import Samples, inside

_NUMERIC = re.compile(r"(^|_)(count|limit|offset|page|size|qty|quantity|amount|price|age)$")
_FILE: Schema = {"type": "string", "format": "binary"}


def _holder() -> Schema:
    return {"type": "object", "properties": {}, "required": []}


def request_schema(path: str, contract: Contract, fixed: set[str]) -> Schema:
    whole = _holder()

    def add(source: str, name: str, schema: Schema, is_required: bool) -> None:
        holder = whole["properties"].setdefault(source, _holder())
        holder["properties"][name] = schema
        if is_required:
            holder["required"].append(name)
            whole["required"] = [*dict.fromkeys((*whole["required"], source))]

    in_path = [p for p in contract.parameters if p.source == "path"]
    by_name = {p.name: p.schema for p in in_path}
    for name in PATH_PARAMETER.findall(path):
        add("path", name, by_name.get(name, {"type": "string"}), True)
    for p in contract.parameters:
        is_fixed = {"header": p.name.lower() in fixed, "path": True}.get(p.source, False)
        if not is_fixed and p.schema.get("format") != "mask":  # which would cut the answer down
            add(p.source, p.name, p.schema, p.required)
    if contract.body:
        whole["properties"]["body"] = contract.body.schema
        whole["required"] += ["body"] * contract.body.required
    return whole


def guessed_media_type(route: RouteFacts) -> str:
    sources = {read.source for read in route.reads}
    if "file" in sources:
        return MULTIPART
    return FORM if "form" in sources and "body" not in sources else JSON


def add_reads(
    sources: dict[str, Any], method: str, route: RouteFacts, fixed: set[str], samples: Samples
) -> None:
    declared = samples.choices(sources["body"])[0] if "body" in sources else None
    takes_fields = method not in ("GET", "WS") and not (
        declared and (declared[1].get("properties") or declared[0] not in ("object", ANY_KIND))
    )
    body = _holder()
    for read in route.reads:
        if read.source in ("body", "form", "file"):
            holder = body
        elif read.name and not (read.source == "header" and read.name.lower() in fixed):
            holder = sources.setdefault(read.source, _holder())
        else:
            continue
        if read.name:
            values = (
                inside(declared[1], "additionalProperties") if declared and holder is body else {}
            )
            schema = (
                _FILE
                if read.source == "file"
                else values or read.schema or _typed(read.name, route)
            )
            holder["properties"].setdefault(read.name, schema)
        else:
            model = samples.choices(read.schema)[0][1]
            holder["properties"].update(model.get("properties", {}))
            holder["required"] += model.get("required", [])
    reads_body = any(read.source in ("body", "form", "file") for read in route.reads)
    if takes_fields and (
        reads_body or (not declared and not route.is_enforced and method != "DELETE")
    ):
        sources["body"] = body


def _typed(name: str, route: RouteFacts) -> Schema:
    if re.search(r"(^|_)(id|pk)$", name):
        return {"type": ["integer", "string"]}
    held_against = [h.value for h in route.hints if h.name == name and not h.is_length]
    is_number = not isinstance(held_against[0], str) if held_against else _NUMERIC.search(name)
    return {"type": "integer"} if is_number else {}
