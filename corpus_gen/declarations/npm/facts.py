"""What one `.d.ts` file declares, imports and exports."""

import msgspec

from ..records import Member

WHOLE = "*"
ASSIGNED = "="
"""The name under which `export = x` is kept."""


class Link(msgspec.Struct, array_like=True, gc=False):
    """A name in another module, or with no `source` in the same scope."""

    source: str
    name: str
    is_type_only: bool = False


class Declared(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    kind: str
    line: int
    head: str
    doc: str = ""
    bases: list[str] = []
    """What it extends. For a variable, the name of its type."""
    members: list[Member] = []
    scope: "Scope | None" = None  # of a namespace


class Scope(msgspec.Struct, array_like=True, gc=False):
    declared: dict[str, list[Declared]] = {}
    imports: dict[str, Link] = {}
    exports: dict[str, Link] = {}
    stars: list[Link] = []


class NpmIndex(msgspec.Struct):
    entries: dict[str, str] = {}
    """The file for each subpath that can be imported: `.`, `./server`."""
    files: dict[str, msgspec.Raw] = {}
    """Each file's `Scope`. That of `declare module "x"` is under `module:x`."""
    aliases: dict[str, str] = {}
    """The `imports` map of package.json, as patterns."""
