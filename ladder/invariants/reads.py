"""Inputs that no signature declares: names read from `request.args`, `request.json` and the like.

They are guesses that shape requests. Nothing is judged by them.
"""

from collections.abc import Iterator
from typing import Any

from ...analyzers.contracts.model import Schema
from ...analyzers.contracts.type_schemas import TypeSchemas
from ...analyzers.evaluation.classes import member_names
from ...analyzers.evaluation.values import Class, Dict, Seq
from ...analyzers.python import nodes as n
from ...core.diagnostics import Record
from .code import Code, name_in, text_in

_SOURCES = {
    "args": "query", "GET": "query", "query_params": "query", "values": "query", "query": "query",
    "json": "body", "get_json": "body", "data": "body", "body": "body", "get_data": "body",
    "form": "form", "POST": "form", "files": "file", "FILES": "file",
    "headers": "header", "cookies": "cookie", "COOKIES": "cookie",
}  # fmt: skip
_KINDS = {
    "int": "integer", "float": "number", "Decimal": "number", "str": "string", "bool": "boolean",
    "list": "array", "dict": "object", "strip": "string", "lower": "string", "upper": "string",
    "split": "string", "startswith": "string", "getlist": "array", "items": "object",
}  # fmt: skip
_GETTERS = ("get", "getlist", "pop")
_PASSES = 3


class Read(Record):
    source: str  # query, header, cookie, body, form or file
    name: str  # nothing where a model takes all of the source
    schema: Schema


def reads_in(bodies: list[Code], models: TypeSchemas, injected: list[str]) -> list[Read]:
    """`injected` names the parameters to which the framework passes the body."""
    return [*_Reader(bodies, injected).reads(models)]


class _Reader:
    """It goes by names alone, across all the functions of one route."""

    def __init__(self, bodies: list[Code], injected: list[str]) -> None:
        self._nodes = [(code, node) for code in bodies for node in code.nodes]
        self._functions = {
            c.definition.name: c.definition
            for c in bodies
            if isinstance(c.definition, n.FunctionDef)
        }
        self._holders = dict.fromkeys(injected, "body")  # a variable or a function, and its source
        self._keys: dict[str, list[str]] = {}  # a variable, and the texts that it may be
        self._kinds: dict[str, str] = {}
        for _ in range(_PASSES):
            for code, node in self._nodes:
                self._learn(code, node)

    def reads(self, models: TypeSchemas) -> Iterator[Read]:
        for code, node in self._nodes:
            if read := self._read(node):
                for name in self._texts(code, read[1]):
                    kind = self._kinds.get(name)
                    yield Read(read[0], name, {"type": kind} if kind else {})
            elif isinstance(node, n.Call):
                yield from self._of_model(code, node, models)

    def _read(self, node: Any) -> tuple[str, n.Expr] | None:
        if isinstance(node, n.Subscript):
            holder, key = node.value, node.index
        elif isinstance(node, n.Compare) and node.op in ("in", "not in"):
            holder, key = node.right, node.left
        elif isinstance(node, n.Call) and isinstance(node.func, n.Attr) and node.args:
            holder, key = node.func.value if node.func.name in _GETTERS else None, node.args[0]
        else:
            return None
        return (source, key) if (source := self._source(holder)) else None

    def _of_model(self, code: Code, call: n.Call, models: TypeSchemas) -> Iterator[Read]:
        """`Form(request.POST)`, `Model(**data)` or `Schema().load(data)`."""
        given = (*call.args, *(value for _, value in call.keywords))
        if source := next(filter(None, map(self._source, given)), None):
            owner = call.func.value if isinstance(call.func, n.Attr) else call.func
            for named in (call.func, owner.func if isinstance(owner, n.Call) else owner):
                if isinstance(cls := code.value_of(named), Class):
                    if schema := models.of_type(cls, "input"):
                        yield Read(source, "", schema)
                    else:
                        yield from (Read(source, name, {}) for name in _field_names(code, cls))
                    return

    def _source(self, node: Any) -> str | None:
        if isinstance(node, n.Attr) and name_in(node.value) in ("request", "req"):
            return _SOURCES.get(node.name)
        if isinstance(node, n.Name):
            return self._holders.get(node.id)
        if isinstance(node, n.BoolOp):
            return self._source(node.values[0])
        if isinstance(node, n.IfExp):
            return self._source(node.body) or self._source(node.orelse)
        if isinstance(node, n.Await | n.Star):
            return self._source(node.value)
        if not isinstance(node, n.Call):
            return None
        called = name_in(node.func)
        if called in ("loads", "dict") and node.args:
            return self._source(node.args[0])
        if called in ("to_dict", "dict", "copy", "decode") and isinstance(node.func, n.Attr):
            return self._source(node.func.value)
        return self._source(node.func) or self._holders.get(called)

    def _texts(self, code: Code, node: Any) -> list[str]:
        if isinstance(node, n.Sequence):
            return [text for item in node.items for text in self._texts(code, item)]
        if not isinstance(node, n.Name):
            return [*filter(None, [text_in(node)])]
        value = code.value_of(node)
        values = [*value] if isinstance(value, Seq | Dict) else [value]
        return self._keys.get(node.id) or [v for v in values if isinstance(v, str)]

    def _learn(self, code: Code, node: Any) -> None:
        if isinstance(node, n.Assign) and isinstance(target := node.targets[0], n.Name):
            self._bind(code, target.id, node.value)
            if kind := self._kinds.get(target.id):
                self._kinds.setdefault(name_in(node.value), kind)
        elif isinstance(node, n.For | n.Clause) and isinstance(node.target, n.Name):
            self._bind(code, node.target.id, node.iterable)
            self._kinds.setdefault(name_in(node.iterable), "array")
        elif isinstance(node, n.Return) and (source := self._source(node.value)):
            self._holders[code.definition.name] = source
        elif isinstance(node, n.Call):
            self._learn_from_call(code, node)

    def _learn_from_call(self, code: Code, call: n.Call) -> None:
        called = name_in(call.func)
        if called == "isinstance" and len(call.args) == 2:
            kinds = call.args[1]
            self._note_kind(
                call.args[0], kinds.items[0] if isinstance(kinds, n.Sequence) else kinds
            )
        elif function := self._functions.get(called):
            names = [p.name for p in function.parameters if p.name not in ("self", "cls")]
            for at, given in enumerate(call.args if names else ()):
                self._bind(code, names[min(at, len(names) - 1)], given)
        else:
            self._note_kind(call, dict(call.keywords).get("type", call.func))

    def _note_kind(self, subject: n.Expr, converter: n.Expr) -> None:
        if kind := _KINDS.get(name_in(converter)):
            self._kinds.setdefault(name_in(subject), kind)

    def _bind(self, code: Code, name: str, value: n.Expr | None) -> None:
        if source := self._source(value):
            self._holders[name] = source
        elif texts := self._texts(code, value):
            self._keys[name] = [*dict.fromkeys((*self._keys.get(name, ()), *texts))]


def _field_names(code: Code, cls: Class) -> list[str]:
    """Of a form or a schema whose fields are plain attributes."""
    assigned = {name_in(s.targets[0]) for s in cls.node.body if isinstance(s, n.Assign)}
    return [name for name in member_names(code.m, cls) if name in assigned and name[0] != "_"]
