"""A typed function as a tool: its schema, and the check of its arguments."""

import inspect
from collections.abc import Awaitable
from copy import deepcopy
from functools import partial
from pathlib import PurePath
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from ..sdk import Declared
from .service import Served
from .threads import in_thread
from .wire import UNREADABLE, BusError, ToolSpec


def served(declared: Declared) -> Served:
    """Raises TypeError for a parameter that JSON cannot give."""
    function = declared.function
    hints = get_type_hints(function, include_extras=True)
    fields = [_field(p, hints.get(p.name)) for p in inspect.signature(function).parameters.values()]
    shape = msgspec.defstruct("_Arguments", fields, kw_only=True, forbid_unknown_fields=True)
    decode = msgspec.json.Decoder(shape, dec_hook=_convert).decode
    is_async = inspect.iscoroutinefunction(function)

    def run(given: msgspec.Raw) -> Awaitable[object]:
        try:
            arguments = msgspec.structs.asdict(decode(given))
        except UNREADABLE as error:
            raise BusError("bad-arguments", f"The arguments are wrong: {error}.") from None
        return function(**arguments) if is_async else in_thread(partial(function, **arguments))

    spec = ToolSpec(
        function.__name__,
        inspect.getdoc(function) or "",
        _schema_of(shape),
        declared.timeout,
        declared.needs_approval,
        declared.hidden,
    )
    return Served(spec, run)


def _field(parameter: inspect.Parameter, kind: Any) -> tuple[Any, ...]:
    is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    if kind is None or not is_named:
        raise TypeError(f"`{parameter.name}` needs a type, and must be one that is given by name")
    if get_origin(kind) is Annotated:
        for text in (extra for extra in get_args(kind)[1:] if isinstance(extra, str)):
            kind = Annotated[kind, msgspec.Meta(description=text)]
    default = parameter.default
    if default is parameter.empty:
        return parameter.name, kind
    if type(default).__hash__ is None:
        default = msgspec.field(default_factory=partial(deepcopy, default))
    return parameter.name, kind, default


def _convert(kind: Any, value: Any) -> object:
    """A path, or a model of pydantic."""
    return kind(value) if issubclass(kind, PurePath) else kind.model_validate(value)


def _schema_of(shape: type[msgspec.Struct]) -> dict[str, Any]:
    """Providers want the object itself at the top, and no reference to it."""
    definitions: dict[str, Any] = {}

    def describe(kind: Any) -> dict[str, Any]:
        if issubclass(kind, PurePath):
            return {"type": "string"}
        if not hasattr(kind, "model_json_schema"):
            raise TypeError(f"JSON cannot give a {kind.__name__}")
        model = kind.model_json_schema()
        definitions.update(model.pop("$defs", {}))
        return model

    definitions |= msgspec.json.schema_components([shape], schema_hook=describe)[1]
    schema = definitions.pop(shape.__name__)
    del schema["title"]
    return schema | ({"$defs": definitions} if definitions else {})
