"""What the calls of each HTTP client mean."""

import re
from collections.abc import Iterator
from posixpath import dirname, join, normpath
from typing import NamedTuple

from ...core.diagnostics import Place
from . import nodes as n
from .model import Kind, Request
from .urls import HOLE, PARAMETER, is_root_relative, path_of
from .values import (
    Closure,
    Evaluator,
    Frame,
    Library,
    Made,
    Piece,
    Record,
    String,
    Value,
    as_string,
    options_of,
)

CREATE_CLIENT = ("openapi-fetch", "openapi-fetch.createClient")
_VERBS = ("get", "head", "options", "delete", "post", "put", "patch")
_BROWSER = {".EventSource": "GET", ".navigator.sendBeacon": "POST"}
_GENERATED_PATH = re.compile(r"\.gen(erated)?\.\w+$|(^|/)_*generated_*/")
_GENERATOR_CONFIG = re.compile(r"(^|/)(orval|openapi-ts)\.config\.\w+$")
_LOCAL_ORIGIN = re.compile(r"^https?://(localhost|127\.0\.0\.1)(:\d+)?(?=/|$)")


class _Sent(NamedTuple):
    kind: Kind
    url: Value
    method: Value
    base: Value = None


def _text(text: str) -> String:
    return String((Piece(text),))


class Clients:
    def __init__(self, evaluator: Evaluator, calls: list[tuple[str, n.Call, Value]]) -> None:
        self._e = evaluator
        self._inside: dict[tuple[str, int], list[n.Call]] = {}
        self._outputs = tuple(self._generator_outputs())
        # Base URLs that are set later: of an axios instance, or of the code generated in a folder.
        self._bases: dict[object, list[Value]] = {}
        for path, facts in evaluator.facts.items():
            for client, value in facts.base_urls:
                self._set_base(client, evaluator.value(value, Frame(path)), path)
        for path, call, callee in calls:
            if isinstance(callee, Library | Made):
                self._inside.setdefault((path, call.function), []).append(call)
            self._note_config(call.apply, path)

    def _generator_outputs(self) -> Iterator[str]:
        for path, facts in self._e.facts.items():
            if _GENERATOR_CONFIG.search(path) and "default" in facts.exports:
                config = self._e.value(facts.exports["default"], Frame(path))
                keys = [key for key, _ in config.node.fields] if isinstance(config, Record) else []
                for job in (config, *(self._e.member(config, key) for key in keys if key)):
                    output = self._e.member(job, "output")
                    for value in (output, *(self._e.member(output, k) for k in ("target", "path"))):
                        if isinstance(value, String):
                            yield normpath(join(dirname(path), value.text)) + "/"

    def _is_generated(self, path: str) -> bool:
        is_named = _GENERATED_PATH.search(path) or f"{path}/".startswith(self._outputs)
        return bool(self._e.facts[path].is_generated or is_named)

    def _note_config(self, call: n.Apply, path: str) -> None:
        """@hey-api: `client.setConfig({baseUrl})`, and `createConfig({baseUrl})` in its output."""
        callee = call.callee
        is_setter = isinstance(callee, n.Member) and callee.name == "setConfig"
        is_initial = isinstance(callee, n.Imported) and callee.name == "createConfig"
        if call.arguments and (is_setter or is_initial):
            base = self._base_in(self._e.value(call.arguments[0], Frame(path)))
            if base is not None and isinstance(callee, n.Member):
                self._set_base(callee.value, base, path)
            elif base is not None:
                self._bases.setdefault(("initial", dirname(path)), []).append(base)

    def _set_base(self, client: n.Expr, base: Value, path: str) -> None:
        value = self._e.value(client, Frame(path))
        if isinstance(value, Library) and value.name == "axios":
            key = "axios"
        elif isinstance(value, Made) and value.maker == "axios.create":
            key = value.origin
        elif isinstance(client, n.Imported) and (home := self._e.file_of(client.source, path)):
            key = dirname(home).removesuffix("/core")
        else:
            return
        self._bases.setdefault(key, []).append(base)

    def _base_of(self, key: object, otherwise: Value) -> Value:
        bases = self._bases.get(key) or [otherwise]
        return bases[0] if len(bases) == 1 else as_string(None)

    def _base_in(self, config: Value) -> Value:
        return self._e.member(config, "baseURL") or self._e.member(config, "baseUrl")

    def requests_of(self, path: str, call: n.Call, callee: Value) -> list[Request]:
        place, frame = Place(path, *call.start), Frame(path)
        if not call.apply.arguments:
            return []
        sent = self._sent(callee, call.apply, frame)
        if self._is_generated(path):
            sent = sent or self._generated(call.apply, frame)
            return [*_requests(place, sent._replace(kind="generated"))] if sent else []
        if sent:
            return [*_requests(place, sent)]
        return [*self._through(callee, call, place)] if isinstance(callee, Closure) else []

    def _through(self, wrapper: Closure, call: n.Call, place: Place) -> Iterator[Request]:
        """The request of a function that is handed its path, as in `request("/users")`."""
        inside = self._inside.get((wrapper.frame.path, wrapper.node.id))
        if not inside:
            return
        given = [self._e.value(argument, Frame(place.file)) for argument in call.apply.arguments]
        strings = (value for value in given if isinstance(value, String))
        handed = {piece.place for string in strings for piece in string.pieces if "/" in piece.text}
        frame = wrapper.frame.entering(wrapper.node.id, given)
        for inner in inside if handed else ():
            sent = self._sent(self._e.value(inner.apply.callee, frame), inner.apply, frame)
            for request in _requests(place, sent._replace(kind="wrapped")) if sent else ():
                if any(origin in handed for _, origin in request.literals):
                    yield request

    def _sent(self, callee: Value, call: n.Apply, frame: Frame) -> _Sent | None:
        if not isinstance(callee, Library | Made):
            return None
        member = self._e.member

        def argument(at: int) -> Value:
            return self._e.value(call.arguments[at], frame) if at < len(call.arguments) else None

        if isinstance(callee, Made):
            settings = self._base_in(callee.arguments[0]) if callee.arguments else None
            if callee.maker in CREATE_CLIENT and callee.member.lower() in _VERBS:
                base = self._base_in(argument(1)) or settings
                return _Sent("typed", argument(0), _text(callee.member), base)
            if callee.maker != "axios.create":
                return None
            verb = callee.member
            base = self._base_of(callee.origin, settings or self._base_of("axios", None))
        elif callee.name == ".fetch":
            url, init = argument(0), argument(1)
            if isinstance(url, Made) and url.maker == ".Request":
                url, inner, *_ = (*url.arguments, None, None)
                init = init if member(init, "method") else inner
            return _Sent("raw", url, member(init, "method"))
        elif callee.name in _BROWSER:
            return _Sent("wrapped", argument(0), _text(_BROWSER[callee.name]))
        elif callee.name.partition(".")[0] == "axios":
            verb, base = callee.name.partition(".")[2], self._base_of("axios", None)
        else:
            return None
        verb = verb.removesuffix("Form")
        if verb in _VERBS:
            config = argument(2 if verb[0] == "p" else 1)
            url, method = argument(0), _text(verb)
        elif verb in ("", "request"):
            url, config = argument(0), argument(1)
            if isinstance(url, Record):
                url, config = member(url, "url"), url
            method = member(config, "method")
        else:
            return None
        # Options that are passed along are taken to hold no base URL of their own.
        return _Sent("raw", url, method, self._base_in(self._as_written(config)) or base)

    def _as_written(self, config: Value) -> Value:
        """The object without what is spread into it."""
        if not isinstance(config, Record):
            return None
        return Record(n.Object([field for field in config.node.fields if field[0]]), config.frame)

    def _generated(self, call: n.Apply, frame: Frame) -> _Sent | None:
        """`client.get({url})`, `request(config, {method, url})` and `mutator(url, {method})`."""
        member, folder = self._e.member, dirname(frame.path)
        values = [self._e.value(argument, frame) for argument in call.arguments]
        verb = call.callee.name if isinstance(call.callee, n.Member) else ""
        initial = self._base_of(("initial", folder), member(values[0], "BASE"))
        base = self._base_of(folder, self._base_of(dirname(folder), initial)) or as_string(None)
        for config in map(self._as_written, values):
            method = member(config, "method") or (_text(verb) if verb in _VERBS else None)
            if isinstance(method, String):
                return _Sent("generated", member(config, "url") or values[0], method, base)
        return None


def _requests(place: Place, sent: _Sent) -> Iterator[Request]:
    methods = [as_string(x or _text("GET")).text.upper() for x in options_of(sent.method)]
    methods = methods if all(method.isalpha() for method in methods) else []
    spelt = sent.method.pieces[0] if isinstance(sent.method, String) and methods else Piece("")
    is_inline = spelt.place and spelt.place.file == place.file and spelt.place > place
    method = (spelt.text, spelt.place) if spelt.place and is_inline else None
    is_typed = sent.kind in ("typed", "generated")
    for option in options_of(sent.url):
        url = as_string(option)
        if re.match(r"(\w+:)?//", url.text) and not is_typed:
            continue
        for choice in options_of(sent.base):
            base = "" if choice is None else as_string(choice).text
            path, is_known = path_of(url.text), not HOLE.match(base)
            if is_typed:
                # The schema is the app's own, so its client is too, wherever the app is hosted.
                is_known &= not (_LOCAL_ORIGIN.match(base) or _LOCAL_ORIGIN.match(path))
                base = _LOCAL_ORIGIN.sub("", base[1:] if HOLE.match(base) else base)
                path = _LOCAL_ORIGIN.sub("", path)
                path = re.sub(rf"\{{[^}}]*\}}|(?<=/){HOLE.pattern}(?=/|$)", PARAMETER, path)
            if base:
                path = f"{base.rstrip('/')}/{path.lstrip('/')}" if path else base
            if is_root_relative(path):
                literals = [(piece.text, piece.place) for piece in url.pieces if piece.place]
                client = (dirname(place.file) if sent.kind == "generated" else place.file) + "/"
                yield Request(
                    place, sent.kind, methods, path, literals, client * is_typed, is_known, method
                )
