"""A public name with all that is known of it, and the answer that is made from such records."""

from typing import Literal, Protocol

import msgspec

from ...core.diagnostics import Record

Language = Literal["python", "typescript"]


class Signature(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """One `def`, or with no `parameters` any other declaration, which is then all in `head`."""

    head: str
    parameters: list[str] | None = None
    returns: str = ""
    notes: dict[str, str] = {}
    """The text of `Annotated[…, Doc(…)]`, by the name of the parameter or field."""


class Member(Record):
    name: str
    kind: str
    signatures: list[Signature]
    doc: str = ""
    inherited_from: str = ""


class Declaration(Record):
    name: str
    kind: str
    """class, function, variable, type or module; also interface, enum and namespace for npm."""
    language: Language
    modules: list[str]
    """Where it can be imported from, the best place first."""
    statement: str
    """The import, with `{module}` in place of one of `modules`."""
    package: str
    version: str
    signatures: list[Signature]
    doc: str = ""
    members: list[Member] = []
    file: str = ""
    """Relative to the package that defines it."""
    line: int = 0
    defined_in: str = ""
    """The name and version of that package, if it is another one."""
    unread_bases: list[str] = []

    @property
    def path(self) -> str:
        return f"{self.modules[0]}.{self.name}".lstrip(".")


class Match(Record):
    name: str
    statement: str = msgspec.field(name="import")
    kind: str
    declaration: str
    package: str
    version: str
    path: str
    doc: str = ""
    file: str = ""
    line: int = 0
    defined_in: str = ""
    also_from: list[str] = []
    left_out: str = ""


class Found(Record):
    matches: list[Match]
    total: int
    suggestions: list[str] = []
    notes: list[str] = []


class Source(Protocol):
    """Where declarations come from: a project's environment, or built corpora."""

    def at(self, module: str, name: str) -> list[Declaration]:
        """What this module offers under the name. With no module, the top-level module `name`."""
        ...

    def anywhere(self, name: str) -> list[Declaration]:
        """One for each definition and package that offers the name, the likeliest first."""
        ...

    def names(self, module: str) -> list[str]:
        """To suggest from: those of the module, or with no module all."""
        ...

    def notes(self) -> list[str]:
        """Why something that was asked for is not on offer."""
        ...
