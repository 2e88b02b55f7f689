"""JSON Schema for annotations, models and serializers, read from the source."""

import re
from typing import Literal

from ..evaluation.annotated import split_annotated
from ..evaluation.classes import (
    enum_members,
    enum_value,
    fields_of,
    find_in_class,
    is_enum,
    library_bases,
    mro_of,
)
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Class, External, Generic, Object, Seq, Value, library_key
from ..python.text import last_name
from ..routes.serializers import SerializerField, is_serializer, serializer_fields
from ..routes.signature import declare, type_text
from .model import REF, Schema

Direction = Literal["input", "partial", "output"]

_TYPES = {
    "string": "str bytes SecretStr StrictStr constr HttpUrl AnyUrl AnyHttpUrl CharField TextField"
    " SlugField URLField RegexField",
    "integer": "int StrictInt conint PositiveInt NonNegativeInt IntegerField BigIntegerField"
    " SmallIntegerField PositiveIntegerField PositiveSmallIntegerField AutoField BigAutoField",
    "number": "float StrictFloat confloat PositiveFloat FloatField",
    "boolean": "bool StrictBool BooleanField",
    "array": "list List set Set frozenset FrozenSet Sequence tuple Tuple ListField",
    "object": "dict Dict Mapping DictField",
}
_FORMATS = {
    "uuid": "UUID UUID4 UUIDField",
    "date-time": "datetime AwareDatetime DateTimeField",
    "date": "date DateField",
    "email": "EmailStr EmailField",
    "binary": "UploadFile UploadedFile",
}
_PLAIN: dict[str, Schema] = {
    **{name: {"type": kind} for kind, names in _TYPES.items() for name in names.split()},
    **{n: {"type": "string", "format": f} for f, names in _FORMATS.items() for n in names.split()},
}
_BOUNDS = {
    "ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum",
    "min_value": "minimum", "max_value": "maximum",
}  # fmt: skip
_LIMITS = {
    "integer": _BOUNDS,
    "number": _BOUNDS,
    "string": {"min_length": "minLength", "max_length": "maxLength", "pattern": "pattern"},
    "array": {"min_length": "minItems", "max_length": "maxItems"},
}
_MODELS = ("BaseModel", "SQLModel", "Schema", "Struct", "TypedDict")
_DEEPEST = 12


class TypeSchemas:
    def __init__(self, m: Machine, named: dict[str, Schema]) -> None:
        self._m = m
        self._named = named
        self._names: dict[tuple[Class, str], str] = {}
        self._argument: Value = MISSING  # what the type variable of the model being read stands for

    def inherits(self, cls: Value, prefix: str) -> bool:
        return any(base.last.startswith(prefix) for base in library_bases(self._m, cls))

    def of_field(self, kind: Value, options: Object | None, direction: Direction) -> Schema:
        schema = self.of_type(kind, direction) if kind is not None else {}
        return _limited(schema, options)

    def of_type(self, kind: Value, direction: Direction, depth: int = _DEEPEST) -> Schema:
        members, metadata = split_annotated(self._m, kind)
        choices = [self._of_member(member, direction, depth) for member in members if depth]
        if not (choices and all(choices)):
            return {}
        schema: Schema = choices[0] if len(choices) == 1 else {"anyOf": choices}
        for options in metadata:
            _limited(schema, options)
        return schema

    def _of_member(self, member: Value, direction: Direction, depth: int) -> Schema:
        m = self._m
        origin, arguments = member, list[Value]()
        if isinstance(member, Generic):
            origin, arguments = m.read(member.origin), [*map(m.read, member.arguments)]
        last = library_key(origin).rpartition(".")[2]
        if origin is None:
            return {"type": "null"}
        if last == "Literal" or (isinstance(origin, Class) and is_enum(m, origin)):
            values = [enum_value(m, value) for value in arguments or enum_members(m, origin)]
            is_known = values and all(isinstance(v, str | int | None) for v in values)
            return {"enum": values} if is_known else {}
        if isinstance(origin, Class):
            return self._reference(origin, arguments, direction)
        if last == "TypeVar" and self._argument is not MISSING:
            return self.of_type(self._argument, direction, depth - 1)
        schema = _limited({**_PLAIN.get(last, {})}, origin)
        if arguments and schema.get("type") == "array" and last.lower() != "tuple":
            schema["items"] = self.of_type(arguments[0], direction, depth - 1)
        elif arguments and schema.get("type") == "object":
            schema["additionalProperties"] = self.of_type(arguments[-1], direction, depth - 1)
        return schema

    def _reference(self, cls: Class, arguments: list[Value], direction: Direction) -> Schema:
        m = self._m
        if not (is_serializer(m, cls) or self._is_model(cls)):
            return {}
        is_bound = len(arguments) == 1 and not library_key(arguments[0]).endswith(".TypeVar")
        argument = arguments[0] if is_bound else self._argument if len(arguments) == 1 else MISSING
        written = "" if argument is MISSING else re.sub(r"\W+", "_", f"[{type_text(m, argument)}]")
        key = cls, f"{written}.{direction}"
        if key not in self._names:
            name = cls.node.name + key[1]
            name = self._names[key] = cls.name + key[1] if name in self._named else name
            self._named[name] = {}  # a model may hold itself
            outer, self._argument = self._argument, argument
            read = self._of_serializer if is_serializer(m, cls) else self._of_model
            self._named[name] = read(cls, direction)
            self._argument = outer
        return {"$ref": REF + self._names[key]}

    def _is_model(self, cls: Class) -> bool:
        """One whose fields are all in the project, and go by their own names."""
        m = self._m
        bases = [base for base in mro_of(m, cls) if not isinstance(base, Class)]
        is_plain = all(isinstance(base, External) and base.last in _MODELS for base in bases)
        return is_plain and bool(bases or cls.node.decorators)

    def _of_model(self, cls: Class, direction: Direction) -> Schema:
        m = self._m
        properties: Schema = {}
        required: list[str] = []
        for name, (node, scope) in fields_of(m, cls).items():
            written = last_name(node.annotation) if node.annotation else ""
            if name[0] == "_" or name == "model_config" or written == "ClassVar":
                continue
            default = m.read(find_in_class(m, cls, name))
            field = declare(m, name, node.annotation, scope, default)
            options = field.options.arguments if field.options else None
            is_left_out = direction == "output" and options and options.get(None, "exclude")
            if is_left_out or library_key(default).endswith(".Relationship"):
                continue
            own_alias = "serialization_alias" if direction == "output" else "validation_alias"
            alias = options and (options.get(None, own_alias) or options.get(None, "alias"))
            name = alias if isinstance(alias, str) else name
            properties[name] = self.of_field(field.type, field.options, direction)
            required += [name] * (field.required and written != "NotRequired")
        return {"type": "object", "properties": properties, "required": required}

    def _of_serializer(self, cls: Class, direction: Direction) -> Schema:
        if (
            direction == "output"
            and find_in_class(self._m, cls, "to_representation") is not MISSING
        ):
            return {}
        hidden_by = "write_only" if direction == "output" else "read_only"
        fields = [f for f in serializer_fields(self._m, cls) if f.option(hidden_by) is not True]
        return {
            "type": "object",
            "properties": {f.name: self._of_serializer_field(f, direction) for f in fields},
            "required": [f.name for f in fields if direction != "partial" and f.is_required],
        }

    def _of_serializer_field(self, field: SerializerField, direction: Direction) -> Schema:
        declared = field.declaration if isinstance(field.declaration, Object) else field.column
        if not isinstance(declared, Object):
            return {}
        schema = self.of_type(declared.maker, direction)
        if direction != "output":  # a stored value need not keep to them
            _limited(schema, declared)
            schema = self._of_choices(field) or schema
        elif schema.get("format") == "email":
            del schema["format"]
        if field.option("many") is True:
            schema = {"type": "array", "items": schema}
        may_be_null = field.option("allow_null") is True or field.option("null") is True
        return {"anyOf": [schema, {"type": "null"}]} if schema and may_be_null else schema

    def _of_choices(self, field: SerializerField) -> Schema:
        """Where they are values, or pairs of a value and its label."""
        m, listed = self._m, field.option("choices")
        items = [*map(m.read, listed)] if isinstance(listed, Seq) else []
        firsts = (m.read(item[0]) if isinstance(item, Seq) and item else item for item in items)
        values = [enum_value(m, value) for value in firsts]
        values += [""] * bool(values and (field.option("blank") or field.option("allow_blank")))
        is_multiple = "Multiple" in library_key(field.declaration)
        is_grouped = any(
            isinstance(item, Seq) and isinstance(m.read(item[-1]), Seq) for item in items if item
        )
        is_known = values and all(isinstance(value, str | int) for value in values)
        return {"enum": values} if is_known and not (is_multiple or is_grouped) else {}


def _limited(schema: Schema, options: Value) -> Schema:
    """With the bounds that `Field(...)`, `Query(...)` or the like gives."""
    for choice in schema.get("anyOf", [schema]) if isinstance(options, Object) else ():
        for option, keyword in _LIMITS.get(choice.get("type"), {}).items():
            value = options.arguments.get(None, option)
            if isinstance(value, str if keyword == "pattern" else int | float):
                choice[keyword] = value
    return schema
