"""The ordered links between a request and its handler."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..evaluation.classes import find_in_class, mro_of
from ..evaluation.definitions import class_decorations
from ..evaluation.values import MISSING, Class, Decoration, External, Seq, Value, library_key
from .frameworks.django_settings import setting
from .frameworks.rest_framework import action_options
from .overriding import calls_inherited, own_methods
from .registry import Link, LinkKind
from .views import unwrap

if TYPE_CHECKING:
    from .model import Route

_RUN_ORDER = {"middleware": 0, "guard": 1, "hook": 2}
_BASE_VIEWS = tuple(f"rest_framework.{name}." for name in ("views", "generics", "viewsets"))


def chain_of(route: Route) -> list[Link]:
    outer: list[Link] = []
    for link in route.outer_links:
        if link.replaces_outer:
            outer = [kept for kept in outer if kept.kind != link.kind]
        if link.kind != "dependency" and link.target is not None:
            outer.append(link)
    outer.sort(key=lambda link: _RUN_ORDER.get(link.kind, len(_RUN_ORDER)))
    cls = route.view.target
    own = _decorators(route, route.view.decorations)
    if isinstance(cls, Class):
        own += _of_class(route, cls)
    own += _permissions(route)
    if route.callable is not route.view:
        own += _decorators(route, route.callable.decorations)
    return [*outer, *route.signature.dependencies, *own]


def _decorators(route: Route, decorations: list[Decoration]) -> list[Link]:
    links: list[Link] = []
    for decoration in decorations:
        given = decoration.arguments
        if given and library_key(decoration.callee) == "django.method_decorator":
            if given.get(1, "name", "dispatch") in ("dispatch", route.operation.member):
                links += _listed(route, "decorator", given.raw(0, "decorator"), decoration)
        else:
            links.append(Link("decorator", decoration.callee, decoration.place, given))
    return links


def _listed(route: Route, kind: LinkKind, value: Value, source: Class | Decoration) -> list[Link]:
    m = route.machine
    value = m.read(value)
    items = m.items(value if isinstance(value, Seq) else Seq([value]))
    return [Link(kind, item.value, source.place, conditions=item.conditions) for item in items]


def _of_class(route: Route, cls: Class) -> list[Link]:
    m = route.machine
    links: list[Link] = []
    for name in ("decorators", "method_decorators"):  # Flask applies the last one outermost
        declared = m.read(find_in_class(m, cls, name))
        if isinstance(declared, dict):
            declared = declared.get(route.operation.member, MISSING)  # pyright: ignore
        if declared is not MISSING:
            links += _listed(route, "decorator", declared, cls)[::-1]
    subclasses: list[Class] = []
    for base in mro_of(m, cls):
        if isinstance(base, Class):
            wrapping = (d for d in class_decorations(m, base) if d.place != route.registration)
            links += _decorators(route, [d for d in wrapping if not _is_lost(d, subclasses)])
            subclasses.append(base)
        if base is not cls and isinstance(base, Class | External) and base.name.endswith("Mixin"):
            links.append(Link("mixin", base, cls.place))
    dispatch = find_in_class(m, cls, "dispatch")
    return links + (
        _decorators(route, unwrap(m, dispatch).decorations) if dispatch is not MISSING else []
    )


def _is_lost(decoration: Decoration, subclasses: list[Class]) -> bool:
    """A `method_decorator` goes with its method, which a subclass may replace."""
    given = decoration.arguments
    if not given or library_key(decoration.callee) != "django.method_decorator":
        return False
    return not all(map(calls_inherited, own_methods(subclasses, given.get(1, "name"))))


def _takes_defaults(bases: list[Value]) -> bool:
    """A library's finished view, such as one that issues tokens, has permissions of its own."""
    return all(
        base.name.startswith(_BASE_VIEWS) or base.last.endswith("Mixin")
        for base in bases
        if isinstance(base, External)
    )


def _permissions(route: Route) -> list[Link]:
    """REST framework's permission classes: the action's, else the view's, else the default."""
    m, view, name = route.machine, route.view, "permission_classes"
    keys = {library_key(d.callee): d for d in view.decorations}
    bases = mro_of(m, view.target) if isinstance(view.target, Class) else []
    if "rest_framework.api_view" not in keys and not any(
        library_key(b).startswith("rest_framework.") for b in bases
    ):
        return []
    function = route.callable.function
    marked = keys.get(f"rest_framework.{name}")
    defaults = m.call(
        m.attribute(setting(m, "REST_FRAMEWORK"), "get"),
        route.entry.options.replaced("DEFAULT_PERMISSION_CLASSES"),
    )
    candidates = (
        marked.arguments.raw(0) if marked and marked.arguments else None,
        *(
            given.raw(None, name)
            for given in (function and action_options(function), view.options)
            if given
        ),
        find_in_class(m, view.target, name) if bases else None,
        defaults if isinstance(m.read(defaults), Seq) and _takes_defaults(bases) else None,
    )
    declared = next((c for c in candidates if c is not None and c is not MISSING), Seq())
    links = _listed(route, "guard", declared, view.target)
    for link in links:
        if isinstance(dotted := m.read(link.target), str):
            link.target = m.resolve(dotted, m.codebase.index.key_of(link.place.file))
    return links
