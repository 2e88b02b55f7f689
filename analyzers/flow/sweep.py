"""Code that matters wherever it stands, reached by a request or not. Each function is read alone."""

from collections.abc import Iterator

from ...core.files import is_test_file
from ..analysis import Analysis
from ..evaluation.values import Class, Function, Module, Scope
from ..python import nodes as n
from ..python.walk import find_all
from . import tables
from .summaries import Summaries
from .summary import Event, Summary
from .tables import EventKind

_LOG_WORDS = tables.LOG_METHODS | {"print", "pprint"}


class Sweep:
    def __init__(self, analysis: Analysis) -> None:
        self._m = analysis.machine
        _ = analysis.table  # set-up code runs first, in its own order
        summaries = Summaries(self._m, follows_calls=False)
        self._summaries = [summaries.alone(function) for function in self._candidates()]

    def events(self, kind: EventKind) -> Iterator[tuple[Event, Summary]]:
        return (
            (e, summary) for summary in self._summaries for e in summary.events if e.kind == kind
        )

    def _candidates(self) -> Iterator[Function]:
        codebase = self._m.codebase
        for path, facts in codebase.facts.items():
            if _matters(facts.words) and not is_test_file(path):
                module = self._m.load(codebase.index.key_of(path))
                if _matters(facts.top_words):
                    yield _as_function(module, facts)
                yield from self._within(facts.body, module.scope, None)

    def _within(self, body: list[n.Stmt], scope: Scope, owner: Class | None) -> Iterator[Function]:
        for node in _definitions(body):
            if not _matters(node.words):
                continue
            if isinstance(node, n.FunctionDef):
                yield Function(node, scope, owner)
                if "import" in node.words:  # its inner functions may use what it imports
                    inner = Scope(scope.module, scope)
                    imports: list[n.Stmt] = [*find_all(n.Import, node.body)]
                    self._m.bounded(
                        lambda imports=imports, inner=inner: self._m.execute(imports, inner)
                    )
                    yield from self._within(node.body, inner, None)
                else:
                    yield from self._within(node.body, scope, None)
            else:
                known = scope.vars.get(node.name)
                cls = (
                    known if isinstance(known, Class) and known.node is node else Class(node, scope)
                )
                yield from self._within(node.body, scope, cls)


def _matters(words: frozenset[str]) -> bool:
    if not tables.WATCHED_WORDS.isdisjoint(words):
        return True
    return n.SECRET_WORD in words and not _LOG_WORDS.isdisjoint(words)


def _definitions(body: list[n.Stmt]) -> Iterator[n.FunctionDef | n.ClassDef]:
    for node in body:
        if isinstance(node, n.FunctionDef | n.ClassDef):
            yield node
        elif isinstance(node, n.If | n.Try | n.With | n.For):
            yield from _definitions(node.body + getattr(node, "orelse", []))


def _as_function(module: Module, facts: n.FileFacts) -> Function:
    node = n.FunctionDef(
        facts.encoded, facts.words, "<module>", [], None, [], False, False, 1, 1, 1
    )
    return Function(node, module.scope)
