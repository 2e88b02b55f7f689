"""A command's input as click parameters, and back."""

from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args, get_origin

import click
import msgspec

from .command import In, Input, is_marked, without_none

_SCALARS = (str, int, float, bool, Path)


def parameters_of(shape: type[Input]) -> list[click.Parameter]:
    fields = msgspec.structs.fields(shape)
    return [_parameter(field) for field in fields if not is_marked(field, "mcp_only")]


def input_from(shape: type[In], values: dict[str, Any]) -> In:
    given: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, _Parsed):
            given[name] = value.content
        elif isinstance(value, tuple) and value:
            parts = cast("tuple[Any, ...]", value)
            given[name] = [x for p in parts for x in (p.content if isinstance(p, _Parsed) else [p])]
        elif value is not None and value != ():
            given[name] = value
    return shape(**given)


class _Parsed(msgspec.Struct):
    content: Any


class _Json(click.ParamType):  # pyright: ignore[reportMissingTypeArgument]
    """JSON text, or `@FILE`. For a list, each occurrence gives one item or an array of them."""

    name = "json"

    def __init__(self, shape: Any, many: bool) -> None:
        self._shape, self._many = shape, many

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, _Parsed):
            return value
        try:
            if value.startswith("@"):
                with click.open_file(value[1:], encoding="utf-8-sig") as file:
                    value = file.read()
            if self._many and not value.lstrip().startswith("["):
                value = f"[{value}]"
            shape = list[self._shape] if self._many else self._shape
            return _Parsed(msgspec.json.decode(value, type=shape))
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            self.fail(f"{error}. Give JSON, or @FILE for a file of it (@- for stdin).", param, ctx)


def _parameter(field: msgspec.structs.FieldInfo) -> click.Parameter:
    assert get_origin(field.type) is Annotated, f"{field.name} lacks option() or argument()"
    kind, meta = get_args(field.type)
    kind = without_none(kind)
    if many := get_origin(kind) is list:
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    elif kind in (int, float) and (meta.ge, meta.gt, meta.le) != (None, None, None):
        numbers = click.IntRange if kind is int else click.FloatRange
        kind = numbers(meta.gt if meta.ge is None else meta.ge, meta.le, min_open=meta.ge is None)
    elif kind not in _SCALARS:
        kind = _Json(kind, many)
    if is_marked(field, "positional"):
        words = meta.extra["complete"]
        return click.Argument(
            [field.name],
            type=kind,
            required=field.required,
            nargs=-1 if many else 1,
            help=meta.description,
            shell_complete=words
            and (lambda _, __, start: [w for w in words() if w.startswith(start)]),  # pyright: ignore
        )
    flag = f"--{field.name.replace('_', '-')}"
    if kind is bool:
        return click.Option([flag], is_flag=True, help=meta.description)
    return click.Option(
        [flag], type=kind, multiple=many, required=field.required, help=meta.description
    )
