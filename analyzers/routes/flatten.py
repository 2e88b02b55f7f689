"""From an app's nested routers to its routes, in the order in which they are matched."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...core.diagnostics import Place
from ..evaluation.machine import Machine
from ..evaluation.operators import as_str, unknown_from
from ..evaluation.values import Condition, Conditions, External, Object, Seq, Unknown, Value
from .model import App, Route, Unresolved
from .patterns import REST_OF_PATH, Pattern, joined_by_slash, text_of, without_trailing_slash
from .registry import Endpoint, Entry, Include, Link, Router
from .views import Operation, View, name_of, unwrap

_MOST_ENTRIES = 200_000


class _Within(NamedTuple):
    """What the enclosing routers contribute."""

    base: Pattern = ()  # up to the innermost mount, whose app joins its paths in its own way
    prefix: Pattern = ()
    links: tuple[Link, ...] = ()
    conditions: Conditions = ()
    born: Conditions = ()
    routers: tuple[Router, ...] = ()
    includes: tuple[Include, ...] = ()
    lost_after: int | None = None


class Flattener:
    def __init__(self, m: Machine, root: Router, name: str, copies_on_include: bool) -> None:
        self._m = m
        self._copies_on_include = copies_on_include
        self._seen: dict[object, Route] = {}
        self._visits = 0
        self._app_wide: dict[Link, int] = {}  # with the order in which each reached the app
        self._mounted_either_way: set[tuple[Condition | None, int]] = set()
        self.app = App(name, root)

    def run(self) -> App:
        self._router(self.app.router, _Within())
        on_app = {link: link.order for link in self.app.router.links} | self._app_wide
        starting = self._starting_guards()
        # A rule with no view only gives a served path another name, for `url_for`.
        served = {route.label for route in self.app.routes if route.view.target is not None}
        self.app.routes = [
            r for r in self.app.routes if r.view.target is not None or r.label not in served
        ]
        for route in self.app.routes:
            route.conditions = tuple(
                condition
                for condition in route.conditions
                if condition.place not in starting
                and not any(
                    (condition, id(i.target)) in self._mounted_either_way for i in route.includes
                )
            )
            if self._app_wide:  # they run among the app's own, in the order of registration
                links = dict.fromkeys((*route.outer_links, *self._app_wide))
                route.outer_links = tuple(sorted(links, key=lambda x: on_app.get(x, math.inf)))
        return self.app

    def _starting_guards(self) -> set[Place]:
        """An app that has routes only when a script runs is started by that script."""
        guards = self._m.script_guards
        return guards.intersection(*({c.place for c in r.conditions} for r in self.app.routes))

    def _router(self, router: Router, within: _Within, own_prefix: bool = True) -> None:
        if router in within.routers:
            self._unresolved(router.place, "the router includes itself", within)
            return
        within = within._replace(
            links=(*within.links, *router.links),
            routers=(*within.routers, router),
            born=self.app.router.born + router.born,
        )
        for link in router.links:
            if link.app_wide and within.includes:
                self._app_wide.setdefault(link, within.includes[0].order)
        self.app.mounted.setdefault(router, self._known_prefix(within))
        holder = Entry(router.framework, router.prefix, None, router.options)
        for inner in self._extended(within, holder) if own_prefix else [within]:
            self.app.mounted[router] = self._known_prefix(inner)
            for entry in [*router.entries]:
                if inner.lost_after is None or entry.order < inner.lost_after:
                    self._entry(entry, inner)

    def _entry(self, entry: Entry, within: _Within) -> None:
        self._visits += 1
        if self._visits >= _MOST_ENTRIES:
            if self._visits == _MOST_ENTRIES:
                self._unresolved(entry.place, f"the app has over {_MOST_ENTRIES} routes", _Within())
            return
        conditions = tuple(c for c in entry.conditions if c not in within.born)
        if conditions or entry.links:
            within = within._replace(
                links=(*within.links, *entry.links),
                conditions=within.conditions + conditions,
            )
        for inner in self._extended(within, entry):
            if isinstance(entry, Endpoint):
                self._endpoint(entry, inner)
            elif isinstance(entry, Include):
                inner = inner._replace(includes=(*inner.includes, entry))
                for option in self._options(entry.target, inner):
                    self._include(entry, *option)

    def _options(self, value: Value, within: _Within) -> Iterator[tuple[Value, _Within]]:
        with self._m.under(within.conditions):
            options = self._m.options(value)
        for option in options:
            if option.value is not None or len(options) == 1:
                more = option.conditions
                yield (
                    option.value,
                    within._replace(conditions=within.conditions + more) if more else within,
                )

    def _extended(self, within: _Within, entry: Entry) -> Iterator[_Within]:
        """With the entry's path added: once for each value that the path may have."""
        for value, inner in self._options(entry.path, within):
            text = "" if value is None else as_str(self._m, value)
            if isinstance(text, Unknown):
                # Where the other arm mounts the same router, only its prefix depends on the branch.
                self._mounted_either_way |= {
                    (c.opposite, id(entry.target)) for c in entry.conditions[-1:]
                }
                hides = not isinstance(entry, Endpoint) and not self._accounts_for(entry)
                self._unresolved(
                    entry.place, f"the path is not known: {text.reason}", inner, text.prefix, hides
                )
            else:
                path = (entry.parse or entry.framework.parse)(text)
                yield (
                    inner._replace(prefix=entry.framework.join(inner.prefix, path))
                    if path
                    else inner
                )

    def _accounts_for(self, entry: Entry) -> bool:
        """Whether the router behind an unknown path is known; it then counts as mounted."""
        router = find_router(self._m, entry.target)
        if router:
            router.escaped = True
        return router is not None

    def _include(self, entry: Include, child: Value, within: _Within) -> None:
        router = find_router(self._m, child)
        if entry.is_mount or (router and router.framework.join is not entry.framework.join):
            base = within.base + within.prefix
            within = within._replace(
                base=without_trailing_slash(base) if entry.is_mount else base,
                prefix=(),
                lost_after=None,
            )
        if entry.is_mount:  # dependencies belong to routes, and do not reach a mounted app
            within = within._replace(links=tuple(x for x in within.links if x.kind == "middleware"))
        elif self._copies_on_include and entry.framework.name == "fastapi":
            within = within._replace(lost_after=entry.order)
        if router:
            self._router(router, within, own_prefix=not entry.replaces_prefix)
        elif isinstance(child, Seq):
            self._listed(entry, child, within)
        elif isinstance(child, Unknown) or not (entry.is_mount or entry.is_listed_whole):
            self._unknown_child(entry, child, within)
            return
        if entry.is_mount or entry.is_listed_whole:
            rest = (
                joined_by_slash(within.prefix, (REST_OF_PATH,))
                if within.prefix or entry.is_mount
                else (REST_OF_PATH,)
            )
            is_opaque = not (router or isinstance(child, Seq))
            view = unwrap(self._m, child) if is_opaque else View(child)
            route = self._add(entry, within._replace(prefix=rest), view, Operation("*"))
            route.is_listed = is_opaque

    def _listed(self, parent: Include, entries: Seq, within: _Within) -> None:
        for item in self._m.items(entries, parent.place):
            inner = (
                within._replace(conditions=within.conditions + item.conditions)
                if item.conditions
                else within
            )
            for value, innermost in self._options(item.value, inner):
                if isinstance(value, Object) and isinstance(value.state, Entry):
                    self._entry(value.state, innermost)
                elif value is not None:
                    self._unknown_child(parent, value, innermost)

    def _unknown_child(self, entry: Include, child: Value, within: _Within) -> None:
        source = child.maker if isinstance(child, Object) else child
        if isinstance(source, External):
            reason = f"its routes come from `{name_of(source)}`, outside the project"
        else:
            reason = f"what is included here is not known: {unknown_from(child).reason}"
        self._unresolved(entry.place, reason, within, hides=not isinstance(source, External))

    def _endpoint(self, entry: Endpoint, within: _Within) -> None:
        view = unwrap(self._m, entry.target)
        if isinstance(view.target, Unknown):
            self._unresolved(entry.place, f"the handler is not known: {view.target.reason}", within)
        for operation in entry.framework.operations(entry, view):
            self._add(entry, within, view, operation)

    def _add(self, entry: Entry, within: _Within, view: View, operation: Operation) -> Route:
        pattern = within.base + entry.framework.finish(within.prefix)
        conditions = tuple(
            dict.fromkeys(
                c for c in within.conditions if not c.settled and c not in self.app.router.born
            )
        )
        route = Route(
            self.app,
            operation,
            pattern,
            view,
            entry,
            within.includes,
            within.routers,
            within.links,
            conditions,
        )
        # The same code, run twice, registers nothing new: a factory that is called from two places.
        key = (
            route.method,
            route.path,
            entry.place,
            route.handler,
            *(i.place for i in within.includes),
        )
        twin = self._seen.setdefault(key, route)
        if twin is route:
            self.app.routes.append(route)
        elif not conditions or any(c.opposite in twin.conditions for c in conditions):
            twin.conditions = tuple(c for c in twin.conditions if c in conditions)
        return twin

    def _known_prefix(self, within: _Within) -> str:
        return "/" + text_of(within.base + within.prefix).lstrip("/")

    def _unresolved(
        self, place: Place, reason: str, within: _Within, more: str = "", hides: bool = False
    ) -> None:
        switched_off = any(
            c.off and not c.settled and c not in self.app.router.born for c in within.conditions
        )
        prefix = self._known_prefix(within)
        prefix = (
            prefix + more.lstrip("^")
            if not (prefix.endswith("/") and more.startswith("/"))
            else prefix + more[1:]
        )
        self.app.may_hide_routers |= hides
        if not switched_off:
            self.app.unresolved.append(Unresolved(place, reason, prefix))


def find_router(m: Machine, value: Value, depth: int = 4) -> Router | None:
    """The router that the value is, or that it wraps as middleware does."""
    value = m.read(value)
    if isinstance(value, External) and value.last in ("wsgi_app", "asgi_app"):
        value = value.owner
    if not isinstance(value, Object):
        return None
    if isinstance(value.state, Router):
        return value.state
    arguments = value.arguments
    inner = [
        *arguments.positional[:2],
        *(v for k, v in arguments.named.items() if k.endswith("app")),
    ]
    found = (find_router(m, candidate, depth - 1) for candidate in inner if depth)
    return next((router for router in found if router and router.is_app), None)
