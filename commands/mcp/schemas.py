"""A command's input as a tool's schema, and a call's arguments as that input."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Annotated, Any, cast, get_args

import msgspec

from ...core.errors import NifraError
from ...core.suggest import did_you_mean
from ..command import In, Input, is_marked, without_none

Schema = dict[str, Any]

# Most tools have these, and their names say enough.
_SELF_EVIDENT = frozenset({"limit", "offset", "noCache"})


@cache
def _offered(shape: type[Input]) -> type[msgspec.Struct]:
    """The input without its `cli_only` fields."""
    fields: list[tuple[str, Any, Any]] = []
    for field in msgspec.structs.fields(shape):
        if is_marked(field, "cli_only"):
            continue
        kind, meta = get_args(field.type)
        inner: Any = without_none(kind)
        annotated: Any = Annotated[inner, meta]  # msgspec puts no limit on an optional itself
        origin: dict[str, Any] = {
            "default": field.default,
            "default_factory": field.default_factory,
        }
        default = cast("object", msgspec.field(name=field.encode_name, **origin))
        fields.append((field.name, annotated if inner is kind else annotated | None, default))
    return msgspec.defstruct(shape.__name__, fields, kw_only=True, forbid_unknown_fields=True)


def schema_of(shape: type[Input]) -> Schema:
    """Short, since a client puts every schema in front of its model on every turn."""
    (top,), definitions = msgspec.json.schema_components([_offered(shape)], ref_template="{name}")
    schema = _shortened(top, definitions)
    for name in _SELF_EVIDENT & schema["properties"].keys():
        schema["properties"][name] = {"type": schema["properties"][name]["type"]}
    return schema


def _shortened(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    schema = dict(schema)
    choices = [choice for choice in schema.pop("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        schema = choices[0] | schema
    elif choices:
        schema["anyOf"] = [_shortened(choice, definitions) for choice in choices]
    if name := schema.pop("$ref", None):
        # Some clients follow no references. A struct inside itself is left open.
        schema = definitions.get(name, {"type": "object"}) | schema
        definitions = {other: part for other, part in definitions.items() if other != name}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _shortened(schema[key], definitions)
    if "properties" in schema:
        parts = schema["properties"].items()
        schema["properties"] = {name: _shortened(part, definitions) for name, part in parts}
    if "description" in schema:
        schema["description"] = schema["description"].removesuffix(" May be repeated.")
    if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
        schema["type"] = "string"
    return {
        key: value
        for key, value in schema.items()
        if key != "title" and (value or key not in ("default", "required"))
    }


def input_from(
    shape: type[In], arguments: Mapping[str, Any], beside: Collection[str], *, strict: bool = True
) -> In:
    """`beside` are the server's own arguments. Unless `strict`, "3" may stand for 3."""
    known = [*(field.encode_name for field in msgspec.structs.fields(_offered(shape))), *beside]
    listed = f"The arguments are: {', '.join(known) or 'none'}."
    for name in arguments:
        if name not in known:
            hint = did_you_mean(name, known)
            raise NifraError(f"There is no argument `{name[:100]}`.", hint + listed)
    # Some clients send null for each argument that they leave out.
    own = {k: value for k, value in arguments.items() if k not in beside and value is not None}
    try:
        return shape(**msgspec.structs.asdict(msgspec.convert(own, _offered(shape), strict=strict)))
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.?", " in `", str(error))
        remedy = f"Follow the tool's input schema. {listed}"
        for name, part in schema_of(shape)["properties"].items():
            if "enum" in part and problem.endswith(f" in `{name}`"):
                remedy = f"Use one of: {', '.join(part['enum'])}."
        raise NifraError(f"{problem}.", remedy) from None
