"""What an expression is worth, following constants, functions and imports across files."""

from __future__ import annotations

from typing import NamedTuple

from ...core.diagnostics import Place
from . import nodes as n
from .modules import Modules
from .urls import hole_for

_MOST_STEPS = 2_000
_DEEPEST = 80
_MOST_OPTIONS = 8


class Unknown(NamedTuple):
    name: str = ""


class Piece(NamedTuple):
    text: str
    place: Place | None = None


class String(NamedTuple):
    pieces: tuple[Piece, ...]

    @property
    def text(self) -> str:
        return "".join([piece.text for piece in self.pieces])


class Choice(NamedTuple):
    options: tuple[Value, ...]


class Record(NamedTuple):
    """An object, whose fields are evaluated when they are read."""

    node: n.Object
    frame: Frame


class Closure(NamedTuple):
    node: n.Function
    frame: Frame


class Module(NamedTuple):
    path: str


class Library(NamedTuple):
    name: str  # `axios.get`; a global's name starts with the dot


class Made(NamedTuple):
    """What a library's function gave, such as a client, or a member of that."""

    maker: str
    arguments: tuple[Value, ...]
    origin: int  # tells one client from another
    member: str = ""


Value = Unknown | String | Choice | Record | Closure | Module | Library | Made | None  # undefined


class Frame(NamedTuple):
    path: str
    arguments: dict[int, list[Value]] = {}  # by function

    def entering(self, function: int, arguments: list[Value]) -> Frame:
        return Frame(self.path, {**self.arguments, function: arguments})


_PASS_THROUGH = (".encodeURI", ".String", ".Object.freeze", ".defineConfig")
_WINDOW = (".window", ".globalThis", ".self")


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def _choice(values: list[Value]) -> Value:
    options = tuple(option for value in values for option in options_of(value))
    if len(options) == 1:
        return options[0]
    return Choice(options) if 0 < len(options) <= _MOST_OPTIONS else Unknown()


def as_string(value: Value) -> String:
    if isinstance(value, String):
        return value
    if isinstance(value, Made) and value.maker == ".URL" and not value.member:
        path, *base = value.arguments or (None,)
        if all(as_string(item).text == "" for item in base):
            return as_string(path)
    name = "id" if isinstance(value, Made) and value.maker == ".encodeURIComponent" else ""
    return String((Piece(hole_for(value.name if isinstance(value, Unknown) else name)),))


class Evaluator:
    def __init__(self, facts: dict[str, n.ScriptFacts], modules: Modules) -> None:
        self.facts = facts
        self._modules = modules
        self._depth = self._steps = 0

    def value(self, node: n.Expr, frame: Frame) -> Value:
        """Bounded in depth and in steps, as definitions may be circular."""
        self._steps = self._steps + 1 if self._depth else 0
        if self._depth > _DEEPEST or self._steps > _MOST_STEPS:
            return Unknown("path")
        self._depth += 1
        try:
            return self._value(node, frame)
        finally:
            self._depth -= 1

    def _value(self, node: n.Expr, frame: Frame) -> Value:
        match node:
            case n.Local(binding):
                return self.value(self.facts[frame.path].bindings[binding], frame)
            case n.Imported(source, name):
                return self._imported(source, name, frame.path)
            case n.Member(value, name):
                return self.member(self.value(value, frame), name)
            case n.Text(text, start):
                return String((Piece(text, start and Place(frame.path, *start)),))
            case n.Join(parts):
                return _joined([self.value(part, frame) for part in parts])
            case n.Either(options, is_fallback):
                values = [self.value(option, frame) for option in options]
                if is_fallback and isinstance(values[0], String) and values[0].text:
                    return values[0]
                return _choice(values[1:] if is_fallback and values[0] is None else values)
            case n.Object():
                return Record(node, frame)
            case n.Function():
                return Closure(node, frame)
            case n.Global(name):
                return None if name == "undefined" else _library(f".{name}")
            case n.Parameter(function, position, name, default):
                given = frame.arguments.get(function)
                if given is None:
                    return Unknown(name)
                value = given[position] if position < len(given) else None
                return self.value(default, frame) if value is None and default else value
            case n.Apply():
                return self._result(node, frame)
            case n.Opaque(name):
                return Unknown(name)

    def _result(self, node: n.Apply, frame: Frame) -> Value:
        callee = self.value(node.callee, frame)
        if isinstance(callee, Record):  # `new` of a class
            return callee
        if isinstance(node.callee, n.Member) and node.callee.name in ("toString", "bind"):
            return self.value(node.callee.value, frame)
        if not isinstance(callee, Closure | Library):
            return Unknown(callee.name if isinstance(callee, Unknown) else "")
        arguments = [self.value(argument, frame) for argument in node.arguments]
        if isinstance(callee, Closure):
            inner = callee.frame.entering(callee.node.id, arguments)
            return _choice([self.value(result, inner) for result in callee.node.returns])
        if arguments and callee.name.endswith(_PASS_THROUGH):
            return arguments[0]
        return Made(callee.name, tuple(arguments), id(node))

    def member(self, owner: Value, name: str) -> Value:
        match owner:
            case Record(node, frame):
                return self.field(node.fields, frame, name)
            case Module(path):
                found = self._export(path, name, set())
                return Unknown(name) if found is None else found
            case Library():
                return _library(f".{name}" if owner.name in _WINDOW else f"{owner.name}.{name}")
            case Made(maker=".URL") if name == "href":
                return owner
            case Made(member=""):
                return owner._replace(member=name)
            case Choice(options):
                return _choice([self.member(option, name) for option in options])
            case _:
                return None if owner is None else Unknown(name)

    def field(self, fields: list[tuple[str | None, n.Expr]], frame: Frame, name: str) -> Value:
        for key, node in reversed(fields):
            if key == name:
                return self.value(node, frame)
            if key is None and (found := self.value(n.Member(node, name), frame)) is not None:
                return found
        return None

    def file_of(self, source: str, importer: str) -> str | None:
        path = self._modules.resolve(source, importer)
        return path if path in self.facts else None

    def _imported(self, source: str, name: str, importer: str) -> Value:
        path = self.file_of(source, importer)
        if path is None:
            return _library(source if name == "*" else f"{source}.{name}")
        if name == "*" and "*" not in self.facts[path].exports:
            return Module(path)
        return self.member(Module(path), name)

    def _export(self, path: str, name: str, seen: set[str]) -> Value:
        facts = self.facts[path]
        if name in facts.exports:
            return self.value(facts.exports[name], Frame(path))
        if "*" in facts.exports:
            return self.value(n.Member(facts.exports["*"], name), Frame(path))
        seen.add(path)
        for source in facts.reexports:
            target = self.file_of(source, path)
            if target and target not in seen and (found := self._export(target, name, seen)):
                return found
        return None


def _library(name: str) -> Value:
    if name in (".location.origin", ".document.location.origin"):
        return String(())
    if name.startswith(".process.env."):
        return Unknown("url")
    return Library("axios" if name == ".axios" else name.removesuffix(".default"))


def _joined(parts: list[Value]) -> Value:
    """Two choices may hang on one condition, so only a sole choice is spelt out."""
    choices = [at for at, part in enumerate(parts) if isinstance(part, Choice)]
    if len(choices) == 1:
        at = choices[0]
        return _choice([_joined([*parts[:at], x, *parts[at + 1 :]]) for x in options_of(parts[at])])
    strings = (as_string(Unknown("path") if isinstance(x, Choice) else x) for x in parts)
    return String(tuple(piece for string in strings for piece in string.pieces))
