"""Django: URL configurations, settings and class-based views."""

import operator
import re
from functools import partial

from ....core.diagnostics import Place
from ...evaluation.arguments import Arguments
from ...evaluation.classes import find_in_class, library_bases, mro_of
from ...evaluation.library import LIBRARY, LibraryClass
from ...evaluation.machine import Machine
from ...evaluation.stdlib.importing import import_string
from ...evaluation.values import (
    MISSING,
    Class,
    Default,
    Dict,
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
from ..patterns import ANYTHING, SEGMENT, Part, Pattern, parse_regex, parse_with
from ..registry import (
    Endpoint,
    Framework,
    Include,
    Link,
    Matching,
    Passing,
    Router,
    new_router,
    register,
)
from ..views import Operation, View, defined_verbs, listed_methods
from .shared import UUID, holding

ANGLES = re.compile(r"<(?:(?P<converter>[^>:]+):)?(?P<name>[^>]+)>")
CONVERTERS = {
    "": SEGMENT, "str": SEGMENT, "path": ".+", "int": "[0-9]+", "slug": "[-a-zA-Z0-9_]+",
    "uuid": UUID.replace("A-F", ""),
}  # fmt: skip
_LANGUAGE = "[a-z]{2,3}(?:-[a-z]{2,4})?/"
_SETTINGS = "django settings module"
_SETTING_DEFAULTS = {"DEBUG": False, "APPEND_SLASH": True, "MEDIA_URL": "", "STATIC_URL": None}
_METHOD_DECORATORS = {
    "django.require_GET": ["GET"], "django.require_POST": ["POST"],
    "django.require_safe": ["GET", "HEAD"],
}  # fmt: skip
_FORM = ("get", "post", "put")
_LIBRARY_VERBS = {
    "View": (), "APIView": (), "GenericAPIView": (), "TemplateView": ("get",), "ListView": ("get",),
    "DetailView": ("get",), "FormView": _FORM, "CreateView": _FORM, "UpdateView": _FORM,
    "DeleteView": ("get", "post", "delete"), "ListAPIView": ("get",), "CreateAPIView": ("post",),
    "RetrieveAPIView": ("get",), "DestroyAPIView": ("delete",), "UpdateAPIView": ("put", "patch"),
    "ListCreateAPIView": ("get", "post"), "RetrieveUpdateAPIView": ("get", "put", "patch"),
    "RetrieveDestroyAPIView": ("get", "delete"),
    "RetrieveUpdateDestroyAPIView": ("get", "put", "patch", "delete"),
}  # fmt: skip
_ANY = [Operation("*")]


def _operations(endpoint: Endpoint, view: View) -> list[Operation]:
    m = endpoint.options.machine
    actions = m.read(endpoint.methods or (view.options and view.options.raw(0, "actions")))
    if isinstance(actions, Dict):  # a viewset's {"get": "list"}
        pairs = [(method, m.read(member)) for method, member in actions.items()]
        known = all(isinstance(part, str) for pair in pairs for part in pair)
        return [Operation(method.upper(), member) for method, member in pairs] if known else _ANY
    if isinstance(view.target, Class):
        return _class_operations(m, view.target)
    for decoration in view.decorations:
        key = library_key(decoration.callee)
        methods = _METHOD_DECORATORS.get(key)
        if decoration.arguments and key.endswith((".api_view", ".require_http_methods")):
            given = decoration.arguments
            listed = given.raw(0, "http_method_names") or given.raw(None, "request_method_list")
            methods = listed_methods(m, listed or "GET")
        if methods:
            return [Operation(method) for method in methods]
    return _ANY


def _class_operations(m: Machine, cls: Class) -> list[Operation]:
    """The methods, where every base is known; a class that dispatches for itself takes any."""
    verbs = [operation.member for operation in defined_verbs(m, cls)]
    for base in mro_of(m, cls):
        if isinstance(base, External) and base.name.startswith(("django.", "rest_framework.")):
            if base.last not in _LIBRARY_VERBS and not base.last.endswith("Mixin"):
                return _ANY
            verbs += _LIBRARY_VERBS.get(base.last, ())
        elif not isinstance(base, Class):
            return _ANY
    allowed = find_in_class(m, cls, "http_method_names")
    names = listed_methods(m, allowed) if allowed is not MISSING else None
    operations = [
        Operation(v.upper(), v) for v in dict.fromkeys(verbs) if not names or v.upper() in names
    ]
    return operations or _ANY


DJANGO = Framework(
    "django",
    parse=partial(parse_with, ANGLES, CONVERTERS),
    join=operator.add,
    operations=_operations,
    matching=Matching.FIRST_BY_PATH,
    passing=Passing.KEYWORDS,
    mount_hint="`path(prefix, include(router.urls))`",
    takes_request=True,
)


def parse_view_regex(regex: str) -> Pattern:
    """A view's pattern with no `$` also matches whatever follows it."""
    return parse_regex(regex) + (() if regex.endswith(("$", r"\Z")) else (Part("", ANYTHING),))


def included(arguments: Arguments, patterns: Value) -> Object:
    return Object(External("django.urls.include"), arguments.replaced(patterns))


def _patterns_of(arguments: Arguments, source: Value) -> Value:
    m = arguments.machine

    def patterns(value: Value) -> Value:
        if isinstance(value, str):
            value = m.read(import_string(arguments, value))
        if isinstance(value, Seq) and value.kind == "tuple" and len(value) in (2, 3):
            first = m.read(value[0])
            if not isinstance(first, Object) or first.state is None:  # (patterns, app name)
                return patterns(first)
        return m.attribute(value, "urlpatterns") if isinstance(value, Module) else value

    return m.across([source], patterns)


@LIBRARY.function("django.include")
def _include(arguments: Arguments) -> Value:
    return included(arguments, _patterns_of(arguments, arguments.raw(0, "arg")))


def _url(is_regex: bool, arguments: Arguments) -> Value:
    m = arguments.machine
    route, view = arguments.raw(0, "route"), arguments.raw(1, "view")
    target = m.read(view)
    if library_key(target) == "django.include":
        target = target.arguments.raw(0)
    elif isinstance(target, Seq):
        target = _patterns_of(arguments, target)
    elif not (isinstance(target, External) and target.last == "urls"):
        parse = parse_view_regex if is_regex else None
        return holding(Endpoint(DJANGO, route, view, arguments, parse=parse))
    # Django's admin has its own sign-in, and takes every path under its prefix.
    is_listed_whole = isinstance(target, External) and target.name.startswith(
        "django.contrib.admin"
    )
    parse = parse_regex if is_regex else None
    return holding(
        Include(DJANGO, route, target, arguments, parse=parse, is_listed_whole=is_listed_whole)
    )


LIBRARY.function("django.path")(partial(_url, False))
LIBRARY.function("django.re_path", "django.url")(partial(_url, True))
LIBRARY.function("django.static", "django.staticfiles_urlpatterns")(lambda arguments: Seq())
LIBRARY.function("rest_framework.format_suffix_patterns")(lambda given: given.raw(0, "urlpatterns"))
LIBRARY.function("django.gettext_lazy", "django.gettext", "django.ugettext_lazy")(
    lambda arguments: arguments.raw(0)
)


@LIBRARY.function("django.i18n_patterns")
def _with_language_prefix(arguments: Arguments) -> Value:
    patterns = Seq(
        arguments.positional + [Unknown("not all of its patterns are known")] * arguments.open
    )
    optional = arguments.get(None, "prefix_default_language") is False
    code = arguments.machine.read(setting(arguments.machine, "LANGUAGE_CODE"))
    shown = f"{code if isinstance(code, str) else 'en-us'}/"  # as Django itself lists it
    language = Part("", f"(?:{_LANGUAGE})?") if optional else Part(shown, _LANGUAGE)
    return Seq([holding(Include(DJANGO, "", patterns, arguments, parse=lambda _: (language,)))])


def setting(m: Machine, name: str) -> Value:
    module = m.shared.get(_SETTINGS)
    if module is None:
        return (
            Default(_SETTING_DEFAULTS[name])
            if name in _SETTING_DEFAULTS
            else Unknown("no settings module was found")
        )
    value = m.find_attribute(module, name)
    if value is MISSING:
        value = _SETTING_DEFAULTS.get(name, MISSING)
    return value if value is MISSING else as_default(m.force(value))


def _app_configs(arguments: Arguments) -> Value:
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


def _app_config_attribute(config: Object, name: str) -> Value:
    dotted = (
        config.arguments.machine.read(config.arguments.machine.attribute(config, "name"))
        if name in ("label", "module")
        else None
    )
    if not isinstance(dotted, str):
        return MISSING
    return dotted.rpartition(".")[2] if name == "label" else import_string(config.arguments, dotted)


LIBRARY.functions["django.get_app_configs"] = _app_configs
LIBRARY.add_class(
    LibraryClass(fallback=_app_config_attribute, is_complete=True), "django.AppConfig"
)
LIBRARY.add_class(
    LibraryClass(fallback=lambda obj, name: setting(obj.arguments.machine, name), is_complete=True),
    "django.LazySettings",
)
LIBRARY.constants["django.settings"] = lambda m: Object(
    External("django.conf.LazySettings"), Arguments(m, Place(""))
)


def use_settings(m: Machine, settings: Module | None) -> None:
    m.shared[_SETTINGS] = settings


def new_site(m: Machine, source: Module, urlconf: Value) -> Router:
    """The app that a settings module, or a lone URL configuration, describes."""
    options = Arguments(m, Place(source.path))
    site = new_router(Object(External("django.Site"), options), DJANGO, options, is_app=True)
    site.name, site.prefix = source.name, "/"
    for item in m.items(setting(m, "MIDDLEWARE")) if m.shared.get(_SETTINGS) else ():
        if isinstance(m.read(item.value), str):
            middleware = m.read(import_string(options, item.value))
            site.links.append(Link("middleware", middleware, options.place, None, item.conditions))
            if isinstance(middleware, Class):
                site.edits_parameters |= find_in_class(m, middleware, "process_view") is not MISSING
    register(site, Include(DJANGO, "", _patterns_of(options, urlconf), options))
    return site


LIBRARY.add_words("django", routing="path re_path i18n_patterns")
