"""Which tool belongs to which component, and which names are taken."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import msgspec

from ...core.redaction import Redactor
from ...core.suggest import did_you_mean
from .builds import Build
from .store import Spawned
from .wire import BusError, ToolSpec, encode

BUILT_IN = frozenset(
    {"read", "list", "grep", "edit", "write", "shell", "git"}
    | {"builder_build", "core_spawn", "core_remove", "core_status", "plugin_install", "result_read"}
)
_MOST_BYTES = 200_000


class Listed(NamedTuple):
    svc: str
    spec: ToolSpec


def catalog_of(components: Iterable[Spawned]) -> dict[str, Listed]:
    return {spec.name: Listed(one.name, spec) for one in components for spec in one.tools}


def listing_of(components: Iterable[Spawned]) -> list[dict[str, Any]]:
    listed = catalog_of(components).values()
    return [{"svc": svc, **msgspec.to_builtins(spec)} for svc, spec in listed]


def find_tool(name: str, catalog: dict[str, Listed]) -> Listed:
    if name not in catalog:
        hint = did_you_mean(name[:100], catalog)
        raise BusError("unknown-tool", f"There is no tool `{name[:100]}`. {hint}".rstrip())
    return catalog[name]


def require_free(names: Iterable[str], build: Build, components: Iterable[Spawned]) -> None:
    """A component may take the names of the one that it replaces."""
    others = catalog_of(one for one in components if one.name != build.name)
    owners = {name: f"the component `{listed.svc}`" for name, listed in others.items()}
    owners |= dict.fromkeys(BUILT_IN, "a built-in tool")
    for name in names:
        if name.startswith("nifra_"):
            owners[name] = "nifra, as is every name that starts with `nifra_`"
        if name.startswith("mcp_") and build.kind != "mcp":
            owners[name] = "MCP servers, as is every name that starts with `mcp_`"
        if name in owners:
            raise BusError(
                "name-clash", f"The name `{name}` is taken by {owners[name]}. Rename it."
            )
        owners[name] = "another tool of the same component"


def specs_from(tools: object, redactor: Redactor) -> list[ToolSpec]:
    """A provider refuses a whole request for one bad tool, so none gets into the catalog."""
    from jsonschema import Draft202012Validator, SchemaError

    if len(encode(tools)) > _MOST_BYTES:
        raise BusError("too-large", f"Its tools take more than {_MOST_BYTES:,} bytes to describe.")
    try:
        specs = msgspec.convert(_redacted(tools, redactor), list[ToolSpec])
    except msgspec.ValidationError as error:
        raise BusError("bad-arguments", f"Its list of tools is wrong: {error}.") from None
    if not specs:
        raise BusError("bad-arguments", "It has no tools.")
    validator: Any = Draft202012Validator
    for spec in specs:
        try:
            validator.check_schema(
                spec.schema, format_checker=None
            )  # a pattern may not be Python's
            fault = "" if spec.schema.get("type") == "object" else "its type is not `object`"
        except SchemaError as error:
            fault = error.message[:500]
        if fault:
            raise BusError("bad-arguments", f"The schema of `{spec.name}` is wrong: {fault}.")
    return specs


def _redacted(value: object, redactor: Redactor) -> object:
    """A default may come from the environment. A parameter's name says nothing here."""
    if isinstance(value, dict):
        return {k: _redacted(v, redactor) for k, v in cast("dict[str, object]", value).items()}
    if isinstance(value, list):
        return [_redacted(item, redactor) for item in cast("list[object]", value)]
    return redactor.code(value) if isinstance(value, str) else value
