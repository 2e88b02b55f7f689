"""A route's contract, whether an OpenAPI document or the source describes it."""

import re
from collections.abc import Iterator
from typing import Any, cast

from ...core.diagnostics import Record

Schema = dict[str, Any]
"""JSON Schema 2020-12. An empty one says nothing. A `$ref` is `REF` and a key of `schemas`."""

REF = "#/schemas/"
JSON = "application/json"
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
PATH_PARAMETER = re.compile(r"\{([^{}/]*)\}")
_ONE_SCHEMA = ("items", "additionalProperties", "not", "contains", "propertyNames")
_MANY_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED_SCHEMAS = ("properties", "patternProperties")


class Parameter(Record, rename={"source": "in"}):
    name: str
    source: str  # path, query, header or cookie
    required: bool
    schema: Schema


class Body(Record):
    media_type: str
    required: bool
    schema: Schema


class Contract(Record):
    parameters: list[Parameter] = []
    body: Body | None = None
    responses: dict[str, Schema] = {}  # by status, for a JSON answer
    secured: bool = False  # the document asks for credentials, and offers no way without


class Contracts(Record):
    operations: dict[str, Contract] = {}  # by `operation_key`
    schemas: dict[str, Schema] = {}


def shape_of(path: str) -> str:
    """The path without its parameters' names, which no caller sends."""
    return PATH_PARAMETER.sub("{}", path)


def operation_key(method: str, path: str) -> str:
    return f"{method.upper()} {shape_of(path)}"


def subschemas(schema: Schema) -> Iterator[Schema]:
    """Those directly inside. A key of `properties` is a name, never a keyword."""
    inner: list[Any] = [schema.get(key) for key in _ONE_SCHEMA]
    for key in (*_MANY_SCHEMAS, *_NAMED_SCHEMAS):
        group: Any = schema.get(key) or []
        inner += cast("Schema", group).values() if isinstance(group, dict) else group
    return (cast("Schema", item) for item in inner if isinstance(item, dict))


def schemas_in(contract: Contract) -> list[Schema]:
    inputs = [*contract.parameters, *filter(None, [contract.body])]
    return [*(part.schema for part in inputs), *contract.responses.values()]


def name_in(schema: Schema) -> str:
    """The name that the schema refers to, if it is a reference."""
    return str(schema.get("$ref", "")).removeprefix(REF)
