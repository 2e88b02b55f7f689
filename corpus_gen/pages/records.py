"""What the docs and examples corpora hold."""

from typing import Literal, NamedTuple

import msgspec

from ...core.diagnostics import Record

Kind = Literal["recipe", "guide", "docstring"]


class Entry(Record):
    title: str
    package: str
    version: str
    kind: Kind
    source: str
    """The file, relative to its package."""


class Section(Entry):
    text: str
    line: int = 0


class Example(Entry):
    code: str
    about: str = ""
    line: int = 0
    file: str = ""
    """The name that the page gives to `code`."""
    files: dict[str, str] = {}
    """Other files of the page that `code` imports."""
    imports: list[str] = []
    """The top-level modules that it imports."""
    checked_with: dict[str, str] = {}
    """The version of each distribution that it imports."""


class Snippet(msgspec.Struct):
    """An example that pyright has yet to see."""

    example: Example
    is_whole: bool
    """It parses, and no name in it is plainly undefined."""
    is_warning: bool = False
    """The page shows it as what not to do."""
    skip: str | None = None
    """The reason in its skip marker."""

    @property
    def may_be_served(self) -> bool:
        return self.is_whole and not self.is_warning and self.skip is None


class Corpus(NamedTuple):
    name: str
    version: str
    sections: list[Section]
    snippets: list[Snippet]
