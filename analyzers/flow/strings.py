"""Building text from parts, and what request data in it can still decide."""

import re
from functools import lru_cache

from .values import (
    HOST,
    SECRET,
    SQL,
    UNKNOWN_PART,
    UNLISTED,
    Fixed,
    Flow,
    Shape,
    Text,
)

_BEFORE_THE_PATH = re.compile(rf"|[\w{UNKNOWN_PART}]+:/?|([\w{UNKNOWN_PART}]+:)?//[^/?#]*")
_FORMAT_FIELD = re.compile(r"\{\{|\}\}|\{([^{}!:.\[]*)[^{}]*\}")
_PERCENT_FIELD = re.compile(r"%%|%(?:\((\w+)\))?[-+ #0-9.]*([a-zA-Z])")
_PRECISION = re.compile(r"\.\d+s?\}?$")
# Where SQL takes no bound value: in a statement about the schema, and as a table or a column.
_TAKES_A_NAME = re.compile(
    r"\s*(create|drop|alter|attach|truncate|pragma|use|grant|revoke)\s.*"
    r"|.*\b(from|into|update|join|by)\s+[\"`]?[\w.]*",
    re.I | re.S,
)
_LONGEST = 2000
_STATEMENT = re.compile(
    r"[\s(]*(select\s.*\sfrom|(insert|replace)\s+(or\s+\w+\s+)?into|update\s.*\sset|delete\s+from"
    r"|with\s.*\sas(?=\s*\()|(create|drop|alter)\s+(table|index|schema|view)"
    r"|(?-i:SELECT|INSERT|UPDATE|DELETE|PRAGMA|SET|ATTACH|TRUNCATE)(?=\s)|(?-i:BEGIN|COMMIT|VACUUM))"
    r"(?!\w)",
    re.I | re.S,
)
_VERB = re.compile(r"[\s(]*(select|insert|update|delete)\s", re.I)
_SAYS_MORE = re.compile(r";\s*\S|\b(nextval|setval)\b", re.I)


def plain_verb(sql: str) -> str | None:
    """The first word, if that alone says whether the statement reads or writes."""
    if (match := _VERB.match(sql)) is None or _SAYS_MORE.search(sql):
        return None
    verb = match[1].upper()
    return (
        None if re.search(r"\binto\b" if verb == "SELECT" else r"\bselect\b", sql, re.I) else verb
    )


@lru_cache(maxsize=4096)
def statement_in(text: str) -> Text | None:
    """If the text is SQL, as little of it as says whether it reads or writes."""
    if not _STATEMENT.match(text[:_LONGEST]):
        return None
    verb = plain_verb(text)
    return Text(f"{verb} {UNKNOWN_PART}" if verb else text)


def concatenate(parts: list[Flow]) -> Flow:
    text, marks, is_setting = "", 0, False
    for part in parts:
        ref = part.ref
        if part.marks:
            marks |= _dangers_after(text, part.marks)
        if type(ref) is Text:
            # A setting that is empty by default is not empty in a deployment.
            text += ref.text or UNKNOWN_PART * ref.is_setting
            is_setting |= ref.is_setting
        else:
            text += str(ref.value) if type(ref) is Fixed else UNKNOWN_PART
    return Flow(
        Text(text if len(text) < _LONGEST else text[:_LONGEST] + UNKNOWN_PART, is_setting), marks
    )


def _dangers_after(text: str, marks: int) -> int:
    if marks & HOST and not _BEFORE_THE_PATH.fullmatch(text[:200]):
        marks &= ~HOST
    if marks & SQL and not marks & UNLISTED and _TAKES_A_NAME.fullmatch(text[:_LONGEST]):
        marks &= ~SQL
    return marks


def under_spec(value: Flow, field: str) -> Flow:
    """`%.4s` and `{:.4}` truncate."""
    return value.without(SECRET) if value.marks & SECRET and _PRECISION.search(field) else value


def _filled(
    template: Flow,
    field: re.Pattern[str],
    positional: list[Flow],
    named: dict[str, Flow],
    rest: Flow,
) -> Flow:
    if type(template.ref) is not Text:
        return concatenate([template, *positional, *named.values(), rest])
    text, parts, end = template.ref.text, list[Flow](), 0
    remaining = iter(positional)
    for match in field.finditer(text):
        parts.append(Flow(Text(text[end : match.start()])))
        end = match.end()
        if match[0] in ("%%", "{{", "}}"):
            continue
        key = match[1] or ""
        if key.isdigit():
            value = positional[int(key)] if int(key) < len(positional) else rest
        else:
            value = named.get(key, rest) if key else next(remaining, rest)
        is_number = field is _PERCENT_FIELD and match[2] in "dif"
        parts.append(Flow() if is_number else under_spec(value, match[0]))
    result = concatenate([*parts, Flow(Text(text[end:]))])
    return Flow(result.ref, result.marks | template.marks)


def formatted(template: Flow, positional: list[Flow], named: dict[str, Flow], rest: Flow) -> Flow:
    """`template.format(...)`. `rest` stands for whatever was unpacked into the arguments."""
    return _filled(template, _FORMAT_FIELD, positional, named, rest)


def interpolated(template: Flow, values: Flow) -> Flow:
    """`template % values`."""
    ref = values.ref
    if type(ref) is Shape and ref.kind == "tuple":
        return _filled(template, _PERCENT_FIELD, [value for _, value in ref.fields], {}, Flow())
    if type(ref) is Shape and ref.kind == "dict" and ref.fields:
        return _filled(template, _PERCENT_FIELD, [values], dict(ref.fields), Flow())
    return _filled(template, _PERCENT_FIELD, [values], {}, Flow(None, values.marks))
