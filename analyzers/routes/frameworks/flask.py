"""Flask and Quart, and the libraries that subclass their app and blueprint."""

import re
from functools import partial

from ...evaluation import containers
from ...evaluation.arguments import Arguments
from ...evaluation.classes import library_bases
from ...evaluation.library import LIBRARY, LibraryClass, LibraryMethod
from ...evaluation.machine import Machine
from ...evaluation.stdlib.builtin_functions import names_in
from ...evaluation.stdlib.importing import import_string
from ...evaluation.stdlib.paths import module_key
from ...evaluation.values import MISSING, Default, Dict, External, Object, Seq, Value
from ..patterns import SEGMENT, Pattern, joined_by_slash, parse_with
from ..registry import (
    Endpoint,
    Framework,
    Include,
    Matching,
    Passing,
    Router,
    add_link,
    new_router,
    register,
    router_of,
)
from ..views import Operation, View, defined_verbs, operations_for
from .shared import ROUTE_DECORATORS, UUID, decorator, forward, shortcut, without

_ANGLES = re.compile(r"<(?:(?P<converter>\w+(?:\(.*?\))?):)?(?P<name>\w+)>")
_CONVERTERS = {
    "": SEGMENT, "default": SEGMENT, "string": SEGMENT, "path": "[^/].*?", "int": "[0-9]+",
    "float": r"[0-9]+\.[0-9]+", "uuid": UUID,
}  # fmt: skip
_LATEST_APP = "latest flask app"
_CONFIG_DEFAULTS = {"DEBUG": False, "TESTING": False, "APPLICATION_ROOT": "/", "SERVER_NAME": None}


def _operations(endpoint: Endpoint, view: View) -> list[Operation]:
    m = endpoint.options.machine
    methods = m.read(endpoint.methods)
    if methods is None:
        declared = (
            view.function.attrs.get("methods")
            if view.function
            else m.find_attribute(view.target, "methods")
        )
        methods = declared if isinstance(m.read(declared), Seq) else None
    if methods is not None:
        return operations_for(m, methods, view)
    only_dispatches = [base.last for base in library_bases(m, view.target)] == ["View"]
    return ([] if only_dispatches else defined_verbs(m, view.target)) or [Operation("GET")]


def _join(prefix: Pattern, path: Pattern) -> Pattern:
    return joined_by_slash(prefix, path) if prefix else path


FLASK = Framework(
    "flask",
    parse=partial(parse_with, _ANGLES, _CONVERTERS),
    join=_join,
    operations=_operations,
    matching=Matching.MOST_SPECIFIC,
    passing=Passing.KEYWORDS,
    mount_hint="`app.register_blueprint(blueprint)`",
)


def _router(obj: Object) -> Router:
    return router_of(obj, FLASK)


def _new_app(obj: Object, options: Arguments) -> None:
    new_router(obj, FLASK, options, is_app=True)
    options.machine.shared[_LATEST_APP] = obj
    config = obj.attrs["config"] = Dict(_CONFIG_DEFAULTS)
    config.holds_settings, config.methods = True, _CONFIG_METHODS


def _new_blueprint(obj: Object, options: Arguments) -> None:
    router = new_router(obj, FLASK, options)
    router.prefix = obj.attrs["url_prefix"] = options.raw(5, "url_prefix")
    obj.attrs["name"] = options.raw(0, "name")


def _from_object(config: Dict, arguments: Arguments) -> None:
    m = arguments.machine
    # Where the deployment chooses among several, the first stands for the defaults.
    for option in m.options(arguments.raw(0, "obj"))[::-1]:
        source = option.value
        source = m.read(import_string(arguments, source)) if isinstance(source, str) else source
        for name in names_in(arguments, source) or ():
            if name.isupper():
                containers.store(m, config, name, m.later(partial(m.attribute, source, name)))


def _from_file(config: Dict, arguments: Arguments) -> None:
    m, name = arguments.machine, arguments.get(0, "filename")
    beside = f"{arguments.place.file.rpartition('/')[0] or '.'}/{name}"
    key = module_key(name if str(name).startswith("/") else beside)
    if key and key.removesuffix(".py") in m.codebase.index.files:
        _from_object(config, arguments.replaced(m.load(key.removesuffix(".py"))))


def _from_mapping(config: Dict, arguments: Arguments) -> None:
    for source in (*arguments.positional, Dict(arguments.named)):
        containers.update(arguments.machine, config, source)


_CONFIG_METHODS = {
    "from_object": _from_object,
    "from_pyfile": _from_file,
    "from_mapping": _from_mapping,
}


def _views(obj: Object) -> list[tuple[Value, Value]]:
    """Each view, after the name of its endpoint where one is given."""
    return obj.attrs.setdefault("<views>", [])


def _view_named(obj: Object, wanted: Value) -> Value:
    m = obj.arguments.machine
    for name, view in _views(obj):
        if m.read(m.read(name) or m.attribute(view, "__name__")) == wanted:
            return view
    blueprint, _, rest = str(wanted).partition(".")
    for entry in _router(obj).entries if rest else ():
        child = m.read(entry.target) if isinstance(entry, Include) else None
        if isinstance(child, Object) and m.read(child.attrs.get("name")) == blueprint:
            return _view_named(child, rest)
    return None


def _endpoint(obj: Object, arguments: Arguments) -> Value:
    return decorator(lambda view: _views(obj).append((arguments.raw(0, "endpoint"), view)))


def _add_url_rule(obj: Object, arguments: Arguments, methods: Value = None) -> None:
    m, view = arguments.machine, arguments.raw(2, "view_func")
    name = arguments.raw(1, "endpoint")
    if view is None:  # it is attached by its endpoint's name, before or after
        view = m.later(lambda: _view_named(obj, m.read(name)))
    else:
        _views(obj).append((name, view))
    if arguments.get(None, "build_only") is not True:
        methods = methods or arguments.raw(None, "methods")
        register(
            _router(obj),
            Endpoint(FLASK, arguments.raw(0, "rule"), view, arguments, methods=methods),
        )


def _route(adder: str, obj: Object, arguments: Arguments) -> Value:
    rule, named = arguments.raw(0, "rule"), without(arguments, "rule", "endpoint")
    name = arguments.raw(None, "endpoint")
    return decorator(lambda view: forward(obj, adder, arguments, rule, name, view, **named))


def register_blueprint(obj: Object, arguments: Arguments) -> None:
    child, prefix = (
        arguments.get(0, "blueprint") or arguments.get(None, "blp"),
        arguments.get(None, "url_prefix"),
    )
    if isinstance(child, Object) and "url_prefix" in child.attrs:
        _router(child).prefix = child.attrs["url_prefix"]
    entry = Include(FLASK, prefix or "", child, arguments, replaces_prefix=prefix is not None)
    register(_router(obj), entry)


def _before_request(obj: Object, arguments: Arguments) -> Value:
    return add_link(_router(obj), "hook", arguments.raw(0), arguments)


def _before_app_request(obj: Object, arguments: Arguments) -> Value:
    hook = _before_request(obj, arguments)
    _router(obj).links[-1].app_wide = True
    return hook


def _preprocessor(obj: Object, arguments: Arguments) -> Value:
    _router(obj).edits_parameters = True
    return arguments.raw(0)


def _app_preprocessor(obj: Object, arguments: Arguments) -> Value:
    _router(obj).edits_app_parameters = True
    return arguments.raw(0)


def _record(obj: Object, arguments: Arguments) -> Value:
    """`@blueprint.record_once`: the function gets a state that adds to the blueprint."""
    m = arguments.machine
    state = Object(External("flask.BlueprintSetupState"), arguments, attrs={"blueprint": obj})
    state.attrs["add_url_rule"] = m.attribute(obj, "add_url_rule")
    m.call(arguments.raw(0), arguments.replaced(state), at_once=True)
    return arguments.raw(0)


@LIBRARY.function("werkzeug.DispatcherMiddleware")
def _dispatcher(arguments: Arguments) -> Value:
    m, default = arguments.machine, arguments.get(0, "app")
    owner = default.owner if isinstance(default, External) else default
    result = owner
    if not (isinstance(owner, Object) and isinstance(owner.state, Router)):
        result = Object(External("flask.Flask"), arguments)
        _new_app(result, arguments)
    mounts = arguments.get(1, "mounts")
    for prefix, app in containers.entries(m, mounts) if isinstance(mounts, Dict) else ():
        app = m.read(app)
        app = app.owner if isinstance(app, External) and app.last == "wsgi_app" else app
        if app is not result:
            register(_router(result), Include(FLASK, prefix, app, arguments, is_mount=True))
    return result


def _add_api(obj: Object, arguments: Arguments) -> None:
    reason = "its routes come from an OpenAPI document, which is not read"
    arguments.machine.record_gap(arguments.place, reason, _router(obj), hides_routers=False)


def _of_current_app(m: Machine, name: str) -> Value:
    """Inside `with app.app_context()`, it is the app that was made last."""
    app = m.shared.get(_LATEST_APP)
    return m.attribute(app, name) if app and name in _METHODS else MISSING


def _setting(name: str, obj: Object) -> Value:
    m = obj.arguments.machine
    return (
        containers.get_item(m, obj.attrs.get("config"), name)
        if "config" in obj.attrs
        else Default(False)
    )


_METHODS: dict[str, LibraryMethod] = {
    "add_url_rule": _add_url_rule,
    "add_websocket": lambda obj, arguments: _add_url_rule(obj, arguments, "WS"),
    "route": partial(_route, "add_url_rule"),
    "websocket": partial(_route, "add_websocket"),
    "register_blueprint": register_blueprint,
    "register_api": register_blueprint,
    "before_request": _before_request,
    "before_app_request": _before_app_request,
    "url_value_preprocessor": _preprocessor,
    "app_url_value_preprocessor": _app_preprocessor,
    "endpoint": _endpoint,
    "record": _record,
    "record_once": _record,
    **{verb: shortcut(verb, "route", "rule") for verb in ("get", "post", "put", "patch", "delete")},
}
LIBRARY.add_class(
    LibraryClass(
        {**_METHODS, "__init__": _new_app},
        {"debug": partial(_setting, "DEBUG"), "testing": partial(_setting, "TESTING")},
    ),
    *("flask.Flask", "quart.Quart", "apiflask.APIFlask", "flask_openapi3.OpenAPI"),
    "quart_trio.QuartTrio",
)
LIBRARY.add_class(
    LibraryClass({**_METHODS, "__init__": _new_blueprint}),
    *("flask.Blueprint", "quart.Blueprint", "flask_smorest.Blueprint", "apiflask.APIBlueprint"),
    "flask_openapi3.APIBlueprint",
)
LIBRARY.add_class(
    LibraryClass({**_METHODS, "__init__": _new_app, "add_api": _add_api}, {"app": lambda obj: obj}),
    *("connexion.App", "connexion.FlaskApp", "connexion.AsyncApp"),
)
LIBRARY.proxies.update(dict.fromkeys(("flask.current_app", "quart.current_app"), _of_current_app))
LIBRARY.add_words("connexion", routing="add_api", apps="App FlaskApp AsyncApp")
LIBRARY.add_words(
    "flask quart apiflask flask_openapi3 quart_trio connexion",
    routing="Blueprint APIBlueprint register_blueprint register_api add_url_rule add_websocket "
    "@before_request @before_app_request @url_value_preprocessor @app_url_value_preprocessor "
    "@endpoint @websocket DispatcherMiddleware " + ROUTE_DECORATORS,
    apps="Flask Quart APIFlask OpenAPI QuartTrio",
)
