"""The route table, as rules and commands see it."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from ...core.diagnostics import Place
from ...core.entity import Entity
from ..evaluation.classes import find_in_class
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Class, Conditions, Decoration, Unknown
from .chain import chain_of
from .matching import Matcher
from .patterns import Pattern, text_of
from .registry import Endpoint, Entry, Include, Link, Passing, Router
from .signature import Signature, signature_of
from .views import Operation, View, name_of, unwrap


class Unresolved(NamedTuple):
    place: Place
    reason: str
    prefix: str = "/"  # whatever routes are missing start with this


class Route(Entity, dict=True):
    app: App
    operation: Operation
    pattern: Pattern
    view: View
    entry: Entry
    includes: tuple[Include, ...]
    routers: tuple[Router, ...]
    outer_links: tuple[Link, ...]
    conditions: Conditions
    is_listed: bool = (
        True  # false for the rest of a mounted app's prefix, which it answers with 404
    )

    @property
    def machine(self) -> Machine:
        return self.entry.options.machine

    @property
    def method(self) -> str:
        return self.operation.method

    @cached_property
    def path(self) -> str:
        return text_of(self.pattern) or "/"

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def registration(self) -> Place:
        return self.entry.place

    @property
    def is_conditional(self) -> bool:
        return bool(self.conditions)

    @property
    def path_parameters(self) -> list[str]:
        return [part.name for part in self.pattern if part.name]

    @cached_property
    def callable(self) -> View:
        """The view itself, or the method of a class view where the project has it."""
        cls, member = self.view.target, self.operation.member
        found = (
            find_in_class(self.machine, cls, member)
            if member and isinstance(cls, Class)
            else MISSING
        )
        if found is MISSING:
            return self.view
        view = unwrap(self.machine, found)
        view.receiver, view.given = cls, [cls]
        return view if view.function else self.view

    @property
    def handler(self) -> str:
        name = name_of(self.view.target)
        return f"{name}.{self.operation.member}" if self.operation.member else name

    @property
    def handler_place(self) -> Place | None:
        """None for a library's handler."""
        target = self.callable.target
        if isinstance(target, Unknown):
            return self.registration
        return getattr(getattr(target, "maker", target), "place", None)

    @property
    def is_own(self) -> bool:
        """Whether the project defines the handler. Overriding a library's route is deliberate."""
        return self.handler_place is not None and isinstance(self.entry, Endpoint)

    @property
    def mount_path(self) -> str:
        """Where this stands for a mounted app, the path that it is mounted at."""
        return (self.path.rpartition("/")[0] or "/") if isinstance(self.entry, Include) else ""

    def is_alias_of(self, other: Route) -> bool:
        """Whether it only gives the other's view a second name, as `reverse` and `url_for` need."""
        by_name = self.entry.framework.passing is Passing.KEYWORDS
        return (
            by_name
            and self.handler == other.handler
            and self.path_parameters == other.path_parameters
        )

    @property
    def bypassed(self) -> list[Decoration]:
        """Decorators written above the registration, which the registered function lacks."""
        return self.entry.bypassed if isinstance(self.entry, Endpoint) else []

    @cached_property
    def signature(self) -> Signature:
        return signature_of(self)

    @cached_property
    def chain(self) -> list[Link]:
        """What a request passes through, in order, before the handler."""
        return chain_of(self)


class App(Entity, dict=True):
    name: str
    router: Router
    routes: list[Route] = []
    unresolved: list[Unresolved] = []
    mounted: dict[Router, str] = {}  # with each one's prefix
    may_hide_routers: bool = False  # something that could be any router is included

    @property
    def framework(self) -> str:
        return self.router.framework.name

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.routes)
