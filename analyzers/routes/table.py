"""The route table of a whole project."""

import re
from collections import Counter
from functools import cached_property

from ...core.diagnostics import Place
from ..evaluation.machine import Machine
from ..evaluation.values import Lazy, Object
from ..python import nodes as n
from ..python.walk import find_all
from . import frameworks
from .discovery import apps_so_far, configured_apps, discover, import_the_rest, start_apps
from .flatten import Flattener, find_router
from .model import App, Route, Unresolved
from .registry import Include, Router

__all__ = ["RouteTable", "frameworks"]

_MOUNTING_WORDS = frozenset(
    {"include_router", "register_blueprint", "add_router", "add_namespace", "route_handlers="}
    | {"init_app", "mount", "include"}
)
_SERVED_MODULES = ("wsgi", "asgi")
_WORKER_MODULE = re.compile(r"task|worker|celery|job|cron|seed|manage|(?:^|_)cli(?:_|$)")


class RouteTable:
    def __init__(self, m: Machine, reference: str | None, copies_on_include: bool) -> None:
        """`reference` names the one app to list. `copies_on_include` is for an older FastAPI."""
        self._m = m
        self._copies_on_include = copies_on_include
        if reference:
            roots = configured_apps(m, reference)
            start_apps(m)
            own_gaps = len(m.gaps)
            import_the_rest(m, conditionally=True)
            m.gaps[own_gaps:] = [gap for gap in m.gaps[own_gaps:] if gap.router]
            self.apps = self._outermost(roots)
            if not self.apps:
                m.record_gap(
                    Place(next(iter(m.modules.values())).path),
                    f"`{reference}` gives no app that can be followed",
                )
        else:
            self.apps = self._every_app
        self.unresolved = self._gather_unresolved()

    @cached_property
    def routes(self) -> list[Route]:
        return [route for app in self.apps for route in app.routes if route.is_listed]

    @cached_property
    def _every_app(self) -> list[App]:
        discover(self._m)
        return self._outermost(apps_so_far(self._m))

    def _outermost(self, roots: list[Router]) -> list[App]:
        """Each app once: not those mounted in another, nor a second product of the same factory."""
        names = self._module_level_names()
        apps = [
            self._flatten(root, root.name or names.get(root) or _factory_name(self._m, root))
            for root in roots
        ]
        inner = {r.place for app in apps for r in app.mounted if r is not app.router and r.is_app}
        mounted = {r for app in apps for r in app.mounted if r is not app.router}
        kept: list[App] = []
        for app in sorted(apps, key=lambda app: (app.router not in names, *_preference(app))):
            twins = [other for other in kept if other.router.place == app.router.place]
            if app.router in mounted:
                continue
            if app.router in names or app.router.name:
                is_new = all(_labels(twin) != _labels(app) for twin in twins)
            else:
                is_new = app.router.place not in inner and all(
                    twin.name != app.name and not _labels(app) <= _labels(twin) for twin in twins
                )
            if is_new:
                kept.append(app)
        taken = Counter(app.name for app in kept)
        for app in kept:
            if taken[app.name] > 1:  # one entry function builds several
                app.name = _factory_name(self._m, app.router, innermost=True)
        serving = [app for app in kept if app.routes or app.unresolved]
        return sorted(serving or kept, key=lambda app: app.name)

    def _flatten(self, root: Router, name: str) -> App:
        flattener = Flattener(self._m, root, name, self._copies_on_include)
        flattener.run()
        return flattener.app

    def _module_level_names(self) -> dict[Router, str]:
        names: dict[Router, str] = {}
        for module in self._m.modules.values():
            for name, value in module.scope.vars.items() if module.scope.eager else ():
                value = value.result if isinstance(value, Lazy) else value
                router = value.state if isinstance(value, Object) else None
                if isinstance(router, Router) and (
                    router not in names or module.path == router.place.file
                ):
                    names[router] = f"{module.name}:{name}"
        return names

    def _gather_unresolved(self) -> list[Unresolved]:
        for gap in self._m.gaps:
            for app in self.apps:
                if gap.router is None or gap.router in app.mounted:
                    prefix = (
                        app.mounted.get(gap.router, "/") if isinstance(gap.router, Router) else "/"
                    )
                    app.unresolved.append(Unresolved(gap.place, gap.reason, prefix))
                    app.may_hide_routers |= gap.hides_routers
        found = [entry for app in self.apps for entry in app.unresolved]
        if not self.apps:
            found += [Unresolved(gap.place, gap.reason) for gap in self._m.gaps]
        for path, facts in self._m.codebase.facts.items():
            is_used = (
                not self.apps
                or self._m.codebase.index.key_of(path) in self._m.modules
                or path in self._imported_by_setup
            )
            if facts.problem and is_used:
                entry = Unresolved(
                    Place(path, facts.problem.line),
                    f"its routes, if any, are not listed. {facts.problem.message}",
                )
                found.append(entry)
                for app in self.apps:
                    app.unresolved.append(entry)
                    app.may_hide_routers = True
        return sorted(set(found))

    @cached_property
    def _imported_by_setup(self) -> set[str]:
        codebase = self._m.codebase
        loaded = (module.path for module in self._m.modules.values() if module.scope.eager)
        return {
            codebase.index.files.get(key or "", "")
            for path in loaded
            for _, key in codebase.imports_of(path)
        }

    @cached_property
    def unmounted(self) -> list[Router]:
        """Routers that have routes of their own and are shown to be on no app."""
        if not self._lost(self.apps):  # spares building the project's other apps
            return []
        lost = self._lost([*self._every_app, *self.apps])
        return [router for router in lost if not self._may_be_mounted_later(router)]

    def _lost(self, apps: list[App]) -> list[Router]:
        if not apps or any(app.may_hide_routers for app in apps):
            return []
        routers = [router for router in self._m.routers if isinstance(router, Router)]
        roots = [router for router in routers if router.is_app or router.escaped]
        reached = {router.place for root in roots for router in _within(self._m, root)}
        reached |= {router.place for app in apps for router in app.mounted}
        lost = {
            router.place: router
            for router in routers
            if router.place not in reached
            and any(not isinstance(entry, Include) for entry in router.entries)
        }
        return [*lost.values()]

    def _may_be_mounted_later(self, router: Router) -> bool:
        """Whether a function that no set-up code called mounts routers, and can see this one."""
        codebase = self._m.codebase
        home = codebase.index.key_of(router.place.file)
        for path in self._m.relevance.files_using(set(_MOUNTING_WORDS)):
            targets = {key for _, key in codebase.imports_of(path) if key}
            if path == router.place.file or any(
                f"{home}/".startswith(f"{key}/") for key in targets
            ):
                for node in find_all(n.FunctionDef, codebase.facts[path].body, nested=True):
                    if node not in self._m.entered and node.words.any_of(_MOUNTING_WORDS):
                        return True
        return False


def _within(m: Machine, root: Router) -> set[Router]:
    found, pending = {root}, [root]
    while pending:
        includes = (entry for entry in pending.pop().entries if isinstance(entry, Include))
        children = {find_router(m, o.value) for entry in includes for o in m.options(entry.target)}
        fresh = {child for child in children if child} - found
        found |= fresh
        pending += fresh
    return found


def _preference(app: App) -> tuple[int, bool, bool]:
    """Of the products of one factory, the fullest is listed, and then the one that is served."""
    module = app.name.partition(":")[0].rpartition(".")[2]
    certain = sum(not route.conditions for route in app.routes)
    return -certain, module not in _SERVED_MODULES, bool(_WORKER_MODULE.search(module))


def _labels(app: App) -> set[str]:
    return {route.label for route in app.routes}


def _factory_name(m: Machine, router: Router, innermost: bool = False) -> str:
    factories = router.factories
    if not factories:
        index = m.codebase.index
        return index.name_of(index.key_of(router.place.file))
    factory = factories[-1 if innermost else 0]
    module = factory.scope.module.name
    return f"{module}:{factory.name.removeprefix(f'{module}.')}"
