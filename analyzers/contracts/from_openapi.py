"""Contracts from an OpenAPI 3.1, 3.0 or Swagger 2 document."""

from typing import Any

from .model import (
    FORM,
    JSON,
    REF,
    Body,
    Contract,
    Contracts,
    Parameter,
    Schema,
    operation_key,
    schemas_in,
    subschemas,
)

Document = dict[str, Any]

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
_NOT_OF_A_SCHEMA = ("name", "in", "required", "collectionFormat")


def contracts_in(document: Document, base: str = "") -> Contracts:
    """`base` is where the app is mounted. The document's schemas are changed in place."""
    base += document.get("basePath", "").rstrip("/")
    named: Document = document.get("components", {}).get("schemas", document.get("definitions", {}))
    found = Contracts({}, named)
    for path, item in document.get("paths", {}).items():
        for method in (method for method in _METHODS if method in item):
            contract = _contract(document, item[method], item.get("parameters", []))
            found.operations[operation_key(method, base + path)] = contract
    pending = [*named.values(), *(s for c in found.operations.values() for s in schemas_in(c))]
    while pending:
        _modernise(schema := pending.pop())
        pending += subschemas(schema)
    return found


def _contract(document: Document, operation: Document, shared: list[Document]) -> Contract:
    declared = [_followed(document, p) for p in (*shared, *operation.get("parameters", []))]
    parameters = [
        Parameter(name, source, p.get("required", False), _parameter_schema(p))
        for (name, source), p in {(p["name"], p["in"]): p for p in declared}.items()
    ]
    ways_in: list[Document] = operation.get("security", document.get("security")) or [{}]
    return Contract(
        [p for p in parameters if p.source not in ("body", "formData")],
        _body(_followed(document, operation.get("requestBody", {}))) or _swagger_body(parameters),
        {
            str(status): _response_schema(_followed(document, response))
            for status, response in operation.get("responses", {}).items()
        },
        secured=all(ways_in),
    )


def _followed(document: Document, part: Document) -> Document:
    if "$ref" not in part:
        return part
    for key in part["$ref"].split("/")[1:]:
        document = document.get(key, {})
    return document


def _parameter_schema(parameter: Document) -> Schema:
    if "content" in parameter:  # the value is JSON within text
        return {"type": "string"}
    inline = {key: value for key, value in parameter.items() if key not in _NOT_OF_A_SCHEMA}
    return parameter.get("schema", inline)


def _body(declared: Document) -> Body | None:
    content: Document = declared.get("content", {})
    media_type = min(content, key=lambda name: "json" not in name, default=None)
    if media_type is None:
        return None
    return Body(media_type, declared.get("required", False), content[media_type].get("schema", {}))


def _swagger_body(parameters: list[Parameter]) -> Body | None:
    for parameter in parameters:
        if parameter.source == "body":
            return Body(JSON, parameter.required, parameter.schema)
    return body_of_fields(FORM, [p for p in parameters if p.source == "formData"])


def body_of_fields(media_type: str, fields: list[Parameter]) -> Body | None:
    required = [field.name for field in fields if field.required]
    properties = {field.name: field.schema for field in fields}
    schema = {"type": "object", "properties": properties, "required": required}
    return Body(media_type, bool(required), schema) if fields else None


def _response_schema(response: Document) -> Schema:
    content: Document = response.get("content", {})
    as_json = next((described for name, described in content.items() if "json" in name), response)
    return as_json.get("schema", {})


def _modernise(schema: Schema) -> None:
    """To draft 2020-12."""
    if isinstance(schema.get("$ref"), str):
        schema["$ref"] = REF + schema["$ref"].rpartition("/")[2]
    schema.pop("discriminator", None)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if schema.get("type") == "file":
        schema.update(type="string", format="binary")
    if schema.pop("nullable", False):
        inner = {key: schema.pop(key) for key in [*schema] if key not in ("readOnly", "writeOnly")}
        schema["anyOf"] = [inner, {"type": "null"}]
