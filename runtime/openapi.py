"""An app's OpenAPI document: asked of the running app, redacted, and cut down to some paths."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from ..core.redaction import Redactor
from ..core.secret_patterns import is_credential_name
from ..core.walks import texts_in
from .app import RunningApp
from .records import Request
from .worker import Outcome

Document = dict[str, Any]

USUAL_PATHS = ("/openapi.json", "/swagger.json", "/api/openapi.json", "/api/schema/", "/schema")
_SAMPLES = ("default", "example", "examples", "const", "enum")
_ALWAYS_KEPT = "securitySchemes"


def ask_for_document(app: RunningApp, seconds: float) -> Outcome:
    """Its value is None for an app that has no document."""
    outcome = app.worker.ask("openapi", seconds)
    if outcome.failure or outcome.value:
        return outcome
    for path in USUAL_PATHS:
        request = Request(path=path, headers={"accept": "application/json"})
        response, served = app.send(request, seconds / len(USUAL_PATHS))
        if response is None:
            return served
        found = response.parsed()
        if isinstance(found, dict) and "paths" in found:
            return Outcome(found)
    return outcome


def redacted(node: Any, redactor: Redactor, *, is_credential: bool = False) -> Any:
    """A field that is named `password` keeps its schema, and loses its sample values."""
    if isinstance(node, str):
        return redactor.code(node)
    if isinstance(node, list):
        return [redacted(n, redactor, is_credential=is_credential) for n in cast("list[Any]", node)]
    if not isinstance(node, dict):
        return node
    members = cast("Document", node)
    is_credential |= is_credential_name(str(members.get("name")))  # a parameter
    shown: Document = {}
    for key, value in members.items():
        if key == "properties" and isinstance(value, dict):
            shown[key] = {
                redactor.code(name): redacted(
                    part, redactor, is_credential=is_credential_name(name)
                )
                for name, part in cast("Document", value).items()
            }
        elif key in _SAMPLES and not (isinstance(value, dict) and "content" in value):
            holder = "secret" if is_credential else "sample"
            shown[key] = redactor.value({holder: value})[holder]
        else:
            shown[redactor.code(key)] = redacted(value, redactor, is_credential=is_credential)
    return shown


def narrowed(document: Document, paths: Iterable[str]) -> Document:
    """With these paths, and only the definitions that they refer to."""
    kept = {k: v for k, v in document.items() if k not in ("components", "definitions", "tags")}
    kept["paths"] = {path: document["paths"][path] for path in paths}
    if schemes := document.get("components", {}).get(_ALWAYS_KEPT):
        kept["components"] = {_ALWAYS_KEPT: schemes}
    pending, seen = [*_references(kept)], set[str]()
    while pending:
        if (reference := pending.pop()) in seen:
            continue
        seen.add(reference)
        keys = [key.replace("~1", "/").replace("~0", "~") for key in reference.split("/")[1:]]
        *holders, name = keys[: 3 if keys[0] == "components" else 2]
        source, target = document, kept
        for key in holders:
            source, target = source.get(key, {}), target.setdefault(key, {})
        if name in source:
            target[name] = source[name]
            pending += _references(source[name])
    return kept


def _references(node: Any) -> Iterator[str]:
    return (text for text in texts_in(node) if text.startswith(("#/components/", "#/definitions/")))
