"""What the interpreter computes with. Text, numbers, booleans and None stand for themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Final

from msgspec import field

from ...core.diagnostics import Place
from ...core.entity import Entity
from ..python import nodes as n
from .isolation import Work, current_work

if TYPE_CHECKING:
    from .arguments import Arguments

Value = Any
PRIMITIVES: Final = (str, int, float, bytes, type(None))
MISSING: Final[Value] = object()
NOWHERE: Final = Place("")


class Condition(Entity):
    """One arm of a branch that the defaults leave undecided, or switch off."""

    place: Place
    off: bool = False
    opposite: Condition | None = None
    settled: bool = False  # found to hold after all
    exit: str | None = None  # how the default path left, where this is what it skipped


Conditions = tuple[Condition, ...]


class Unknown(Entity):
    reason: str
    prefix: str = ""  # for text: the part that is known to come first
    setting: str = ""  # the name of the setting that it was read from


class Default(Entity):
    """A primitive that comes from a setting, so a deployment may change it."""

    value: Value
    is_literal: bool = False  # a switch that is written in the code, as `DEBUG = False` is
    setting: str = ""  # its name, where it was read by one


class Maybe(Entity):
    """An item that is in its collection only under these conditions."""

    value: Value
    conditions: Conditions


class Either(Entity):
    options: list[Maybe]


class Lazy(Entity):
    """Computed when someone needs it. A put-off call keeps its callee and arguments."""

    compute: Callable[[], Value] | None
    conditions: Conditions = ()
    callee: Value = None
    arguments: Arguments | None = None
    result: Value = MISSING
    work: Work | None = field(default_factory=current_work)


class Seq(list[Value]):
    """A list, tuple or set."""

    __slots__ = ("kind", "work")

    def __init__(self, items: Iterable[Value] = (), kind: str = "list") -> None:
        super().__init__(items)
        self.kind = kind
        self.work = current_work()

    def __hash__(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return len(self)


class Dict(dict[Value, Value]):
    open = False  # it may hold keys that are not known
    holds_settings = False
    make_missing: Value = None  # a defaultdict's factory
    methods: Mapping[str, Callable[[Dict, Arguments], Value]] = {}  # for a library's subclass

    def __init__(self, items: Any = (), /, **named: Value) -> None:
        super().__init__(items, **named)
        self.work = current_work()

    def __hash__(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return 0


class Scope(Entity):
    module: Module
    parent: Scope | None = None
    vars: dict[str, Value] = {}
    function: Function | None = None
    owner: Class | None = None  # set in a class body
    eager: bool = False  # it may register routes, so nothing in it is put off or skipped
    outer_names: dict[str, Scope] | None = None  # `global` and `nonlocal`
    view: Scope | None = None  # what put-off assignments see: the names before any rebinding
    results: list[Maybe] = []
    yielded: Seq | None = None
    followed_default: bool = False
    work: Work | None = field(default_factory=current_work)


class Module:
    def __init__(self, key: str, name: str, path: str) -> None:
        self.key = key
        self.name = name
        self.path = path
        self.scope = Scope(self)
        self.library_stars: list[str] = []
        self.loading = True
        self.loaded_under: Condition | None = None


class Function(Entity):
    node: n.FunctionDef
    scope: Scope
    owner: Class | None = None
    attrs: dict[str, Value] = {}
    defaults: dict[str, Value] = {}

    @property
    def place(self) -> Place:
        return Place(self.scope.module.path, self.node.line, self.node.column)

    @property
    def name(self) -> str:
        outer = self.owner or self.scope.function or self.scope.module
        return f"{outer.name}.{self.node.name}"


class Class(Entity):
    node: n.ClassDef
    scope: Scope
    decorators: list[Decoration] = []
    annotations: dict[str, n.Assign] = {}
    namespace: Scope | None = None
    mro: list[Value] | None = None

    @property
    def place(self) -> Place:
        return Place(self.scope.module.path, self.node.line, self.node.column)

    @property
    def name(self) -> str:
        outer = self.scope.owner or self.scope.function or self.scope.module
        return f"{outer.name}.{self.node.name}"


class Decoration(Entity):
    """`@callee` or `@callee(arguments)`; `value` is what receives the function."""

    callee: Value
    arguments: Arguments | None
    value: Value
    place: Place


class Decorated(Entity):
    """A function under a decorator that is applied only if someone asks for its marks."""

    inner: Value
    decoration: Decoration
    applied: Value = MISSING


class Descriptor(Entity):
    kind: str  # property, classmethod, staticmethod or classproperty
    function: Value


class Bound(Entity):
    """A method with its receiver, or a `functools.partial`."""

    function: Value
    positional: list[Value]
    named: dict[str, Value] | None = None


class Native(Entity):
    """A library call whose meaning is in a table."""

    run: Callable[[Arguments], Value]
    name: str = ""
    owner: Value = None


class External:
    """A name in a library: `os.path.join`, or `redis.Redis().get` on a value made by one."""

    __slots__ = ("key", "last", "name", "owner")

    def __init__(self, name: str, owner: Value = None) -> None:
        self.name = name
        self.owner = owner
        self.last = name.rpartition(".")[2]
        self.key = f"{name.partition('.')[0]}.{self.last}"
        """`package.last_name`, which is the same by whichever path the name was imported."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, External) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)


class Object(Entity):
    """An instance of a project class, or whatever a library call returned."""

    maker: Class | External
    arguments: Arguments
    conditions: Conditions = ()
    attrs: dict[str, Value] = {}
    state: object = None  # what a library table keeps for it
    work: Work | None = field(default_factory=current_work)


class Super(Entity):
    after: Class
    receiver: Value


class Generic(Entity):
    """A subscripted type, `Annotated[...]` included. `A | B` has the origin `UNION`."""

    origin: Value
    arguments: list[Value]


UNION: Final = External("typing.Union")


class Routing(Entity, kw_only=True):
    """The state of an object that routes are registered on; a call that gets one is followed."""

    escaped: bool = False  # it was handed to code that could not be followed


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


def as_default(value: Value, setting: Value = "") -> Value:
    name = setting if isinstance(setting, str) else ""
    return Default(value, setting=name) if isinstance(value, PRIMITIVES) else value
