"""Django: URL configurations and class-based views."""

import operator
import re
from functools import partial

from ....core.diagnostics import Place
from ...evaluation.arguments import Arguments
from ...evaluation.classes import find_in_class, mro_of
from ...evaluation.library import LIBRARY
from ...evaluation.machine import Machine
from ...evaluation.stdlib.importing import import_string
from ...evaluation.values import (
    MISSING,
    Class,
    Dict,
    External,
    Module,
    Object,
    Seq,
    Unknown,
    Value,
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
from .django_admin import own_patterns, site_of
from .django_settings import has_settings, make_ready, place_of_setting, setting
from .shared import UUID, holding

ANGLES = re.compile(r"<(?:(?P<converter>[^>:]+):)?(?P<name>[^>]+)>")
CONVERTERS = {
    "": SEGMENT, "str": SEGMENT, "path": ".+", "int": "[0-9]+", "slug": "[-a-zA-Z0-9_]+",
    "uuid": UUID.replace("A-F", ""),
}  # fmt: skip
_LANGUAGE = "[a-z]{2,3}(?:-[a-z]{2,4})?/"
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


def _urlconf(arguments: Arguments, value: Value) -> tuple[Value, Value]:
    """The patterns, and the name of their app if it has one."""
    m = arguments.machine
    if isinstance(value, str):
        value = m.read(import_string(arguments, value))
    if isinstance(value, Seq) and value.kind == "tuple" and len(value) in (2, 3):
        first = m.read(value[0])
        if not isinstance(first, Object) or first.state is None:  # (patterns, app name)
            patterns, own_name = _urlconf(arguments, first)
            return patterns, own_name if isinstance(own_name, str) else value[-1]
    if isinstance(value, Module):
        return m.attribute(value, "urlpatterns"), value.scope.vars.get("app_name")
    return value, None if isinstance(value, Seq) else Unknown("its app's name is not known")


def _patterns_of(arguments: Arguments, source: Value) -> Value:
    def patterns(value: Value) -> Value:
        return _urlconf(arguments, value)[0]

    return arguments.machine.across([source], patterns)


@LIBRARY.function("django.include")
def _include(arguments: Arguments) -> Value:
    m, source = arguments.machine, arguments.raw(0, "arg")
    result = included(arguments, _patterns_of(arguments, source))
    result.attrs["namespace"] = arguments.raw(1, "namespace") or m.later(
        lambda: _urlconf(arguments, m.read(source))[1]
    )
    return result


# Libraries whose URLconf holds none of the project's views: it is one route, as the admin is.
_OWN_PAGES = (
    "django.contrib.", "django.conf.urls.", "rest_framework.", "allauth.", "debug_toolbar.",
    "dj_rest_auth.", "djoser.", "knox.", "oauth2_provider.", "social_django.", "silk.",
    "django_prometheus.", "health_check.", "django_browser_reload.",
)  # fmt: skip


def _url(is_regex: bool, arguments: Arguments) -> Value:
    m = arguments.machine
    route, view = arguments.raw(0, "route"), arguments.raw(1, "view")
    target = m.read(view)
    if library_key(target) == "django.include":
        target = target.arguments.raw(0)
        urls = m.read(target)
        is_library = isinstance(urls, External) and urls.name.startswith(_OWN_PAGES)
        if is_library and m.read(route) not in ("", "^"):
            target = Seq([holding(Include(DJANGO, "", target, arguments, is_listed_whole=True))])
    elif isinstance(target, Seq):
        target = _patterns_of(arguments, target)
    elif not (isinstance(target, External) and target.last == "urls"):
        parse = parse_view_regex if is_regex else None
        return holding(Endpoint(DJANGO, route, view, arguments, parse=parse))
    elif target.name.startswith("django.contrib.admin"):
        target = _admin_patterns(arguments, target)
    return holding(
        Include(DJANGO, route, target, arguments, parse=parse_regex if is_regex else None)
    )


def _admin_patterns(arguments: Arguments, urls: External) -> Seq:
    """The project's own views, then Django's, which take every other path under the prefix."""
    m = arguments.machine
    own = m.later(lambda: own_patterns(site_of(m, urls.owner), arguments))
    return Seq(
        [
            holding(Include(DJANGO, "", own, arguments)),
            holding(Include(DJANGO, "", urls, arguments, is_listed_whole=True)),
        ]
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


def new_site(m: Machine, source: Module, urlconf: Value) -> Router:
    """The app that a settings module, or a lone URL configuration, describes."""
    options = Arguments(m, Place(source.path))
    site = new_router(Object(External("django.Site"), options), DJANGO, options, is_app=True)
    site.name, site.prefix = source.name, "/"
    place = place_of_setting(m, source, "MIDDLEWARE")
    for item in m.items(setting(m, "MIDDLEWARE")) if has_settings(m) else ():
        if isinstance(m.read(item.value), str):
            middleware = m.read(import_string(options, item.value))
            site.links.append(Link("middleware", middleware, place, None, item.conditions))
            if isinstance(middleware, Class):
                site.edits_parameters |= find_in_class(m, middleware, "process_view") is not MISSING
    make_ready(options)
    register(site, Include(DJANGO, "", _patterns_of(options, urlconf), options))
    return site


LIBRARY.add_words("django", routing="path re_path i18n_patterns")
