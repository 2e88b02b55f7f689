"""Which routes reach the code that changed. What no route is known to reach is said so."""

import re
from functools import partial
from typing import Any, NamedTuple

import msgspec

from ...analyzers.analysis import Analysis
from ...analyzers.effects import effects_of
from ...analyzers.evaluation.classes import mro_of
from ...analyzers.evaluation.values import Class, Function
from ...analyzers.python.changes import change_between, definitions_in, names_in
from ...analyzers.python.walk import walk
from ...analyzers.routes.model import Route
from ...core.files import SCRIPT_SUFFIXES, is_test_file

Definition = tuple[str, str]  # a file, and a name in it

# No request to the backend runs these.
_INERT = re.compile(r"\.(md|rst|css|svg|png|jpe?g|ico|gif|webp)$|(^|/)(LICENSE|\.gitignore)$")


class Reach(NamedTuple):
    routes: dict[str, list[str]]  # each touched route, with the changed definitions that it reaches
    unlinked: list[str]  # changed definitions and files


class _Changed(NamedTuple):
    functions: set[Definition]
    names: set[Definition]  # bound outside any function
    redefined: set[Definition]
    other_files: list[str]


class _Served(msgspec.Struct):
    """What the routes run, as plain data: the side of a change that stays is worked out once."""

    functions: list[tuple[Definition, set[str]]]  # each with the names that it uses
    routes: list[tuple[str, set[Definition], list[int]]]  # label, view classes, functions


def _served(analysis: Analysis) -> _Served:
    numbers: dict[Function, int] = {}
    routes = [
        (
            route.label,
            _classes_of(route),
            [numbers.setdefault(function, len(numbers)) for function in effects.functions],
        )
        for route, effects in effects_of(analysis).items()
    ]
    return _Served([((f.place.file, _top_name(f)), _names_in(f)) for f in numbers], routes)


def _changed_in(paths: list[str], before: Analysis, now: Analysis) -> _Changed:
    changed = _Changed(set(), set(), set(), [])
    for path in paths:
        old, new = before.codebase.facts.get(path), now.codebase.facts.get(path)
        if is_test_file(path) or path.endswith(SCRIPT_SUFFIXES) or _INERT.search(path):
            continue
        if old or new:
            change = change_between(old, new)
            changed.functions.update((path, name) for name in change.functions)
            changed.names.update((path, name) for name in change.outside)
            changed.redefined.update((path, name) for name in change.redefined)
        else:
            changed.other_files.append(path)
    return changed


def reach_of(changed: list[str], before: Analysis, now: Analysis) -> Reach:
    functions, names, redefined, unlinked = _changed_in(changed, before, now)

    made_from = {origin: _made_from(origin[1], now) for origin in redefined}

    def changes_in(own: Definition, used: set[str]) -> set[Definition]:
        return ({own} & functions) | {(path, name) for path, name in names if name in used}

    def origins_in(used: set[str]) -> set[Definition]:
        return {origin for origin, made in made_from.items() if not made.isdisjoint(used)}

    reached: dict[str, set[Definition]] = {}
    indirectly: dict[str, set[Definition]] = {}
    for analysis in (before, now) if functions or names else ():
        served = analysis.memo("reached", _Served, partial(_served, analysis))
        changes = [changes_in(own, used) for own, used in served.functions]
        origins = [origins_in(used) for _, used in served.functions]
        for label, views, run in served.routes:
            if found := (views & names).union(*(changes[at] for at in run)):
                reached.setdefault(label, set()).update(found)
            held = {o for o, made in made_from.items() if any(name in made for _, name in views)}
            if found := held.union(*(origins[at] for at in run)):
                indirectly.setdefault(label, set()).update(found)
    # Names are matched by their text, so an indirect use may only widen what is tested.
    rest = (functions | names).difference(*reached.values())
    rest |= {origin for origin in names & redefined if "" in made_from[origin]}
    for label, found in indirectly.items():
        known = reached.setdefault(label, set())
        known |= found - {(path, name.partition(".")[0]) for path, name in known}
    return Reach(
        {label: sorted(map(_shown, found)) for label, found in reached.items()},
        [*sorted(map(_shown, rest)), *unlinked],
    )


def _classes_of(route: Route) -> set[Definition]:
    """A view's attributes, such as its `queryset`, are also read by a library's handlers."""
    view = route.view.target
    classes = mro_of(route.machine, view) if isinstance(view, Class) else ()
    return {(cls.place.file, cls.node.name) for cls in classes if isinstance(cls, Class)}


def _made_from(name: str, analysis: Analysis) -> set[str]:
    """Subclasses, holders, aliases and computed constants; "" is a statement that binds none."""
    made, pending, codebase = set[str](), [name], analysis.codebase
    while pending:
        source = pending.pop()
        for path in codebase.mentioning(source.encode()):
            for bound, used in () if is_test_file(path) else definitions_in(codebase.facts[path]):
                if source in used and bound not in made and bound != name:
                    made.add(bound)
                    pending += [bound] * bool(bound)
    return made


def _shown(definition: Definition) -> str:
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
    header: list[Any] = [*node.parameters, *filter(None, [node.returns])]
    owner = {function.owner.node.name} if function.owner else set[str]()
    return owner | names_in(walk([node, *header], nested=True))
