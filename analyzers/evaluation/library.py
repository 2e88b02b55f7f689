"""Tables of what library names mean. Keys are `package.last_name`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ...core.entity import Entity
from .arguments import Arguments
from .values import Object, Value

if TYPE_CHECKING:
    from .machine import Machine

LibraryFunction = Callable[[Arguments], Value]
LibraryMethod = Callable[[Object, Arguments], Value]


class LibraryClass(Entity):
    """Project classes may inherit from it, override its methods, and reach them with `super()`."""

    methods: dict[str, LibraryMethod] = {}
    properties: dict[str, Callable[[Object], Value]] = {}
    fallback: Callable[[Object, str], Value] | None = None  # for any other attribute
    is_complete: bool = False  # an attribute that the table lacks does not exist
    class_methods: dict[str, Callable[[Value, Arguments], Value]] = {}


class Vocabulary(NamedTuple):
    """In a project that imports one of the packages, code with these words may register routes."""

    packages: set[str]
    routing: set[str]
    apps: set[str]  # the words that create an app


class Library(Entity):
    functions: dict[str, LibraryFunction] = {}
    classes: dict[str, LibraryClass] = {}
    constants: dict[str, Callable[[Machine], Value]] = {}
    class_methods: dict[str, Callable[[Value, Arguments], Value]] = {}
    """By method name, for any class that has it from a library: `as_view`."""
    proxies: dict[str, Callable[[Machine, str], Value]] = {}
    """For a name that stands for another object: its attribute, or `MISSING`."""
    marks: set[str] = set()
    """Route decorators that only mark a method, for a table to read when its class is added."""
    vocabularies: list[Vocabulary] = []

    def add_words(self, packages: str, routing: str, apps: str = "") -> None:
        """Each argument is a list of names, separated by spaces."""
        self.vocabularies.append(
            Vocabulary(*(set(text.split()) for text in (packages, routing, apps)))
        )

    def function(self, *keys: str) -> Callable[[LibraryFunction], LibraryFunction]:
        def register(run: LibraryFunction) -> LibraryFunction:
            self.functions.update(dict.fromkeys(keys, run))
            return run

        return register

    def add_class(self, table: LibraryClass, *keys: str) -> None:
        self.classes.update(dict.fromkeys(keys, table))


LIBRARY = Library()
