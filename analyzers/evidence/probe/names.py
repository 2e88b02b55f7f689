"""The names by which a framework knows a route, which middleware often tests."""

from ...evaluation.classes import find_in_class
from ...evaluation.machine import Machine
from ...evaluation.values import MISSING, Class, Dict, Object, Value, library_key
from ...routes.model import Route
from ...routes.registry import Include
from .values import UNKNOWN, apply, lifted


def blueprint_of(route: Route) -> Value:
    m, names = route.machine, list[Value]()
    for include in route.includes:
        child = m.read(include.target)
        if include.is_mount:
            names.clear()
        elif isinstance(child, Object) and "name" in child.attrs:
            names.append(lifted(m, include.options.raw(None, "name") or child.attrs["name"]))
    return apply(".".join, (*names,)) if names else None


def endpoint_of(route: Route) -> Value:
    m, options, view = route.machine, route.entry.options, route.view
    if route.entry.framework.name != "flask" or any(
        library_key(m.read(include.target)).startswith("flask_") for include in route.includes
    ):
        return UNKNOWN  # each extension names its endpoints in its own way
    name = options.get(1, "endpoint")
    if name is None:
        name = view.options.raw(0, "name") if view.options else m.attribute(view.target, "__name__")
    prefix = blueprint_of(route)
    return lifted(m, name) if prefix is None else apply("{}.{}".format, prefix, lifted(m, name))


def url_name_of(route: Route) -> Value:
    is_plain = route.entry.framework.name == "django" and route.entry.options.raw(1, "view")
    is_routed = not is_plain or isinstance(route.entry.options.get(1, "view"), Class)
    return UNKNOWN if is_routed else lifted(route.machine, route.entry.options.raw(3, "name"))


def namespaces_of(route: Route) -> Value:
    if route.entry.framework.name != "django":
        return UNKNOWN
    known: dict[Include, Value] = route.machine.shared.setdefault("url namespaces", {})
    for include in route.includes:
        if include not in known:
            known[include] = _namespace(route.machine, include)
    names = tuple(known[include] for include in route.includes if known[include] is not None)
    return UNKNOWN if UNKNOWN in names else names


def _namespace(m: Machine, include: Include) -> Value:
    target = include.options.get(1, "view")
    if target is None:
        return None
    is_known = library_key(target) == "django.include" and "namespace" in target.attrs
    return lifted(m, target.attrs["namespace"]) if is_known else UNKNOWN


def litestar_option(route: Route, key: str, default: Value = None) -> Value:
    """`handler.opt.get(key)`: the innermost layer that has it decides."""
    m = route.machine
    if route.entry.options.has(key):
        return lifted(m, route.entry.options.raw(None, key))
    for layer in (route.entry, *reversed(route.routers)):
        table: Value = layer.options.get(None, "opt")
        if layer.options.open or not (table is None or isinstance(table, Dict)):
            return UNKNOWN
        if table and key in table:
            return lifted(m, table[key])
    return default


def member_or(m: Machine, cls: Value, name: str, default: Value) -> Value:
    value = find_in_class(m, cls, name) if isinstance(cls, Class) else MISSING
    return default if value is MISSING else lifted(m, value)
