"""A call of a function that the project lists under `tools`."""

from __future__ import annotations

import dataclasses
import inspect
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import Enum
from importlib import import_module
from pathlib import PurePath
from typing import Any, cast, get_args, get_origin, get_type_hints
from uuid import UUID

from .channel import Message
from .loading import Wait, attribute_of


def call(reference: str, arguments: Message, wait: Wait) -> Any:
    module, _, name = reference.partition(":")
    function = attribute_of(import_module(module), name)
    given = _members(arguments, function)
    parameters = inspect.signature(function).parameters.values()
    by_position = [given.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
    result = function(*by_position, **given)
    result = wait(result) if inspect.isawaitable(result) else result
    return json.loads(json.dumps(result, default=_plain), parse_constant=str)


def _members(values: Message, owner: Any) -> Message:
    hints: dict[str, Any] = {}
    with suppress(NameError, TypeError):  # annotations that only a type checker can read
        hints = get_type_hints(owner)
    return {key: _typed(value, hints.get(key)) for key, value in values.items()}


def _typed(value: Any, kind: Any) -> Any:
    """JSON as the annotated type. A union of several types is left as it is."""
    origin = get_origin(kind) or kind
    inner = [part for part in get_args(kind) if part not in (type(None), ...)]
    if value is None:
        return None
    if origin in (list, set, frozenset, tuple):
        items = (_typed(item, inner[0] if len(inner) == 1 else None) for item in value)
        return cast("Any", origin)(items)
    if origin is dict and inner:
        return {_typed(key, inner[0]): _typed(item, inner[-1]) for key, item in value.items()}
    if type(None) in get_args(kind) and len(inner) == 1:
        return _typed(value, inner[0])
    if inner or not isinstance(kind, type):
        return value
    if validate := getattr(kind, "model_validate", None):
        return validate(value)
    if dataclasses.is_dataclass(kind):
        return kind(**_members(value, kind))
    made = cast("Any", kind)
    if issubclass(kind, date):
        return made.fromisoformat(value)
    return made(value) if issubclass(kind, (Enum, PurePath, UUID, Decimal, int, float)) else value


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(cast("Message", value))
    is_several = isinstance(value, Iterable) and not isinstance(value, bytes)
    return [*cast("Any", value)] if is_several else str(cast("object", value))
