"""Django's admin: the views that a project adds to it with `get_urls`, or overrides."""

from ...evaluation.arguments import Arguments
from ...evaluation.choices import only_under
from ...evaluation.classes import find_in_class
from ...evaluation.definitions import class_decorations
from ...evaluation.library import LIBRARY, LibraryClass
from ...evaluation.machine import Machine
from ...evaluation.values import (
    MISSING,
    NOWHERE,
    Class,
    External,
    Maybe,
    Object,
    Seq,
    Unknown,
    Value,
    library_key,
)
from .django_settings import app_configs

_SITE = External("django.contrib.admin.AdminSite")
_SITE_VIEWS = {
    "index": "", "login": "login/", "logout": "logout/", "password_change": "password_change/",
}  # fmt: skip
_MODEL_VIEWS = {
    "changelist_view": "", "add_view": "add/", "history_view": "<path:object_id>/history/",
    "delete_view": "<path:object_id>/delete/", "change_view": "<path:object_id>/change/",
}  # fmt: skip


def _default_site(m: Machine) -> Object:
    return Object(_SITE, Arguments(m, NOWHERE))


def site_of(m: Machine, value: Value) -> Object:
    site = m.read(value)
    return site if isinstance(site, Object) else m.read(m.resolve("django.contrib.admin.site", "."))


def own_patterns(site: Object, arguments: Arguments) -> Value:
    m = arguments.machine
    _autodiscover(m)
    return m.call(m.attribute(site, "get_urls"), arguments.replaced(), at_once=True)


def _autodiscover(m: Machine) -> None:
    """Load the modules that register models, unless no class has a view of its own."""
    names, facts = {"get_urls", *_MODEL_VIEWS}, m.codebase.facts
    if all(names.isdisjoint(file.functions) for file in facts.values()):
        return
    for path in m.relevance.files_using({"register", "@register"}):
        if "admin" in path:
            module = m.load(m.codebase.index.key_of(path), by_statement=True)
            for cls in [*module.scope.vars.values()]:
                if isinstance(cls, Class) and cls.scope is module.scope:
                    _register_decorated(m, cls)


def _register_decorated(m: Machine, cls: Class) -> None:
    for decoration in class_decorations(m, cls):
        given = decoration.arguments
        if given and library_key(decoration.callee) == "django.register":
            site = site_of(m, given.raw(None, "site"))
            _register(site, given.replaced(Seq(given.positional), cls))


def _registry(site: Object) -> dict[Value, Maybe]:
    """Each model's admin class."""
    return site.attrs.setdefault("<registry>", {})


def _register(site: Object, arguments: Arguments) -> None:
    m, models = arguments.machine, arguments.get(0, "model_or_iterable")
    admin = arguments.get(1, "admin_class")
    for model in models if isinstance(models, Seq) else [models]:
        _registry(site)[m.read(model.value if isinstance(model, Maybe) else model)] = Maybe(
            admin, m.conditions
        )


def _path(arguments: Arguments, route: Value, view: Value) -> Value:
    m = arguments.machine
    return m.call(m.resolve("django.urls.path", "."), arguments.replaced(route, view))


def _overridden(obj: Object, views: dict[str, str]) -> Seq:
    m, cls, patterns = obj.arguments.machine, obj.maker, Seq()
    for name, route in views.items():
        if isinstance(cls, Class) and find_in_class(m, cls, name) is not MISSING:
            here, view = Arguments(m, cls.place), m.attribute(obj, name)
            if name != "login":
                view = Object(External(f"{_SITE.name}.admin_view"), here.replaced(view))
            patterns.append(_path(here, route, view))
    return patterns


def _site_urls(site: Object, arguments: Arguments) -> Seq:
    m, patterns = arguments.machine, _overridden(site, _SITE_VIEWS)
    configs = [item.value for item in app_configs(arguments)] if _registry(site) else []
    for model, entry in [*_registry(site).items()]:
        if isinstance(cls := entry.value, Class):
            here = Arguments(m, cls.place)
            admin = Object(cls, here, attrs={"model": model, "admin_site": site})
            urls = m.read(m.call(m.attribute(admin, "get_urls"), here, at_once=True))
            if isinstance(urls, Unknown) or (isinstance(urls, Seq) and urls):
                urls = m.call(m.resolve("django.urls.include", "."), here.replaced(urls))
                pattern = _path(here, _prefix(m, model, configs), urls)
                patterns.append(only_under(pattern, entry.conditions))
    return patterns


def _prefix(m: Machine, model: Value, configs: list[Object]) -> str | Unknown:
    """`app_label/model_name/`."""
    if not isinstance(model, Class | External):
        return Unknown("the model of this admin class is not known")
    module, _, name = model.name.rpartition(".")
    label = module.partition(".models")[0].rpartition(".")[2]
    for config in configs:
        if f"{module}.".startswith(f"{m.read(m.attribute(config, 'name'))}.models."):
            label = m.read(m.attribute(config, "label"))
    meta = m.read(find_in_class(m, model, "Meta")) if isinstance(model, Class) else None
    if isinstance(meta, Class) and isinstance(
        own := m.read(find_in_class(m, meta, "app_label")), str
    ):
        label = own
    return f"{label}/{name.lower()}/" if isinstance(label, str) else Unknown("its app is not known")


LIBRARY.constants["django.site"] = _default_site
LIBRARY.add_class(LibraryClass({"register": _register, "get_urls": _site_urls}), "django.AdminSite")
LIBRARY.add_class(
    LibraryClass({"get_urls": lambda admin, _: _overridden(admin, _MODEL_VIEWS)}),
    *("django.ModelAdmin", "django.UserAdmin", "django.GroupAdmin", "django.GISModelAdmin"),
    *("unfold.ModelAdmin", "import_export.ImportExportModelAdmin", "mptt.MPTTModelAdmin"),
    *("reversion.VersionAdmin", "simple_history.SimpleHistoryAdmin"),
)
