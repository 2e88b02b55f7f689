"""The OpenAPI document that a framework or an extension builds for the app."""

from __future__ import annotations

import gc
import sys
from importlib import import_module
from typing import Any

from .channel import Message

_MOST_WRAPPERS = 20


def document_of(app: Any) -> Message | None:
    """Asked of the objects, so that it works where the document's URL is guarded or off."""
    for _ in range(_MOST_WRAPPERS):
        if _is_a(app, "fastapi", "FastAPI"):
            return app.openapi()
        if _is_a(app, "litestar", "Litestar"):
            return app.openapi_schema.to_schema() if app.openapi_config else None
        if _is_a(app, "flask", "Flask"):
            with app.test_request_context():
                return _merged([api.__schema__ for api in _instances("flask_restx", "Api")])
        app = getattr(app, "app", app)  # middleware around it
    if "drf_spectacular" in sys.modules:
        generator = import_module("drf_spectacular.generators").SchemaGenerator()
        return generator.get_schema(request=None, public=True)
    return _merged([*filter(None, map(_ninja_document, _instances("ninja", "NinjaAPI")))])


def _ninja_document(api: Any) -> Message | None:
    try:
        return api.get_openapi_schema()
    except import_module("django.urls").NoReverseMatch:  # it is on no URL
        return None


def _merged(documents: list[Message]) -> Message | None:
    for other in documents[1:]:
        documents[0]["paths"].update(other["paths"])
        for kind, named in other.get("components", {}).items():
            documents[0].setdefault("components", {}).setdefault(kind, {}).update(named)
    return documents[0] if documents else None


def _is_a(value: object, module: str, name: str) -> bool:
    # Not `isinstance`, which would wake lazy proxies.
    return issubclass(type(value), getattr(sys.modules.get(module), name, ()))


def _instances(module: str, name: str) -> list[Any]:
    return [o for o in gc.get_objects() if _is_a(o, module, name)] if module in sys.modules else []
