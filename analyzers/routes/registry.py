"""What set-up code builds: routers, the entries on them, and the links around their handlers."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from ...core.diagnostics import Place
from ...core.entity import Entity
from ..evaluation.arguments import Arguments
from ..evaluation.values import Conditions, Decoration, Function, Object, Routing, Value
from .patterns import Pattern

if TYPE_CHECKING:
    from .views import Operation, View

LinkKind = Literal["middleware", "hook", "dependency", "guard", "decorator", "mixin"]


class Matching(Enum):
    FIRST_BY_METHOD_AND_PATH = auto()
    FIRST_BY_PATH = auto()
    MOST_SPECIFIC = auto()


class Passing(Enum):
    """How a handler receives the parameters of its path."""

    INJECTED = auto()  # by its signature; a parameter that it does not ask for is dropped
    KEYWORDS = auto()  # all of them, as keyword arguments
    REQUEST = auto()  # only through the request


class Framework(NamedTuple):
    name: str
    parse: Callable[[str], Pattern]
    join: Callable[[Pattern, Pattern], Pattern]
    operations: Callable[[Endpoint, View], list[Operation]]
    matching: Matching
    passing: Passing
    mount_hint: str
    takes_request: bool = False  # as the handler's first argument
    finish: Callable[[Pattern], Pattern] = lambda pattern: pattern
    response_option: str = ""
    heeds_returns: bool = True  # a return annotation declares the response


class Link(Entity):
    """Something that a request passes through before its handler."""

    kind: LinkKind
    target: Value
    place: Place
    arguments: Arguments | None = None
    conditions: Conditions = ()
    provides: str = ""  # the parameter that a named dependency fills
    app_wide: bool = False  # declared on a blueprint, for the whole app
    replaces_outer: bool = False  # those of its kind
    order: int = 0  # how much was registered before it


class Entry(Entity):
    framework: Framework
    path: Value
    target: Value
    options: Arguments
    conditions: Conditions = ()
    links: list[Link] = []
    parse: Callable[[str], Pattern] | None = None  # where the syntax is not the framework's usual
    order: int = 0

    @property
    def place(self) -> Place:
        return self.options.place


class Endpoint(Entry):
    methods: Value = None
    bypassed: list[Decoration] = []


class Include(Entry):
    is_mount: bool = False  # it takes every request under its path, and may be any app
    replaces_prefix: bool = False
    is_listed_whole: bool = False  # a library's own pages, listed as one route


class Router(Routing):
    framework: Framework
    options: Arguments
    is_app: bool = False
    prefix: Value = ""
    entries: list[Entry] = []
    links: list[Link] = []
    startup: list[Callable[[], Value]] = []
    born: Conditions = ()
    name: str = ""
    callers: tuple[Function, ...] = ()  # the functions that were running when it was made
    edits_parameters: bool = False  # a URL preprocessor may take them before the handler does
    edits_app_parameters: bool = False  # likewise, for every route of the app

    @property
    def place(self) -> Place:
        return self.options.place

    @property
    def factories(self) -> list[Function]:
        """The callers, outermost first; methods only where there is no plain function."""
        return [f for f in self.callers if not f.owner] or [*self.callers]

    @property
    def factory(self) -> Function | None:
        return next(iter(self.factories), None)


def new_router(
    obj: Object, framework: Framework, options: Arguments, *, is_app: bool = False
) -> Router:
    m = options.machine
    options.place = obj.arguments.place  # of a subclass, where it is used and not its `__init__`
    router = obj.state = Router(framework, options, is_app, born=m.conditions, callers=(*m.stack,))
    m.routers.append(router)
    return router


def router_of(obj: Object, framework: Framework) -> Router:
    """Also for an instance of a subclass whose `__init__` could not be followed to the end."""
    return obj.state if isinstance(obj.state, Router) else new_router(obj, framework, obj.arguments)


E = TypeVar("E", bound=Entry)


def register(router: Router, entry: E) -> E:
    m = entry.options.machine
    entry.conditions += m.conditions
    entry.order = len(m.registered)
    router.entries.append(entry)
    m.registered.append(entry)
    return entry


def links_in(kind: LinkKind, options: Arguments, name: str) -> list[Link]:
    """One link for each item of a list option, such as `dependencies=[...]`."""
    if not options.has(name):
        return []
    items = options.machine.items(options.raw(None, name), options.place)
    return [Link(kind, item.value, options.place, conditions=item.conditions) for item in items]


def add_link(router: Router, kind: LinkKind, target: Value, arguments: Arguments) -> Value:
    """For `@app.before_request` and its like, which give the function back."""
    m = arguments.machine
    router.links.append(
        Link(kind, target, arguments.place, None, m.conditions, order=len(m.registered))
    )
    return target
