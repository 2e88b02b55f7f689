"""The codemods for Python source. A place is the start of a node, as `ast` gives it."""

from __future__ import annotations

from importlib import import_module
from typing import ClassVar, Literal

import msgspec

from ..core.diagnostics import Edit, Place
from ..core.files import Snapshot
from .codemod import Codemod

PlaceholderStyle = Literal["qmark", "format", "numeric", "named"]


class PythonCodemod(Codemod, frozen=True):
    """Its first field is a place in the one file that it edits."""

    module: ClassVar[str]
    """In `codemods/`; its `edits` takes the parsed file, and then the fields."""

    @property
    def path(self) -> str:
        place: Place = msgspec.structs.astuple(self)[0]
        return place.file

    def from_other_files(self, snapshot: Snapshot) -> tuple[object, ...]:
        """Further arguments for the module. They are worked out on every run, so must be cheap."""
        return ()

    def depends_on(self, snapshot: Snapshot) -> object:
        return snapshot.files[self.path].digest, self.from_other_files(snapshot)

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        from .codemods.source import Unmendable, parsed

        find = import_module(f".codemods.{self.module}", __package__).edits
        arguments = (*msgspec.structs.astuple(self), *self.from_other_files(snapshot))
        try:
            return find(parsed(snapshot.files[self.path]), *arguments)
        except Unmendable:
            return []


class AwaitSleep(PythonCodemod, frozen=True):
    """`time.sleep(x)` becomes `await asyncio.sleep(x)`."""

    module = "await_sleep"
    call: Place

    @property
    def is_safe(self) -> bool:
        return True


class DropAsync(PythonCodemod, frozen=True):
    """An `async def` that awaits nothing becomes a `def`, which frameworks run in a thread."""

    module = "drop_async"
    function: Place

    def from_other_files(self, snapshot: Snapshot) -> tuple[object, ...]:
        from .codemods.awaited import is_awaited

        return (is_awaited(snapshot, self.function),)


class CompareDigest(PythonCodemod, frozen=True):
    """`==` or `!=` becomes `hmac.compare_digest`, with the same answer for any operands."""

    module = "compare_digest"
    comparison: Place

    @property
    def is_safe(self) -> bool:
        return True


class AddCookieFlags(PythonCodemod, frozen=True):
    module = "cookie_flags"
    call: Place
    flags: tuple[str, ...]


class BindSqlValues(PythonCodemod, frozen=True):
    """The values that are interpolated into the call's SQL become bound parameters."""

    module = "bind_sql"
    call: Place
    style: PlaceholderStyle
    tainted: tuple[str, ...]
    """The local names through which request data arrives."""

    def from_other_files(self, snapshot: Snapshot) -> tuple[object, ...]:
        from .codemods.sql_templates import imported_templates

        return (imported_templates(snapshot, self.path),)


class MoveAbove(PythonCodemod, frozen=True):
    """One registration comes to run before another in the same file."""

    module = "move_above"
    later: Place
    earlier: Place


class MoveDecoratorsBelow(PythonCodemod, frozen=True):
    module = "move_decorators"
    anchor: Place
    decorators: tuple[Place, ...]


class RenameParameter(PythonCodemod, frozen=True):
    module = "rename_parameter"
    function: Place
    old: str
    new: str
