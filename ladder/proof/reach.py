"""Which routes reach the code that changed. What no route is known to reach is said so."""

import re
from functools import cache
from typing import NamedTuple

from ...analyzers.analysis import Analysis
from ...analyzers.effects import effects_of
from ...analyzers.evaluation.values import Function
from ...analyzers.python import nodes as n
from ...analyzers.python.changes import change_between
from ...analyzers.python.walk import walk
from ...core.files import SCRIPT_SUFFIXES, is_test_file

# No request to the backend runs these.
_INERT = re.compile(r"\.(md|rst|css|svg|png|jpe?g|ico|gif|webp)$|(^|/)(LICENSE|\.gitignore)$")


class Reach(NamedTuple):
    routes: dict[str, list[str]]  # each touched route, with the changed definitions that it reaches
    unlinked: list[str]  # changed definitions and files


def reach_of(changed: list[str], before: Analysis, now: Analysis) -> Reach:
    functions: set[tuple[str, str]] = set()
    names: set[tuple[str, str]] = set()
    unlinked: list[str] = []
    for path in changed:
        old, new = before.codebase.facts.get(path), now.codebase.facts.get(path)
        if is_test_file(path) or path.endswith(SCRIPT_SUFFIXES) or _INERT.search(path):
            continue
        if old or new:
            change = change_between(old, new)
            functions |= {(path, name) for name in change.functions}
            names |= {(path, name) for name in change.outside}
        else:
            unlinked.append(path)

    @cache
    def changes_in(function: Function) -> set[tuple[str, str]]:
        own = {(function.place.file, _top_name(function))} & functions
        used = _names_in(function) if names else ()
        return own | {(path, name) for path, name in names if name in used}

    reached: dict[str, set[tuple[str, str]]] = {}
    for analysis in (before, now) if functions or names else ():
        for route, effects in effects_of(analysis).items():
            if found := set[tuple[str, str]]().union(*map(changes_in, effects.functions)):
                reached.setdefault(route.label, set()).update(found)
    rest = (functions | names).difference(*reached.values())
    return Reach(
        {label: sorted(map(_shown, found)) for label, found in reached.items()},
        [*sorted(map(_shown, rest)), *unlinked],
    )


def _shown(definition: tuple[str, str]) -> str:
    return ":".join(filter(None, definition))


def _top_name(function: Function) -> str:
    """As `change_between` names it: a nested function is a part of the one around it."""
    names, scope = [function.node.name], function.scope
    owner = function.owner
    while owner:
        names.insert(0, owner.node.name)
        scope, owner = owner.scope, owner.scope.owner
    return _top_name(scope.function) if scope.function else ".".join(names)


def _names_in(function: Function) -> set[str]:
    node = function.node
    header = [*node.parameters, *filter(None, [node.returns])]
    parts = [*walk([node, *header], nested=True)]
    owner = {function.owner.node.name} if function.owner else set[str]()
    names = {part.id for part in parts if type(part) is n.Name}
    return owner | names | {part.name for part in parts if type(part) is n.Attr}
