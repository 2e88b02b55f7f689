"""Values as JSON has them. All else, such as a date or a decimal, keeps the server's own text."""

import json
from typing import Any

from psycopg import postgres
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader

_AS_THE_DRIVER_LOADS_THEM = ("bool", "int2", "int4", "int8", "oid", "float4", "float8", "bytea")
_LARGEST_STRUCTURE = 200_000
_MOST_NESTED = 100


class _Text(Loader):
    def load(self, data: Buffer) -> Any:
        return bytes(data).decode(errors="replace")


class _Json(_Text):
    def load(self, data: Buffer) -> Any:
        text = super().load(data)
        if len(text) > _LARGEST_STRUCTURE:
            return text
        try:
            value = json.loads(text, parse_float=_number)
            json.dumps(value, ensure_ascii=False).encode()  # fails on half a surrogate pair
        except (ValueError, RecursionError):
            return text
        return text if _is_deep(value) else value


def _number(text: str) -> float | str:
    """A number that a float would round stays text."""
    return float(text) if len(text) <= 19 and abs(float(text)) < 1e300 else text


def _is_deep(value: Any) -> bool:
    level: list[Any] = [value]
    for _ in range(_MOST_NESTED):
        holders: list[Any] = [item for item in level if isinstance(item, list | dict)]
        level = [item for h in holders for item in (h.values() if hasattr(h, "values") else h)]
        if not level:
            return False
    return True


def load_as_json(adapters: AdaptersMap) -> None:
    for known in postgres.types:
        if known.name not in _AS_THE_DRIVER_LOADS_THEM:
            adapters.register_loader(known.oid, _Json if known.name in ("json", "jsonb") else _Text)
