"""Flask-Admin, Flask-AppBuilder and Flask-Sock; and Flask-Classful, which is only reported."""

from ...evaluation.arguments import Arguments
from ...evaluation.classes import find_in_class, library_bases
from ...evaluation.library import LIBRARY, LibraryClass
from ...evaluation.operators import concatenate
from ...evaluation.values import MISSING, Bound, Class, External, Object, Unknown, Value
from ..registry import Endpoint, Include, Router, new_router, register, router_of
from .flask import FLASK
from .flask_resources import init_app
from .shared import decorator, marked_methods

_EXPOSE = ("flask_admin.expose", "flask_appbuilder.expose")


def _new_extension(obj: Object, options: Arguments) -> None:
    new_router(obj, FLASK, options)
    init_app(obj, options)


def _add_view(extension: Object, prefix: Value, view: Value, arguments: Arguments) -> None:
    """The exposed methods. The pages that a library's base class brings are left unresolved."""
    if isinstance(view, Object):
        router = Router(FLASK, arguments)
        for _, given, method in marked_methods(view, *_EXPOSE):
            rule, methods = given.raw(0, "url", "/"), given.raw(1, "methods")
            register(router, Endpoint(FLASK, rule, method, given, methods=methods))
        for base in library_bases(arguments.machine, view.maker):
            if "Model" in base.last:
                register(router, Include(FLASK, "", base, arguments))
        view = Object(External("flask.Blueprint"), arguments, state=router)
    register(router_of(extension, FLASK), Include(FLASK, prefix, view, arguments))


def _admin_url(admin: Object) -> Value:
    return router_of(admin, FLASK).options.get(2, "url") or "/admin"


def _new_admin(admin: Object, options: Arguments) -> None:
    _new_extension(admin, options)
    if isinstance(index := options.get(None, "index_view"), Object):
        _add_view(admin, index.arguments.get(None, "url") or _admin_url(admin), index, options)


def _add_admin_views(admin: Object, arguments: Arguments) -> None:
    m = arguments.machine
    for view in map(m.read, arguments.values()):
        url: Value = _admin_url(admin)
        if isinstance(view, Object):
            model = view.arguments.get(0, "model")
            named_after = model if isinstance(model, Class) else view.maker
            default = named_after.name.rpartition(".")[2].lower()
            own = view.arguments.get(None, "url") or view.arguments.get(None, "endpoint") or default
            is_absolute = isinstance(own, str) and own.startswith("/")
            url = own if is_absolute else concatenate(m, [url, "/", own])
        _add_view(admin, url, view, arguments)


def _add_builder_view(builder: Object, arguments: Arguments) -> Value:
    m, view = arguments.machine, arguments.get(0, "baseview")
    view = Object(view, arguments.replaced()) if isinstance(view, Class) else view
    if not (isinstance(view, Object) and isinstance(cls := view.maker, Class)):
        _add_view(builder, "", view if isinstance(view, External | Unknown) else None, arguments)
        return view

    def option(name: str, default: Value) -> Value:
        value = m.read(find_in_class(m, cls, name))
        return default if value is MISSING or value is None else value

    name = cls.node.name.lower()
    if any(base.last.endswith("Api") for base in library_bases(m, cls)):
        parts = ["/api/", option("version", "v1"), "/", option("resource_name", name)]
    else:
        parts = ["/", name]
    _add_view(builder, option("route_base", concatenate(m, parts)), view, arguments)
    return view


def _socket_route(sock: Object, arguments: Arguments) -> Value:
    owner = arguments.get(1, "bp")
    router = router_of(owner if isinstance(owner, Object) else sock, FLASK)

    def add(view: Value) -> None:
        takes_socket = Bound(view, [Unknown("it is the socket")], {})
        rule = arguments.raw(0, "path")
        register(router, Endpoint(FLASK, rule, takes_socket, arguments, methods="WS"))

    return decorator(add)


def _register_classful(cls: Value, arguments: Arguments) -> None:
    reason = "the routes of a Flask-Classful view are not listed"
    arguments.machine.record_gap(arguments.place, reason, hides_routers=False)


_EXTENSION = {"__init__": _new_extension, "init_app": init_app}
LIBRARY.marks.update(_EXPOSE)
LIBRARY.add_class(
    LibraryClass(
        {
            **_EXTENSION,
            "__init__": _new_admin,
            **dict.fromkeys(("add_view", "add_views"), _add_admin_views),
        }
    ),
    "flask_admin.Admin",
)
LIBRARY.add_class(
    LibraryClass(
        _EXTENSION | dict.fromkeys(("add_view", "add_view_no_menu", "add_api"), _add_builder_view)
    ),
    "flask_appbuilder.AppBuilder",
)
LIBRARY.add_class(LibraryClass({**_EXTENSION, "route": _socket_route}), "flask_sock.Sock")
LIBRARY.add_class(
    LibraryClass(class_methods={"register": _register_classful}),
    *("flask_classful.FlaskView", "flask_classy.FlaskView"),
)
LIBRARY.add_words(
    "flask_admin flask_appbuilder", routing="add_view add_views add_view_no_menu add_api"
)
