"""A schema as flat alternatives, with its references and unions resolved."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from .model import Schema, name_in

_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
ANY_KIND = "any value"
_COMPOSING = ("$ref", "allOf", "anyOf", "oneOf")
_DEEPEST = 40
_MOST_CHOICES = 200


class Choices:
    """A schema's alternatives by their JSON type. The same schema gives the same objects."""

    def __init__(self, named: dict[str, Schema]) -> None:
        self._named = named
        self._known: dict[int, dict[str, list[Schema]]] = {}

    def __call__(self, schema: Schema) -> dict[str, list[Schema]]:
        if id(schema) not in self._known:
            by_kind = self._known[id(schema)] = {}
            for choice in self._flat(schema, _DEEPEST):
                for kind in _kinds(choice):
                    by_kind.setdefault(kind, []).append(choice)
        return self._known[id(schema)]

    def _flat(self, schema: Schema, depth: int) -> Iterator[Schema]:
        own = {key: value for key, value in schema.items() if key not in _COMPOSING}
        parts: list[Schema] = [*schema.get("allOf", ())]
        parts += [self._named.get(name_in(schema), {})] * ("$ref" in schema)
        unions = [schema[key] for key in ("anyOf", "oneOf") if key in schema]
        groups = [*([part] for part in parts), *unions] if depth else []
        flat = ([c for part in group for c in self._flat(part, depth - 1)] for group in groups)
        return map(_merged, islice(product([own], *flat), _MOST_CHOICES))


def _merged(parts: tuple[Schema, ...]) -> Schema:
    whole = {key: value for part in parts for key, value in part.items()}
    whole["properties"] = {k: v for part in parts for k, v in part.get("properties", {}).items()}
    whole["required"] = [name for part in parts for name in part.get("required", ())]
    return whole


def _kinds(schema: Schema) -> list[str]:
    listed = values_listed(schema)
    declared: str | list[str] = schema.get("type") or [
        *dict.fromkeys(_KINDS.get(value.__class__, "object") for value in listed or ())
    ]
    implied = "object" if schema["properties"] else ANY_KIND
    return [declared] if isinstance(declared, str) else declared or [implied]


def values_listed(schema: Schema) -> list[Any] | None:
    return [schema["const"]] if "const" in schema else schema.get("enum")
