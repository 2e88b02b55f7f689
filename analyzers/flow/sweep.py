"""Code that matters wherever it stands, reached by a request or not, read function by function."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, get_args

from ...core.files import is_test_file
from ..analysis import Analysis
from ..evaluation.values import Class, Function, Scope
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all, walk
from ..python.words import Words
from . import tables
from .focus import Named
from .secret_names import marks_of_name
from .set_up import SetUp
from .summaries import Summaries
from .summary import Event, Summary
from .values import SECRET

Definition = n.FunctionDef | n.ClassDef
SweptKind = Literal["log", "watched"]
_ASKED_FOR = get_args(SweptKind)
_LOG_WORDS = tables.LOG_METHODS | {"print", "pprint"}


class Sweep:
    def __init__(self, analysis: Analysis) -> None:
        analysis.part(SetUp)
        self._m, focus = analysis.machine, analysis.focus
        self._summaries: list[Summary] = []
        self.files_with_events: set[str] = set()
        self.knotted_files: set[str] = set()
        self.constructors: set[Named] = set()
        for path, facts in analysis.codebase.facts.items():
            is_needed = focus is None or focus.sweeps(path)
            if is_needed and _may_matter(facts.words) and not is_test_file(path):
                self._read(path, facts)
        if focus:
            focus.require(frozenset(self.knotted_files) == focus.last.knotted_files)

    def events(self, kind: SweptKind) -> Iterator[tuple[Event, Summary]]:
        return (
            (e, summary) for summary in self._summaries for e in summary.events if e.kind == kind
        )

    def _read(self, path: str, facts: n.FileFacts) -> None:
        summaries, knots = Summaries(self._m, follows_calls=False), self._m.knots
        found = [summaries.alone(function) for function in self._candidates(path, facts)]
        self._summaries += found
        self.constructors.update(used.named for user in summaries.made for used in user.uses)
        if any(event.kind in _ASKED_FOR for summary in found for event in summary.events):
            self.files_with_events.add(path)
        if self._m.knots > knots:
            self.knotted_files.add(path)

    def _candidates(self, path: str, facts: n.FileFacts) -> Iterator[Function]:
        is_wanted = _matters(facts.top_words, facts.body)
        inner = [node for node in _definitions(facts.body) if _has_function_that_matters(node)]
        if is_wanted or inner:
            module = self._m.load(self._m.codebase.index.key_of(path))
            yield from [top_level(module.scope, facts)] * is_wanted
            yield from self._within(inner, module.scope, None)

    def _within(
        self, nodes: list[Definition], scope: Scope, owner: Class | None
    ) -> Iterator[Function]:
        for node in nodes:
            inner = [
                child for child in _definitions(node.body) if _has_function_that_matters(child)
            ]
            if isinstance(node, n.ClassDef):
                known = scope.vars.get(node.name)
                is_known = isinstance(known, Class) and known.node is node
                yield from self._within(inner, scope, known if is_known else Class(node, scope))
                continue
            yield Function(node, scope, owner)
            if inner:  # they may use what this one imports
                local = Scope(scope.module, scope)
                self._m.bounded(partial(self._m.execute, find_all(n.Import, node.body), local))
                yield from self._within(inner, local, None)


def _may_matter(words: Words) -> bool:
    if words.any_of(tables.WATCHED_WORDS):
        return True
    return n.SECRET_WORD in words and words.any_of(_LOG_WORDS)


def _matters(words: Words, body: list[n.Stmt]) -> bool:
    """Its words only say that a secret may be mentioned, perhaps in a comment."""
    if words.any_of(tables.WATCHED_WORDS):
        return True
    if not _may_matter(words):
        return False
    nodes = walk(body)
    names = (node.value if type(node) is n.Const else last_name(node) for node in nodes)
    return any(type(name) is str and marks_of_name(name) == SECRET for name in names)


def _has_function_that_matters(node: Definition) -> bool:
    if not _may_matter(node.words):
        return False
    if isinstance(node, n.FunctionDef) and _matters(node.words, node.body):
        return True
    return any(map(_has_function_that_matters, _definitions(node.body)))


def _definitions(body: list[n.Stmt]) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, n.FunctionDef | n.ClassDef):
            yield node
        elif isinstance(node, n.If | n.Try | n.With | n.For):
            yield from _definitions(node.body + getattr(node, "orelse", []))


def top_level(scope: Scope, facts: n.FileFacts) -> Function:
    """The code that runs on import, as a function."""
    node = n.FunctionDef(
        facts.encoded, facts.words, "<module>", [], None, [], False, False, 1, 1, 1
    )
    return Function(node, scope)
