"""What one summary does by itself, and what it leads to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ...core.diagnostics import Evidence, Place
from ...core.entity import Entity
from ..analysis import Analysis
from ..evaluation.classes import find_in_class, library_bases, member_names, mro_of
from ..evaluation.values import Class, Descriptor, External, Function, Object, Unknown, undecorated
from ..flow.graph import CallGraph, short_name
from ..flow.summary import CallSite, Summary
from ..flow.values import Flow, Shape
from ..python import nodes as n
from . import hooks
from .body import Body, Position
from .index import Index
from .libraries import OPAQUE, Does, does
from .own import OwnEffects


class Act(NamedTuple):
    name: str  # an effect, `COMMITS` or `CHANGES`; or the call, if it was not followed
    is_followed: bool
    position: Position
    evidence: Evidence


class Step(NamedTuple):
    callee: Summary
    position: Position
    evidence: Evidence


class Steps(Entity):
    """Those of one function, or of the library code that serves a route."""

    file: str
    acts: list[Act] = []
    calls: list[Step] = []
    library: str = ""  # the name of that code

    def act(self, found: Does, position: Position, message: str) -> None:
        for name in found:
            self.acts.append(Act(name, True, position, Evidence(message, self.file, position[0])))

    def lose(self, name: str, position: Position, message: str) -> None:
        self.acts.append(Act(name, False, position, Evidence(message, self.file, position[0])))

    def call(self, callee: Summary, position: Position, verb: str = "calls") -> None:
        evidence = Evidence(f"{verb} {short_name(callee)}", self.file, position[0])
        self.calls.append(Step(callee, position, evidence))


def position_of(at: n.Call | Place) -> Position:
    return at.line, at.column


def receiver_of(site: CallSite) -> n.Expr | None:
    func = site.node.func
    return func.value if type(func) is n.Attr else None


def class_of(flow: Flow | None) -> Class | None:
    """The project's class that the value is, or is an instance of."""
    ref = flow.ref if flow else None
    cls = ref.cls if type(ref) is Shape else ref.maker if type(ref) is Object else ref
    return cls if type(cls) is Class else None


def short_call(name: str) -> str:
    """A library's call by its package and its last name."""
    return External(name.removesuffix("()")).key if "." in name else name


class Context:
    """What the reading of every function shares."""

    def __init__(self, analysis: Analysis) -> None:
        self.m = analysis.machine
        self.graph = analysis.part(CallGraph)
        self.index = Index(self.m)
        self.own = OwnEffects(self.m, self.index, analysis.workspace.config.capabilities.effects)
        self._idle: dict[str, bool] = {}
        self._bodies: dict[n.FunctionDef, Body] = {}
        self._methods: dict[tuple[Class, re.Pattern[str]], list[Summary]] = {}

    def body(self, function: Function) -> Body:
        node = function.node
        return self._bodies.get(node) or self._bodies.setdefault(node, Body(node))

    def does(self, name: str) -> Does | None:
        known, own = does(name), self.own.of_call(name)
        return (*(known or ()), *own) if own else known

    def is_idle(self, name: str) -> bool:
        """Whether the name alone says that a library's call does nothing, as most do."""
        if name not in self._idle:
            is_plain = "(" not in name and name != "builtins.setattr" and not OPAQUE.fullmatch(name)
            self._idle[name] = is_plain and self.does(name) == ()
        return self._idle[name]

    def enter(
        self, cls: Class, function: Function, positional: list[Flow], named: dict[str, Flow]
    ) -> Summary:
        """A method, called on an instance of the class."""
        owner = function.owner and function.owner.namespace
        member = undecorated(self.m.force(owner.vars.get(function.node.name))) if owner else None
        kind = member.kind if isinstance(member, Descriptor) else ""
        receiver = Flow(cls if kind == "classmethod" else Shape("instance", cls=cls))
        given = [] if kind == "staticmethod" else [receiver]
        return self.graph.summaries.unmarked(function, given + positional, named)

    def methods(self, cls: Class, pattern: re.Pattern[str]) -> list[Summary]:
        if (cls, pattern) not in self._methods:
            names = filter(pattern.fullmatch, member_names(self.m, cls))
            functions = filter(None, (self.index.method(cls, name) for name in names))
            helpers = {k: self.member_class(cls, v) for k, v in hooks.HELPER_CLASSES.items()}
            named = {k: Flow(Shape("instance", cls=v)) for k, v in helpers.items() if v}
            self._methods[cls, pattern] = [self.enter(cls, f, [], named) for f in functions]
        return self._methods[cls, pattern]

    def inherited(self, steps: Steps, cls: Class, name: str, position: Position) -> bool:
        """Add what a library's base class does in this method. Whether that is all known."""
        bases = library_bases(self.m, cls)
        found = {base: self.does(f"{base.name}().{name}") for base in bases}
        for base, effects in found.items():
            steps.act(effects or (), position, f"{base.last}.{name} is inherited")
        for callee in self._called_back(cls, name) if bases else ():
            steps.call(callee, position, f"the library's {name} calls")
        if name in hooks.OF_THE_MODEL and any("db.write" in (e or ()) for e in found.values()):
            is_deletion = any("Delet" in base.last for base in bases)
            self.write_through(
                steps, self._model_of(cls), "delete" if is_deletion else name, position
            )
        # What a framework calls is the framework's, whichever other mixins the class has.
        is_a_hook = name in hooks.CALLS_BACK or hooks.IS_A_HOOK.fullmatch(name)
        if any(found.values()) or (is_a_hook and () in found.values()):
            return True
        has_unknown_base = any(isinstance(base, Unknown) for base in mro_of(self.m, cls))
        return bool(bases) and not has_unknown_base and None not in found.values()

    def _called_back(self, cls: Class, name: str) -> Iterator[Summary]:
        if name in hooks.CALLS_BACK:
            yield from self.methods(cls, hooks.CALLS_BACK[name])
        for attribute in hooks.HELPER_CLASSES.values() if name in hooks.OF_A_HELPER else ():
            if helper := self.member_class(cls, attribute):
                yield from self.methods(helper, hooks.OF_A_HELPER[name])

    def write_through(self, steps: Steps, model: Class | None, name: str, at: Position) -> None:
        """A library's method `name` writes by the model's own `save` or `delete`."""
        for callee in self.methods(model, hooks.OF_THE_MODEL[name]) if model else ():
            steps.call(callee, at, f"the library's {name} calls")

    def _model_of(self, cls: Class) -> Class | None:
        """Of a form, a serializer or a generic view."""
        helpers = (self.member_class(cls, name) for name in hooks.HELPER_CLASSES.values())
        metas = (self.member_class(owner, "Meta") for owner in (cls, *helpers) if owner)
        models = (self.member_class(owner, "model") for owner in (cls, *metas) if owner)
        return next(filter(None, models), None)

    @cached_property
    def user_loaders(self) -> list[Summary]:
        loaders = self.index.decorated_with(hooks.LOADS_THE_USER)
        return [self.graph.summaries.unmarked(loader, [], {}) for loader in loaders]

    def member_class(self, cls: Class, attribute: str) -> Class | None:
        found = self.m.read(find_in_class(self.m, cls, attribute))
        return found if isinstance(found, Class) else None
