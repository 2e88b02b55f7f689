"""What one module says, whatever else is installed and whichever Python runs it."""

import re

import msgspec

from ..records import Signature

When = tuple[str, ...]
"""Expressions that must all hold for a statement to run. They are evaluated at each lookup."""

LOADS = "__loads__"
"""In a condition, `__loads__("a", "b:c")` holds if `import a` and `from b import c` work."""

HOOK = "__getattr__"
"""In `ModuleFacts.lazy`, it has the modules that the hook itself imports."""

_NOT_AN_API = re.compile(r"(^|\.)(tests|conftest|test_\w+|testing\.(suite|plugin))(\.|$)|^setup$")


def is_public_module(name: str) -> bool:
    return "._" not in f".{name}" and not _NOT_AN_API.search(name)


class Definition(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    name: str
    kind: str
    line: int
    signatures: list[Signature]
    doc: str = ""
    bases: list[str] = []
    """Of a class. For a variable its class, and for a type what it stands for."""
    members: "list[tuple[When, Definition]]" = []
    value: str = ""
    """Of a variable, if it is another name or could decide a condition."""
    is_for_checkers: bool = False
    """In a stub, it probably does not exist at run time."""


class Binding(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A definition, an import, or with neither a `del`."""

    line: int
    when: When
    is_offered: bool = False
    module: str = ""
    name: str = ""  # empty where the module itself is bound
    definition: msgspec.Raw = msgspec.Raw(b"\xc0")


class Exports(msgspec.Struct, array_like=True, gc=False):
    """One statement's part of `__all__`."""

    when: When
    names: list[str]
    borrowed: list[str]  # what stands for the `__all__` of other modules
    removes: bool = False


class ModuleFacts(msgspec.Struct, array_like=True, gc=False):
    file: str
    doc: str = ""
    bindings: dict[str, list[Binding]] = {}
    stars: list[Binding] = []
    exports: list[Exports] = []
    has_all: bool = False
    """Whether `exports` is the whole of an `__all__`."""
    lazy: dict[str, list[str]] = {}
    """Names that a hook may serve, each with the strings that could say from where."""
    is_dynamic: bool = False
    """Whether it binds names in a way that reading cannot follow."""
    is_deprecated: bool = False
    """Whether it warns so when it is imported."""


class Need(msgspec.Struct, array_like=True, gc=False):
    """An import that runs when the module is loaded. With no `module`, the load fails."""

    when: When
    module: str
    names: list[str]
    problem: str = ""
    line: int = 0
    call: str = ""
    """A function of `module`, or of the one in `names`, that is called with no argument."""


class PackageIndex(msgspec.Struct):
    sources: dict[str, msgspec.Raw] = {}
    stubs: dict[str, msgspec.Raw] = {}
    compiled: dict[str, str] = {}
    needs: dict[str, msgspec.Raw] = {}
    names: str = ""
    """For each name that a module may offer, a line of it and such modules, after a newline."""
    gatherers: list[str] = []
    """The modules with a star import, which `names` does not see through."""
    gathers_abroad: bool = False
