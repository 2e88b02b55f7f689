"""A typed function as a tool: its schema, and the check of its arguments."""

import inspect
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec
from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ..sdk import Declared
from .service import Served
from .threads import in_thread
from .wire import BusError, ToolSpec

_MOST_FAULTS = 10


class _Terse(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def served(declared: Declared) -> Served:
    """Raises TypeError for a parameter that JSON cannot give."""
    function, timeout, needs_approval, hidden = declared
    try:
        adapter: TypeAdapter[dict[str, Any]] = TypeAdapter(_collector_for(function))
        schema = adapter.json_schema(schema_generator=_Terse)
    except PydanticUserError as error:
        raise TypeError(f"JSON cannot give a parameter. {error.message.split('. ')[0]}") from None
    validate, is_async = adapter.validator.validate_json, inspect.iscoroutinefunction(function)

    def run(given: msgspec.Raw) -> Awaitable[object]:
        try:
            arguments = validate(bytes(given), strict=True)
        except ValidationError as error:
            raise BusError("bad-arguments", _faults_of(error)) from None
        return function(**arguments) if is_async else in_thread(partial(function, **arguments))

    about = inspect.getdoc(function) or ""
    return Served(ToolSpec(function.__name__, about, schema, timeout, needs_approval, hidden), run)


def _collector_for(function: Callable[..., Any]) -> Any:
    """A function of the same parameters, which gives its arguments back."""
    hints = get_type_hints(function, include_extras=True)
    parameters: list[inspect.Parameter] = []
    for one in inspect.signature(function).parameters.values():
        if one.name not in hints or one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
            raise TypeError(f"`{one.name}` needs a type, and must be one that is given by name")
        parameters.append(one.replace(kind=one.KEYWORD_ONLY, annotation=_noted(hints[one.name])))

    def collect(**arguments: object) -> dict[str, object]:
        return arguments

    collect.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportFunctionMemberAccess]
    collect.__annotations__ = {one.name: one.annotation for one in parameters}
    return collect


def _noted(kind: Any) -> Any:
    """The text in `Annotated[int, "..."]` is its description."""
    texts = [e for e in get_args(kind)[1:] if get_origin(kind) is Annotated and isinstance(e, str)]
    return Annotated[kind, Field(description=texts[0])] if texts else kind


def _faults_of(error: ValidationError) -> str:
    faults = error.errors()[:_MOST_FAULTS]
    places = (".".join(map(str, fault["loc"])) or "args" for fault in faults)
    texts = (re.sub("keyword (only )?", "", fault["msg"]) for fault in faults)
    return " ".join(f"`{place}`: {text}." for place, text in zip(places, texts, strict=True))
