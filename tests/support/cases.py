"""Small projects, several to a text file.

    === what the case shows
    option: value
    --- path/of/a/file.py
    its content

Text before the first case is a comment.
"""

import re
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    topic: str  # the name of the file that holds it
    title: str
    options: dict[str, str]
    files: dict[str, str]

    def __str__(self) -> str:
        return f"{self.topic}: {self.title}"


def cases_in(folder: Path) -> list[Case]:
    return [
        _parse(path.stem, text)
        for path in sorted(folder.glob("*.txt"))
        for text in re.split(r"(?m)^=== ", path.read_text(encoding="utf-8"))[1:]
    ]


def _parse(topic: str, text: str) -> Case:
    head, *files = re.split(r"(?m)^--- ", text)
    title, *options = head.strip().split("\n")
    return Case(
        topic,
        title,
        dict(option.split(": ", 1) for option in options),
        dict(file.split("\n", 1) for file in files),
    )
