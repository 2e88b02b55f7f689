"""A call of a function that the project lists under `tools`."""

from __future__ import annotations

import dataclasses
import inspect
import json
from contextlib import suppress
from importlib import import_module
from typing import Any, get_type_hints

from .channel import Message
from .loading import Wait, attribute_of


def call(reference: str, arguments: Message, wait: Wait) -> Any:
    module, _, name = reference.partition(":")
    function = attribute_of(import_module(module), name)
    hints: dict[str, Any] = {}
    with suppress(NameError, TypeError):  # annotations that only a type checker can read
        hints = get_type_hints(function)
    result = function(**{key: _typed(value, hints.get(key)) for key, value in arguments.items()})
    result = wait(result) if inspect.isawaitable(result) else result
    return json.loads(json.dumps(result, default=_plain), parse_constant=str)


def _typed(value: Any, kind: Any) -> Any:
    if hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    return kind(**value) if isinstance(kind, type) and dataclasses.is_dataclass(kind) else value


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return [*value] if hasattr(value, "__iter__") and not isinstance(value, bytes) else str(value)
