"""The tools that change files: write and edit. Each proposes a diff."""

import asyncio
import os
import re
from bisect import bisect_left
from difflib import unified_diff
from functools import partial

from ....core.atomic import write_atomically
from ....core.redaction import MASK
from ...toolkit import ToolFailed
from .hiding import visible_lines
from .text_files import MAX_FILE_BYTES, TextFile, open_text, with_line_feeds
from .tools import Call, Proposal, Tool, object_schema, text_field

MASK_REFUSAL = f"{MASK} stands for a secret and cannot be written. Edit the text around it."
_MOST_PLACES = 1000


def _write(call: Call) -> Proposal | str:
    file = open_text(call.surroundings.root, call.arguments["path"], may_be_new=True)
    content: str = call.arguments["content"]
    if MASK in content and any(call.redactor.spans(file.text)):
        raise ToolFailed(MASK_REFUSAL)
    if file.raw:
        content = file.with_own_line_ends(with_line_feeds(content.removeprefix("\ufeff")))
    return _proposal(call, file, content)


def _edit(call: Call) -> Proposal | str:
    file = open_text(call.surroundings.root, call.arguments["path"])
    old, new = (with_line_feeds(call.arguments[name]) for name in ("old", "new"))
    places = _places(call, file.text, old)
    if not places:
        missing = "`old` is not in the file. Read it again, and copy the text exactly."
        raise ToolFailed(MASK_REFUSAL if MASK in old else missing)
    if len(places) > 1 and not call.arguments.get("all"):
        raise ToolFailed(f"`old` is there {len(places)} times. Give more of it, or set `all`.")
    if len(places) * len(new) > MAX_FILE_BYTES:
        raise ToolFailed("The file would be too large.")
    # By position, so that the other lines of a file with mixed line ends keep theirs.
    returns = [found.start() - n for n, found in enumerate(re.finditer("\r\n", file.raw))]
    bounds = [0, *(at for start in places for at in (start, start + len(old))), len(file.raw)]
    bounds = [at + bisect_left(returns, at) for at in bounds]
    kept = (file.raw[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
    return _proposal(call, file, file.with_own_line_ends(new).join(kept))


def _places(call: Call, text: str, old: str) -> list[int]:
    """Outside the secrets, which could otherwise be guessed letter by letter, or cut in two."""
    letters = [*text]
    for start, end in call.redactor.spans(text):
        letters[start:end] = "\0" * (end - start)
    found = [] if "\0" in old else [*re.finditer(re.escape(old), "".join(letters))]
    if len(found) > _MOST_PLACES:
        raise ToolFailed(f"`old` is there more than {_MOST_PLACES} times. Give more of it.")
    return [match.start() for match in found]


def _proposal(call: Call, file: TextFile, raw: str) -> Proposal | str:
    root, data = call.surroundings.root, file.encoded(raw)
    name = file.path.relative_to(root).as_posix()
    if raw.count(MASK) > file.raw.count(MASK):
        raise ToolFailed(MASK_REFUSAL)
    if len(data) > MAX_FILE_BYTES or "\0" in raw:
        raise ToolFailed("The file would be too large, or not text.")
    if data == file.data:
        return f"{name} has that text already."
    if file.data is not None and not os.access(file.path, os.W_OK):
        raise ToolFailed(f"{name} is read-only.")

    async def carry_out() -> str:
        """It never waits, so that no write can land after the turn was cancelled."""
        if open_text(root, call.arguments["path"], may_be_new=True) != file:
            raise ToolFailed(f"{name} changed while the question waited. Read it again.")
        try:
            file.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file.path, data)
        except OSError as error:
            raise ToolFailed(f"{name} cannot be written: {error.strerror}.") from None
        return f"{name} is written."

    def lines_of(text: str) -> list[str]:
        """A diff may cut a key in two. What is new is left for the host to mask, or to refuse."""
        known = (span for span in call.redactor.spans(text) if text[slice(*span)] in old)
        return visible_lines(text, known) if text else []

    old = file.text
    before, after = lines_of(old), lines_of(with_line_feeds(raw))
    diff = "\n".join(unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm=""))
    action = f"{'Create' if file.data is None else 'Edit'} {name}"
    return Proposal(action, diff or "No line differs but for secrets and line ends.", carry_out)


_PATH = {"path": text_field("From the project's root")}
TOOLS = (
    Tool(
        "write",
        "Create a text file, or replace all of one.",
        object_schema(_PATH | {"content": text_field("The whole text")}, {}),
        "edit",
        partial(asyncio.to_thread, _write),
    ),
    Tool(
        "edit",
        "Replace a piece of a text file.",
        object_schema(
            _PATH
            | {"old": text_field("The exact text, without line numbers", minLength=1)}
            | {"new": text_field("What takes its place")},
            {"all": {"type": "boolean", "description": "Wherever `old` is, not in just one place"}},
        ),
        "edit",
        partial(asyncio.to_thread, _edit),
    ),
)
