"""What a schema refuses. A message names the place and the rule, never the value."""

import json
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

from ...analyzers.contracts.model import REF, Schema
from .regexes import matches
from .trees import Place, is_holder, members

_JSONSCHEMA: Any = import_module("jsonschema")
_STANDARD = _JSONSCHEMA.Draft202012Validator.VALIDATORS
_KINDS = {dict: "an object", list: "an array", str: "a string", bool: "a boolean"}
_WORDS = ("", "true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "null", "none")
_MARKS = {"email": "@", "uuid": "0123456789", "date": "0123456789", "date-time": "0123456789"}
_MOST_ERRORS = 50
_LONGEST_RULE = 120


class Breach(NamedTuple):
    place: Place
    problem: str

    @property
    def where(self) -> str:
        """The same for every item of an array."""
        text = "".join("[]" if isinstance(key, int) else f".{key}" for key in self.place)
        return text.removeprefix(".")


def _refusal(message: str = "") -> Any:
    return _JSONSCHEMA.ValidationError(message)


def _pattern(_: Any, pattern: str, value: Any, __: Schema) -> Iterator[Any]:
    if isinstance(value, str) and not matches(pattern, value):
        yield _refusal()


def _multiple_of(_: Any, step: float, value: Any, __: Schema) -> Iterator[Any]:
    """0.07 is a multiple of 0.01, though not in binary."""
    with suppress(TypeError, ArithmeticError):
        if abs(value / step - round(value / step)) > 1e-6:
            yield _refusal()


def _required_unless(*excuses: str) -> Any:
    def required(validator: Any, names: list[str], value: Any, schema: Schema) -> Iterator[Any]:
        for name in names if validator.is_type(value, "object") else ():
            field = dict(members(schema.get("properties", {}).get(name)))
            if name not in value and not any(excuse in field for excuse in excuses):
                error = _refusal()
                error.path.append(name)
                yield error

    return required


def _coercing_type(validator: Any, wanted: Any, value: Any, schema: Schema) -> Iterator[Any]:
    """Frameworks read "1" as a number, 1 as true or as text, and 1.5 as 1."""
    kinds = {wanted} if isinstance(wanted, str) else {*wanted}
    is_plain = value is not None and not is_holder(value) and kinds - {"object", "array", "null"}
    if is_plain and ("string" in kinds or not isinstance(value, str) or _reads_as_other(value)):
        return
    yield from _STANDARD["type"](validator, wanted, value, schema)


def _reads_as_other(text: str) -> bool:
    with suppress(ValueError):
        float(text)
        return True
    return text.strip().lower() in _WORDS


def _tidied(keyword: str) -> Any:
    """Frameworks may strip text, or change its case, before they check it."""
    strict = _pattern if keyword == "pattern" else _STANDARD[keyword]

    def check(validator: Any, rule: Any, value: Any, schema: Schema) -> Iterator[Any]:
        forms = [value]
        if isinstance(value, str):
            forms += value.strip(), value.strip().lower(), value.strip().upper()
        if all(any(True for _ in strict(validator, rule, form, schema)) for form in forms):
            yield _refusal()

    return check


def _loose_enum(_: Any, listed: list[Any], value: Any, __: Schema) -> Iterator[Any]:
    text = str(value).strip().lower()
    is_number = isinstance(value, str) and _reads_as_other(value) and text != ""
    if not any(
        one == value or str(one).lower() == text or (is_number and not isinstance(one, str))
        for one in listed
    ):
        yield _refusal()


def _loose_const(validator: Any, only: Any, value: Any, schema: Schema) -> Iterator[Any]:
    return _loose_enum(validator, [only], value, schema)


def _unchecked(*_: object) -> None:
    """A set drops what is in it twice."""


def _plainly_not(_: Any, name: str, value: Any, __: Schema) -> Iterator[Any]:
    """Libraries differ on what a format takes, but none takes a date without a digit."""
    if isinstance(value, str) and name in _MARKS and not {*_MARKS[name]} & {*value}:
        yield _refusal()


def _present_properties(validator: Any, fields: Schema, value: Any, schema: Schema) -> Any:
    """Null or nothing for an optional field is commonly read as leaving it out."""
    if validator.is_type(value, "object"):
        needed = schema.get("required", ())
        value = {k: v for k, v in value.items() if k in needed or v not in (None, "")}
    return _STANDARD["properties"](validator, fields, value, schema)


# A `oneOf` has lost its discriminator, and generators write it for unions that overlap.
_COMMON = {"pattern": _pattern, "multipleOf": _multiple_of, "oneOf": _STANDARD["anyOf"]}
_OfResponses = _JSONSCHEMA.validators.extend(
    _JSONSCHEMA.Draft202012Validator, _COMMON | {"required": _required_unless("writeOnly")}
)
_OfRequests = _JSONSCHEMA.validators.extend(
    _JSONSCHEMA.Draft202012Validator,
    _COMMON
    | {keyword: _tidied(keyword) for keyword in ("pattern", "maxLength")}
    | {
        "type": _coercing_type,
        "format": _plainly_not,
        "properties": _present_properties,
        "required": _required_unless("readOnly", "default"),
        "uniqueItems": _unchecked,
        "enum": _loose_enum,
        "const": _loose_const,
    },
)


class Validators:
    def __init__(self, named: dict[str, Schema]) -> None:
        self._named = named
        self._built: dict[int, Any] = {}
        self._conforming: set[tuple[str, int]] = set()
        self._of_responses = _JSONSCHEMA.validators.extend(_OfResponses, {"$ref": self._once})
        self.is_unreadable = False

    def of_request(self, schema: Schema, value: Any) -> list[Breach]:
        """Only what no framework's coercion explains."""
        return self._breaches(_OfRequests, schema, value)

    def of_response(self, schema: Schema, value: Any) -> list[Breach]:
        return self._breaches(self._of_responses, schema, value)

    def _once(self, validator: Any, reference: str, value: Any, schema: Schema) -> Iterator[Any]:
        """A list is read again after each write, and all but one of its items are known."""
        if (key := (reference, hash(repr(value)))) in self._conforming:
            return
        named = self._named.get(reference.removeprefix(REF))
        errors = [
            *islice(
                _STANDARD["$ref"](validator, reference, value, schema)
                if named is None
                else validator.descend(value, named),
                _MOST_ERRORS,
            )
        ]
        if not errors:
            self._conforming.add(key)
        yield from errors

    def _breaches(self, kind: Any, schema: Schema, value: Any) -> list[Breach]:
        if id(schema) not in self._built:
            nowhere = import_module("referencing").Registry()  # the default one fetches URLs
            self._built[id(schema)] = kind({**schema, "schemas": self._named}, registry=nowhere)
        errors = islice(self._built[id(schema)].iter_errors(value), _MOST_ERRORS)
        try:
            found = [_breach(_deepest(error)) for error in errors]
        except Exception:  # a broken schema can raise anything
            self.is_unreadable, found = True, []
        return [*{breach.where: breach for breach in found}.values()]


def _deepest(error: Any) -> Any:
    """Of a union, what is wrong with the member that the value comes nearest to."""
    while error.context:
        error = max(error.context, key=lambda e: (len(e.path), e.validator != "type"))
    return error


def _breach(error: Any) -> Breach:
    place, rule = tuple(error.absolute_path), json.dumps(error.validator_value, default=str)
    if error.validator == "required":
        return Breach(place, "is missing")
    if error.validator == "type":
        kind = _KINDS.get(
            error.instance.__class__, "null" if error.instance is None else "a number"
        )
        return Breach(place, f"is {kind}, where the type is {rule}")
    shown = "" if len(rule) > _LONGEST_RULE else f": {rule}"
    return Breach(place, f"breaks its {error.validator or 'schema'}{shown}")
