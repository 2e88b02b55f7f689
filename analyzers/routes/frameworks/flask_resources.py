"""Flask-RESTful, Flask-RESTX and flask-smorest: an API object that adds routes to an app."""

from functools import partial

from ...evaluation.arguments import Arguments
from ...evaluation.library import LIBRARY, LibraryClass, LibraryMethod
from ...evaluation.operators import concatenate
from ...evaluation.values import Object, Value
from ..registry import Endpoint, Include, Router, links_in, new_router, register, router_of
from .flask import FLASK, register_blueprint
from .shared import decorator, forward


def _router(obj: Object) -> Router:
    return router_of(obj, FLASK)


def _new_api(prefix_position: int | None, obj: Object, options: Arguments) -> None:
    router = new_router(obj, FLASK, options)
    router.prefix = options.raw(prefix_position, "prefix", "")
    router.links = links_in("decorator", options, "decorators")[::-1]
    init_app(obj, options)


def init_app(api: Object, arguments: Arguments) -> None:
    app = arguments.get(0, "app")
    if isinstance(app, Object) and isinstance(app.state, Router):
        api.attrs["app"] = app
        _router(api).prefix = api.attrs.get("prefix", _router(api).prefix)
        register(app.state, Include(FLASK, "", api, arguments))
    elif app is not None:
        _router(api).escaped = True
        arguments.machine.record_gap(
            arguments.place, "the app that this API is added to is not known"
        )


def _add_resource(obj: Object, arguments: Arguments) -> None:
    resource, methods = arguments.get(0, "resource"), arguments.raw(None, "methods")
    for url in arguments.positional[1:]:
        register(_router(obj), Endpoint(FLASK, url, resource, arguments, methods=methods))


def _resource(obj: Object, arguments: Arguments) -> Value:
    urls, named = arguments.positional, arguments.named
    return decorator(lambda cls: forward(obj, "add_resource", arguments, cls, *urls, **named))


def _new_namespace(obj: Object, options: Arguments) -> None:
    router = new_router(obj, FLASK, options)
    path = options.get(2, "path") or concatenate(options.machine, ["/", options.raw(0, "name")])
    router.prefix = path.rstrip("/") if isinstance(path, str) else path
    router.links = links_in("decorator", options, "decorators")[::-1]


def _add_namespace(api: Object, arguments: Arguments) -> None:
    namespace, path = arguments.get(0, "ns"), arguments.get(1, "path")
    entry = Include(FLASK, path or "", namespace, arguments, replaces_prefix=path is not None)
    register(_router(api), entry)


def _namespace(api: Object, arguments: Arguments) -> Value:
    m = arguments.machine
    namespace = m.call(m.resolve("flask_restx.Namespace", "."), arguments)
    _add_namespace(api, arguments.replaced(namespace))
    return namespace


_RESOURCES: dict[str, LibraryMethod] = {
    "add_resource": _add_resource,
    "resource": _resource,
    "route": _resource,
    "init_app": init_app,
}
LIBRARY.add_class(
    LibraryClass({**_RESOURCES, "__init__": partial(_new_api, 1)}), "flask_restful.Api"
)
LIBRARY.add_class(
    LibraryClass(
        {
            **_RESOURCES,
            "__init__": partial(_new_api, None),
            "add_namespace": _add_namespace,
            "namespace": _namespace,
            "register_blueprint": register_blueprint,
        }
    ),
    *("flask_restx.Api", "flask_restplus.Api", "flask_smorest.Api"),
)
LIBRARY.add_class(
    LibraryClass({**_RESOURCES, "__init__": _new_namespace}),
    *("flask_restx.Namespace", "flask_restplus.Namespace"),
)
LIBRARY.add_words(
    "flask_restful flask_restx flask_restplus flask_smorest",
    routing="Api Namespace add_resource add_namespace @resource",
)
