"""Django's settings, and the apps that they install."""

from fnmatch import fnmatchcase
from posixpath import dirname, join, normpath

from ....core.diagnostics import Place
from ...evaluation.arguments import Arguments
from ...evaluation.classes import find_in_class, library_bases
from ...evaluation.library import LIBRARY, LibraryClass
from ...evaluation.machine import Machine
from ...evaluation.stdlib.importing import import_string
from ...evaluation.values import (
    MISSING,
    NOWHERE,
    Class,
    Default,
    External,
    Maybe,
    Module,
    Object,
    Seq,
    Unknown,
    Value,
    as_default,
    library_key,
)
from ...python import nodes as n
from ...python.text import last_name
from ...python.walk import find_all

_SETTINGS = "django settings"
_DEFAULTS = {"DEBUG": False, "APPEND_SLASH": True, "MEDIA_URL": "", "STATIC_URL": None}


def use_settings(m: Machine, settings: Module | None) -> None:
    m.shared[_SETTINGS] = settings and (_configuration_in(m, settings) or settings)


def has_settings(m: Machine) -> bool:
    return m.shared.get(_SETTINGS) is not None


def _configuration_in(m: Machine, settings: Module) -> Class | None:
    """django-configurations keeps them in classes; the first complete one has the defaults."""
    if "configurations" not in m.relevance.packages or "ROOT_URLCONF" in settings.scope.vars:
        return None
    for cls in map(m.read, [*settings.scope.vars.values()]):
        if isinstance(cls, Class) and find_in_class(m, cls, "ROOT_URLCONF") is not MISSING:
            return cls
    return None


def setting(m: Machine, name: str) -> Value:
    holder = m.shared.get(_SETTINGS)
    if holder is None:
        missing = Unknown("no settings module was found")
        return Default(_DEFAULTS[name]) if name in _DEFAULTS else missing
    in_class = isinstance(holder, Class)
    value = find_in_class(m, holder, name) if in_class else m.find_attribute(holder, name)
    if value is MISSING:
        value = _DEFAULTS.get(name, MISSING)
    return value if value is MISSING else as_default(m.force(value))


def place_of_setting(m: Machine, settings: Module, name: str) -> Place:
    """Where the module assigns it; its first line if it takes it from another."""
    assignments = find_all(n.Assign, m.codebase.facts[settings.path].body)
    lines = (node.line for node in assignments if name in map(last_name, node.targets))
    return Place(settings.path, next(lines, 1))


@LIBRARY.function("split_settings.include")
def _include_files(arguments: Arguments) -> None:
    """Each file runs with the names of the module that includes it."""
    m, caller = arguments.machine, arguments.place.file
    module = m.modules.get(m.codebase.index.key_of(caller))
    for name in map(m.read, arguments.positional):
        if library_key(name) == "split_settings.optional":
            name = name.arguments.get(0)
        if module and isinstance(name, str):
            pattern = normpath(join(dirname(caller), name))
            for path, facts in m.codebase.facts.items():
                if path != caller and fnmatchcase(path, pattern):
                    m.execute(facts.body, module.scope)


def app_configs(arguments: Arguments) -> Seq:
    """Only the project's own apps: a library's can add no route that is read here."""
    m, configs = arguments.machine, Seq()
    for item in m.items(setting(m, "INSTALLED_APPS"), arguments.place):
        name = m.read(item.value)
        found = m.read(import_string(arguments, name))
        if isinstance(found, Module):
            apps = f"{found.key}/apps"
            defined = m.load(apps).scope.vars.values() if m.codebase.index.exists(apps) else ()
            found = next((c for c in defined if isinstance(c, Class) and library_bases(m, c)), None)
            if found is None:
                config = Object(External("django.apps.AppConfig"), arguments, attrs={"name": name})
                configs.append(Maybe(config, item.conditions))
        if isinstance(found, Class):
            configs.append(Maybe(Object(found, arguments), item.conditions))
    return configs


def make_ready(arguments: Arguments) -> None:
    """Run each app's `ready`, which may add to routers before the URLs are read."""
    m = arguments.machine
    if has_settings(m) and any("ready" in f.functions for f in m.codebase.facts.values()):
        for config in m.items(app_configs(arguments)):
            if (ready := m.find_attribute(config.value, "ready")) is not MISSING:
                with m.under(config.conditions):
                    m.call(ready, arguments.replaced(), at_once=True)


def _app_config_attribute(config: Object, name: str) -> Value:
    m = config.arguments.machine
    dotted = m.read(m.attribute(config, "name")) if name in ("label", "module") else None
    if not isinstance(dotted, str):
        return MISSING
    return dotted.rpartition(".")[2] if name == "label" else import_string(config.arguments, dotted)


LIBRARY.functions["django.get_app_configs"] = app_configs
LIBRARY.add_class(
    LibraryClass(fallback=_app_config_attribute, is_complete=True), "django.AppConfig"
)
LIBRARY.add_class(
    LibraryClass(fallback=lambda obj, name: setting(obj.arguments.machine, name), is_complete=True),
    "django.LazySettings",
)
LIBRARY.constants["django.settings"] = lambda m: Object(
    External("django.conf.LazySettings"), Arguments(m, NOWHERE)
)
