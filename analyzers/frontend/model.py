"""The frontend as rules see it. It is cached apart, so that editing Python never rebuilds it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeVar

import msgspec

from ...core.diagnostics import Place, Suppression
from ...core.files import SCRIPT_SUFFIXES, digest_of
from .urls import HOLE

if TYPE_CHECKING:
    from ..analysis import Analysis
    from .program import Program

T = TypeVar("T")

Kind = Literal["raw", "wrapped", "typed", "generated"]
Correction = tuple[Place, str, str]  # where, the text there, and its new text


class Request(msgspec.Struct, array_like=True):
    """One call to an API."""

    place: Place
    kind: Kind
    methods: list[str]  # any one of them; none where it is not known
    path: str  # root-relative, with the holes of `urls`
    literals: list[tuple[str, Place]]  # the source text that the path was built from
    client: str = ""  # for a typed client, what its calls have in common
    is_base_known: bool = True
    method_literal: tuple[str, Place] | None = None  # where the call itself spells it
    could_be_typed: bool = False

    @property
    def label(self) -> str:
        return f"{' or '.join(self.methods)} {HOLE.sub('{…}', self.path)}".lstrip()

    @property
    def names_a_template(self) -> bool:
        """Whether the path is a key of the schema. One with a number in it was filled by hand."""
        is_filled = any(segment[:1].isdigit() for segment in self.path.split("/"))
        return self.kind == "generated" or (self.kind == "typed" and not is_filled)


class UntypedClient(msgspec.Struct, array_like=True):
    place: Place
    callee_end: Place
    type_name: str = ""  # none where no generated `paths` type can be told
    type_source: str = ""  # none where the type is imported already
    last_import: Place | None = None  # its end


class Mismatch(msgspec.Struct):
    request: Request
    nearest: int  # an index in the route table
    allowed: list[str]  # the methods with which the path is served
    correction: Correction | None = None


class Contract(msgspec.Struct):
    raw: list[tuple[Request, int]] = []  # each with its route
    unknown: list[Mismatch] = []


class Edge(msgspec.Struct, array_like=True):
    """An import."""

    place: Place
    target: str
    names_only_types: bool = False  # the target declares each imported name as a type


Crossing = list[Edge]  # from the import that leaves the frontend to the one that enters the backend


class Notes(msgspec.Struct):
    suppressions: dict[str, list[Suppression]] = {}
    problems: list[tuple[Place, str]] = []
    untyped_clients: list[UntypedClient] = []
    makes_requests: bool = False


class Frontend:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.scripts = analysis.snapshot.ending_in(*SCRIPT_SUFFIXES)

    @cached_property
    def _digest(self) -> bytes:
        files = self.scripts + self.analysis.snapshot.ending_in(".json")
        return digest_of([(file.path, file.digest) for file in files])

    def memo(self, name: str, key: object, shape: type[T], compute: Callable[[], T]) -> T:
        """`compute()`, or its cached result if neither the key nor the frontend has changed."""
        return self.analysis.cache.memo(f"frontend-{name}", (self._digest, key), shape, compute)

    @cached_property
    def program(self) -> Program:
        from .program import Program

        return Program(self)

    @cached_property
    def notes(self) -> Notes:
        if not self.scripts:
            return Notes()
        return self.memo("notes", None, Notes, lambda: self.program.notes())

    @cached_property
    def requests(self) -> list[Request]:
        return self.memo("requests", None, list[Request], lambda: self.program.requests)

    @cached_property
    def contract(self) -> Contract:
        if not self.notes.makes_requests:
            return Contract()
        from .contract import contract_of

        return contract_of(self.analysis)

    @cached_property
    def crossings(self) -> list[Crossing]:
        boundaries = self.analysis.workspace.config.boundaries
        if not (boundaries.frontend and boundaries.backend):
            return []
        from .boundaries import crossings_of

        return crossings_of(self.analysis)
