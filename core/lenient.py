"""Reading other tools' files: one that is missing or broken just says nothing."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .config import parse_toml, table_at
from .files import read_source
from .reading import decode_marked

# What is never closed runs to the end of the text, which is then searched only once.
_STRING = r'("(?:\\.|[^"\\])*+"?)'
_COMMENT, _TRAILING_COMMA = r"//[^\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*[\]}])"


def decoded(data: bytes) -> str:
    """With plain line ends, and without a byte order mark."""
    return decode_marked(data, "replace").replace("\r\n", "\n").replace("\r", "\n")


def text_at(path: str | Path) -> str:
    return decoded(read_source(str(path), "").data)


def names_at(folder: str | Path) -> list[str]:
    """Sorted."""
    with suppress(OSError, ValueError):
        return sorted(os.listdir(folder))
    return []


def toml_at(path: str | Path) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return parse_toml(text_at(path).encode())
    return {}


def json_at(path: str | Path) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return table_at(json.loads(text_at(path)))
    return {}


def plain_json(text: str) -> str:
    """Without the comments and trailing commas that tsconfig.json and its like may have."""
    for extra in (_COMMENT, _TRAILING_COMMA):
        text = re.sub(f"{_STRING}|{extra}", r"\1", text, flags=re.S)
    return text
