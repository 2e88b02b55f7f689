"""What a handler takes and gives: its parameters, dependencies, body and response."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from ...core.entity import Entity
from ..evaluation.annotated import split_annotated, types_within
from ..evaluation.calls import parameter_default
from ..evaluation.classes import fields_of, find_in_class, is_enum, library_bases
from ..evaluation.machine import Machine
from ..evaluation.values import (
    MISSING,
    Bound,
    Class,
    External,
    Function,
    Generic,
    Object,
    Scope,
    Unknown,
    Value,
    library_key,
)
from ..python import nodes as n
from .registry import Link, Passing
from .views import View, unwrap

if TYPE_CHECKING:
    from .model import Route

Source = Literal["path", "query", "header", "cookie", "body", "form", "dependency", "context"]
_MARKERS: dict[str, Source] = {
    "Path": "path", "Query": "query", "Header": "header", "Cookie": "cookie", "Body": "body",
    "Form": "form", "File": "form", "Depends": "dependency", "Security": "dependency",
    "Dependency": "dependency", "Parameter": "query",
}  # fmt: skip
_FRAMEWORKS = ("fastapi", "starlette", "litestar", "ninja", "django")
_RESERVED = frozenset(
    {"request", "socket", "state", "scope", "headers", "cookies", "query", "body"}
)


class Input(Entity):
    """One parameter of a handler or dependency, or one field of a model that stands for several."""

    name: str  # in the code
    alias: str  # in the request
    source: Source
    type: Value
    required: bool
    owner: Function | Class
    provider: Value = None  # the dependency that fills it
    options: Object | None = None  # its `Query(...)` or the like


class Signature(Entity):
    inputs: list[Input] = []
    dependencies: list[Link] = []  # in the order in which they run
    response: Value = None
    is_complete: bool = True  # false when a dependency or an annotation could not be read


class Declaration(Entity):
    """A parameter as it is written, before any route gives it a meaning."""

    name: str
    type: Value
    marker: str
    options: Object | None
    required: bool
    is_readable: bool


def signature_of(route: Route) -> Signature:
    reader = _Reader(route)
    if route.entry.framework.passing is Passing.INJECTED:
        for link in route.outer_links:
            if link.kind == "dependency" and not link.provides:
                reader.depend_on(_provider(route.machine, link.target, None), link)
        reader.read(route.callable, skip=route.entry.framework.takes_request)
    reader.signature.response = _response(route)
    return reader.signature


def own_parameters(view: View, skip: bool = False) -> list[n.Parameter]:
    """The parameters that are left for the framework to fill."""
    function = view.function
    if function is None:
        return []
    parameters = [p for p in function.node.parameters if p.name not in view.given_names]
    taken = len(view.given) + skip
    return [
        p
        for at, p in enumerate(parameters)
        if at >= taken or p.kind is not n.ParameterKind.POSITIONAL
    ]


def _response(route: Route) -> Value:
    m, options = route.machine, route.entry.options
    option = route.entry.framework.response_option
    if option and options.has(option):
        declared = options.get(None, option)
        if declared is None or not isinstance(declared, Unknown | External | Object):
            return declared
        if isinstance(declared, External) and declared.owner is None:
            return declared
    function = route.callable.function
    if function is None or function.node.returns is None or not route.entry.framework.heeds_returns:
        return None
    return m.annotation(function.node.returns, function.scope)


def _provider(m: Machine, declared: Value, annotation: Value) -> Value:
    """The callable in `Depends(callable)` or `Provide(callable)`; `Depends()` means the type."""
    declared = m.read(declared)
    if library_key(declared).endswith((".Depends", ".Security", ".Provide")):
        target = declared.arguments.raw(0, "dependency")
        return target if target is not None else next(iter(split_annotated(m, annotation)[0]), None)
    return declared


class _Reader:
    def __init__(self, route: Route) -> None:
        self._m = route.machine
        self._route = route
        self._named = {link.provides: link for link in route.outer_links if link.provides}
        self._by_name = route.entry.framework.name == "litestar"
        self._visited: set[int] = set()
        self.signature = Signature()

    def depend_on(self, provider: Value, link: Link) -> None:
        provider = self._m.read(provider)
        if id(provider) in self._visited:
            return
        self._visited.add(id(provider))
        self.read(unwrap(self._m, provider))
        self.signature.dependencies.append(
            Link("dependency", provider, link.place, None, link.conditions)
        )

    def read(self, view: View, skip: bool = False) -> None:
        owner = view.target
        if isinstance(owner, Class):
            initializer = find_in_class(self._m, owner, "__init__")
            if initializer is not MISSING:
                self.read(unwrap(self._m, Bound(initializer, [owner])))
            else:
                self._read_fields(owner, None)
        elif isinstance(owner, Function):
            for parameter in own_parameters(view, skip):
                if parameter.kind in (n.ParameterKind.ARGS, n.ParameterKind.KWARGS):
                    self.signature.is_complete &= parameter.kind is n.ParameterKind.ARGS
                else:
                    self._add(_declared_parameter(self._m, owner, parameter), owner, None)
        else:  # the frameworks' own security schemes read no path parameter
            name = owner.maker.name if isinstance(owner, Object) else getattr(owner, "name", "")
            self.signature.is_complete &= name.startswith(_FRAMEWORKS)

    def _read_fields(self, model: Class, source: Source | None) -> None:
        for name, (node, scope) in fields_of(self._m, model).items():
            default = find_in_class(self._m, model, name)
            self._add(declare(self._m, name, node.annotation, scope, default), model, source)

    def _add(
        self, declared: Declaration, owner: Function | Class, inherited: Source | None
    ) -> None:
        self.signature.is_complete &= declared.is_readable
        alias, source = self._locate(declared, inherited)
        provider = None
        if source == "dependency":
            place = declared.options.arguments.place if declared.options else owner.place
            link = self._named.get(declared.name) or Link("dependency", declared.options, place)
            provider = _provider(self._m, link.target, declared.type)
            self.depend_on(provider, link)
        elif source in ("path", "query", "header", "cookie") and declared.marker and not inherited:
            for kind in types_within(self._m, declared.type):
                if _is_model(self._m, kind):
                    self._read_fields(kind, source)
                    return
        self.signature.inputs.append(
            Input(
                declared.name,
                alias,
                source,
                declared.type,
                declared.required,
                owner,
                provider,
                declared.options,
            )
        )

    def _locate(self, declared: Declaration, inherited: Source | None) -> tuple[str, Source]:
        """The name under which the request carries the value, and the part that carries it."""
        alias, source = declared.name, _MARKERS.get(declared.marker) or inherited
        options = declared.options.arguments if declared.options else None
        for option in ("alias", "validation_alias", "query", "header", "cookie") if options else ():
            if options and isinstance(value := options.get(None, option), str):
                alias = value
                source = option if option in ("header", "cookie") else source
        if source == "header" and alias == declared.name:
            alias = alias.replace("_", "-")
        if declared.name in self._named:
            return alias, "dependency"
        in_path = alias in self._route.path_parameters
        if in_path and (source is None or declared.marker == "Parameter"):
            return alias, "path"
        return alias, source or self._by_type(declared)

    def _by_type(self, declared: Declaration) -> Source:
        if self._by_name:
            reserved = "context" if declared.name in _RESERVED else "query"
            return "body" if declared.name == "data" else reserved
        m = self._m
        for kind in types_within(m, declared.type):
            for base in library_bases(m, kind):
                if base.last in ("UploadFile", "UploadedFile"):
                    return "form"
                if base.name.startswith(_FRAMEWORKS[:2]):
                    return "context"
            if _is_model(m, kind) or library_key(kind).lower().endswith((".dict", ".list", ".set")):
                return "body"
        return "query"


def _is_model(m: Machine, kind: Value) -> bool:
    return (
        isinstance(kind, Class)
        and not is_enum(m, kind)
        and not any(base.name.startswith("builtins.") for base in library_bases(m, kind))
    )


def _declared_parameter(m: Machine, function: Function, parameter: n.Parameter) -> Declaration:
    known: dict[str, Declaration] = function.attrs.setdefault("<parameters>", {})
    if parameter.name not in known:
        default = parameter_default(m, function, parameter)
        known[parameter.name] = declare(
            m, parameter.name, parameter.annotation, function.scope, default
        )
    return known[parameter.name]


def declare(
    m: Machine, name: str, annotation: n.Expr | None, scope: Scope, default: Value
) -> Declaration:
    kind = m.annotation(annotation, scope) if annotation else None
    members, metadata = split_annotated(m, kind)
    default = m.read(default)
    required = default is MISSING
    marker, options = "", None
    for candidate in (*metadata, default):
        key = library_key(candidate) if isinstance(candidate, Object) else ""
        package, _, last = key.partition(".")
        if (package in _FRAMEWORKS and last in _MARKERS) or (last == "Field" and not marker):
            marker, options = last if last != "Field" else "", candidate
            if candidate is default:
                given = candidate.arguments.get(0, "default", MISSING)
                no_default = given is MISSING or library_key(given) == "builtins.Ellipsis"
                required = no_default and not candidate.arguments.has("default_factory")
    if isinstance(kind, Generic) and (key := library_key(kind.origin)).startswith("ninja."):
        marker, kind = key.removeprefix("ninja."), kind.arguments[0]  # `Query[Filters]`
    readable = not any(isinstance(value, Unknown) for value in (*members, *metadata, default))
    return Declaration(name, kind, marker, options, required, readable)


def type_text(m: Machine, kind: Value, depth: int = 6) -> str:
    """A type as it would be written, without `Annotated` metadata or module names."""

    def one(member: Value) -> str:
        if isinstance(member, Generic) and depth:
            if library_key(member.origin).endswith(".Literal"):
                values = map(m.read, member.arguments)
                inner = [repr(v) if isinstance(v, str | int) else "..." for v in values]
            else:
                inner = [type_text(m, argument, depth - 1) for argument in member.arguments]
            return f"{one(member.origin)}[{', '.join(inner)}]"
        if isinstance(member, Class):
            return member.node.name
        if isinstance(member, dict):  # one type for each status code
            return " | ".join(dict.fromkeys(type_text(m, v, depth - 1) for v in member.values()))  # pyright: ignore
        if isinstance(member, External):
            return "..." if member.last == "Ellipsis" else member.last
        return member if isinstance(member, str) else "None" if member is None else "Any"

    return " | ".join(dict.fromkeys(one(member) for member in split_annotated(m, kind)[0]))
