"""What an agent's tool call does, and how it is shown to whoever approves it."""

import json
import os
import re
from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path
from typing import Any, cast

from acp import schema

from ....core.cache import STATE_FOLDER
from ...protocol import Capability
from ...secrecy import is_secret_file

Call = schema.ToolCallUpdate

_CAPABILITIES: dict[str | None, Capability] = {
    "read": "read",
    "search": "read",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
    "execute": "execute",
    "fetch": "fetch",
}
_NAMES_A_PATH = re.compile(
    r"(path|file|filename|dir|directory|cwd|source|destination|target)s?$", re.I
)
_MOST_COMPARED_LINES = 20_000


def capability_of(call: Call, root: Path) -> Capability:
    """`--allow read,edit` covers only files that are known to be the project's, and no secrets."""
    capability = _CAPABILITIES.get(call.kind, "other")
    if capability not in ("read", "edit"):
        return capability
    paths = [
        *(location.path for location in call.locations or ()),
        *(diff.path for diff in _diffs(call)),
        *_paths_in(call.raw_input),
    ]
    if not paths or not all(_is_ordinary(path, root) for path in paths):
        return "other"
    return "edit" if any(_diffs(call)) else capability


def name_of(call: Call) -> str:
    return call.title or call.name or call.kind or "a tool"


def input_of(call: Call) -> str:
    return _as_text(call.raw_input)


def output_of(call: Call) -> str:
    return "\n".join(_texts(call)) or _as_text(call.raw_output)


def detail_of(call: Call) -> str:
    places = (":".join(str(p) for p in (at.path, at.line) if p) for at in call.locations or ())
    parts = (*places, _as_text(call.raw_input, 2), *_texts(call), *map(_compared, _diffs(call)))
    return "\n".join(filter(None, parts))


def _diffs(call: Call) -> Iterator[schema.Diff]:
    return (part for part in call.content or () if isinstance(part, schema.Diff))


def _texts(call: Call) -> Iterator[str]:
    for part in call.content or ():
        if isinstance(part, schema.Content) and isinstance(part.content, schema.TextContentBlock):
            yield part.content.text


def _as_text(value: Any, indent: int | None = None) -> str:
    if value is None or value == {}:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def _compared(diff: schema.Diff) -> str:
    old, new = (text.split("\n") if text else [] for text in (diff.old_text, diff.new_text))
    if len(old) + len(new) > _MOST_COMPARED_LINES:  # comparing is not linear
        return f"{diff.path} becomes:\n{diff.new_text}"
    return "\n".join(unified_diff(old, new, diff.path, diff.path, lineterm="")) or diff.path


def _paths_in(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in cast(dict[str, Any], value).items():
            yield from _paths_in(inner, name)
    elif isinstance(value, list):
        for inner in cast(list[Any], value):
            yield from _paths_in(inner, key)
    elif isinstance(value, str) and _NAMES_A_PATH.search(key):
        yield value


def _is_ordinary(path: str, root: Path) -> bool:
    if path.startswith(("~", "$")) or "://" in path:  # the agent may expand it
        return False
    try:
        parts = Path(os.path.realpath(root / path)).relative_to(root).parts
    except (OSError, ValueError):
        return False
    is_secret = any(map(is_secret_file, (Path(path).name, *parts[-1:])))
    return not is_secret and {".git", STATE_FOLDER}.isdisjoint(part.lower() for part in parts)
