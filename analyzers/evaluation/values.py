"""What the interpreter computes with. Text, numbers, booleans and None stand for themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final

from ...core.diagnostics import Place
from ..python import nodes as n

if TYPE_CHECKING:
    from .arguments import Arguments

Value = Any
PRIMITIVES: Final = (str, int, float, bytes, type(None))
MISSING: Final[Value] = object()


@dataclass(eq=False, slots=True)
class Condition:
    """One arm of a branch that the defaults leave undecided, or switch off."""

    place: Place
    off: bool = False
    opposite: Condition | None = None
    settled: bool = False  # found to hold after all
    exit: str | None = None  # how the default path left, where this is what it skipped


Conditions = tuple[Condition, ...]


@dataclass(eq=False, slots=True)
class Unknown:
    reason: str
    prefix: str = ""  # for text: the part that is known to come first


@dataclass(eq=False, slots=True)
class Default:
    """A primitive that comes from a setting, so a deployment may change it."""

    value: Value


@dataclass(eq=False, slots=True)
class Maybe:
    """An item that is in its collection only under these conditions."""

    value: Value
    conditions: Conditions


@dataclass(eq=False, slots=True)
class Either:
    options: list[Maybe]


@dataclass(eq=False, slots=True)
class Lazy:
    """Computed when someone needs it. A put-off call keeps its callee and arguments."""

    compute: Callable[[], Value] | None
    conditions: Conditions = ()
    callee: Value = None
    arguments: Arguments | None = None
    result: Value = MISSING


class Seq(list[Value]):
    """A list, tuple or set."""

    __slots__ = ("kind",)

    def __init__(self, items: Iterable[Value] = (), kind: str = "list") -> None:
        super().__init__(items)
        self.kind = kind

    def __hash__(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return len(self)


class Dict(dict[Value, Value]):
    open = False  # it may hold keys that are not known
    holds_settings = False
    make_missing: Value = None  # a defaultdict's factory
    methods: Mapping[str, Callable[[Dict, Arguments], Value]] = {}  # for a library's subclass

    def __hash__(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return 0


@dataclass(eq=False, slots=True)
class Scope:
    module: Module
    parent: Scope | None = None
    vars: dict[str, Value] = field(default_factory=dict[str, Value])
    function: Function | None = None
    owner: Class | None = None  # set in a class body
    eager: bool = False  # it may register routes, so nothing in it is put off or skipped
    outer_names: dict[str, Scope] | None = None  # `global` and `nonlocal`
    view: Scope | None = None  # what put-off assignments see: the names before any rebinding
    results: list[Maybe] = field(default_factory=list[Maybe])
    yielded: Seq | None = None
    followed_default: bool = False


class Module:
    def __init__(self, key: str, name: str, path: str) -> None:
        self.key = key
        self.name = name
        self.path = path
        self.scope = Scope(self)
        self.library_stars: list[str] = []
        self.loading = True
        self.loaded_under: Condition | None = None


@dataclass(eq=False, slots=True)
class Function:
    node: n.FunctionDef
    scope: Scope
    owner: Class | None = None
    attrs: dict[str, Value] = field(default_factory=dict[str, Value])
    defaults: dict[str, Value] = field(default_factory=dict[str, Value])

    @property
    def place(self) -> Place:
        return Place(self.scope.module.path, self.node.line, self.node.column)

    @property
    def name(self) -> str:
        outer = self.owner or self.scope.function or self.scope.module
        return f"{outer.name}.{self.node.name}"


@dataclass(eq=False, slots=True)
class Class:
    node: n.ClassDef
    scope: Scope
    decorators: list[Decoration] = field(default_factory=list["Decoration"])
    annotations: dict[str, n.Assign] = field(default_factory=dict[str, n.Assign])
    namespace: Scope | None = None
    mro: list[Value] | None = None

    @property
    def place(self) -> Place:
        return Place(self.scope.module.path, self.node.line, self.node.column)

    @property
    def name(self) -> str:
        outer = self.scope.owner or self.scope.function or self.scope.module
        return f"{outer.name}.{self.node.name}"


@dataclass(eq=False, slots=True)
class Decoration:
    """`@callee` or `@callee(arguments)`; `value` is what receives the function."""

    callee: Value
    arguments: Arguments | None
    value: Value
    place: Place


@dataclass(eq=False, slots=True)
class Decorated:
    """A function under a decorator that is applied only if someone asks for its marks."""

    inner: Value
    decoration: Decoration
    applied: Value = MISSING


@dataclass(eq=False, slots=True)
class Descriptor:
    kind: str  # property, classmethod, staticmethod or classproperty
    function: Value


@dataclass(eq=False, slots=True)
class Bound:
    """A method with its receiver, or a `functools.partial`."""

    function: Value
    positional: list[Value]
    named: dict[str, Value] | None = None


@dataclass(eq=False, slots=True)
class Native:
    """A library call whose meaning is in a table."""

    run: Callable[[Arguments], Value]
    name: str = ""
    owner: Value = None


@dataclass(unsafe_hash=True, slots=True)
class External:
    """A name in a library: `os.path.join`, or `redis.Redis().get` on a value made by one."""

    name: str
    owner: Value = field(default=None, compare=False)

    @property
    def key(self) -> str:
        """`package.last_name`, which is the same by whichever path the name was imported."""
        return f"{self.name.partition('.')[0]}.{self.last}"

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(eq=False, slots=True)
class Object:
    """An instance of a project class, or whatever a library call returned."""

    maker: Class | External
    arguments: Arguments
    conditions: Conditions = ()
    attrs: dict[str, Value] = field(default_factory=dict[str, Value])
    state: object = None  # what a library table keeps for it


@dataclass(eq=False, slots=True)
class Super:
    after: Class
    receiver: Value


@dataclass(eq=False, slots=True)
class Generic:
    """A subscripted type, `Annotated[...]` included. `A | B` has the origin `UNION`."""

    origin: Value
    arguments: list[Value]


UNION: Final = External("typing.Union")


class Routing:
    """The state of an object that routes are registered on; a call that gets one is followed."""

    escaped = False  # it was handed to code that could not be followed


def library_key(value: Value) -> str:
    """The key of a library name, or of the library call that made the value; else empty."""
    if isinstance(value, Object):
        value = value.maker
    if isinstance(value, Native):
        return value.name
    return value.key if isinstance(value, External) else ""


def undecorated(value: Value) -> Value:
    while isinstance(value, Decorated):
        value = value.inner
    return value


def as_default(value: Value) -> Value:
    return Default(value) if isinstance(value, PRIMITIVES) else value
