"""Finding the apps of a project, and running the set-up code that builds them."""

from collections.abc import Iterator

from ...core.diagnostics import Place
from ...core.errors import NifraError
from ...core.files import is_test_file
from ...core.suggest import did_you_mean, nearest
from ..evaluation.arguments import Arguments
from ..evaluation.library import LIBRARY
from ..evaluation.machine import Machine
from ..evaluation.relevance import top_definitions
from ..evaluation.stdlib.importing import import_string
from ..evaluation.values import (
    MISSING,
    Bound,
    Class,
    Condition,
    Function,
    Module,
    Unknown,
    Value,
    undecorated,
)
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from .flatten import find_router
from .frameworks.django import new_site
from .frameworks.django_settings import setting, use_settings
from .registry import Router

_DJANGO_ENTRY_FILES = ("manage.py", "wsgi.py", "asgi.py")
_FORMS = "Write it as `package.module:name`, or name a Django settings module."


def apps_so_far(m: Machine) -> list[Router]:
    return [router for router in m.routers if isinstance(router, Router) and router.is_app]


def start_apps(m: Machine) -> None:
    """Run lifespans and start-up hooks, which may register more.

    An app that one of them builds is not started: it is a client's, or it would never end.
    """
    routers = [router for router in m.routers if isinstance(router, Router)]
    known = len(m.routers)
    for router in routers:
        m.starting = router.factories[-1].node if router.is_app and router.factories else None
        while router.startup:
            with m.under(router.born):
                m.bounded(router.startup.pop(0), router.place)
    m.starting = None
    for router in m.routers[known:]:
        if isinstance(router, Router):
            router.startup.clear()


def configured_apps(m: Machine, reference: str, importer: str = ".") -> list[Router]:
    """The app that `reference` names, or that its factory or entry function builds."""
    index = m.codebase.index
    module_name, _, attribute = reference.removesuffix("()").partition(":")
    module_name = module_name.removesuffix(".py").replace("/", ".")
    key = index.resolve(module_name, importer)
    if key not in index.files:
        hint = did_you_mean(module_name, map(index.name_of, index.files))
        raise NifraError(
            f'app = "{reference}": the project has no module `{module_name}`.', hint + _FORMS
        )
    module = m.load(key, by_statement=True)
    place = Place(module.path)
    if not attribute:
        sites = m.bounded(lambda: _site(m, module), place)
        return sites if isinstance(sites, list) and sites else apps_so_far(m)  # pyright: ignore
    first = attribute.partition(".")[0]
    if m.find_attribute(module, first) is MISSING:
        best = nearest(first, (name for name in module.scope.vars if name[0] != "_"), cutoff=0.5)
        hint = f"Did you mean `{best}`? " if best else ""
        raise NifraError(
            f'app = "{reference}": {module.path} does not define `{first}`.', hint + _FORMS
        )

    def build() -> Value:
        value = m.read(m.resolve(f"{module_name}:{attribute}", importer))
        is_factory = isinstance(undecorated(value), Function | Class | Bound)
        return find_router(
            m, m.call(value, Arguments(m, place), at_once=True) if is_factory else value
        )

    earlier = apps_so_far(m)
    router = m.bounded(build, place)
    if isinstance(router, Router):
        router.name = reference
        return [router]
    return apps_so_far(m)[len(earlier) :] or earlier or django_sites(m)


@LIBRARY.function("uvicorn.run", "uvicorn.Config", "granian.Granian")
def _serve(arguments: Arguments) -> Value:
    """`uvicorn.run("module:app")` imports the app, and calls it if it is a factory."""
    m, name = arguments.machine, arguments.get(0, "app") or arguments.get(None, "target")
    if not m.switched_off_since():
        app = m.read(import_string(arguments, name)) if isinstance(name, str) else name
        factory = undecorated(app)
        if isinstance(factory, Function) and factory.node not in m.entered:
            m.call(factory, arguments.replaced(), at_once=True)
    return Unknown("it is a server")


def _site(m: Machine, settings: Module) -> list[Router]:
    use_settings(m, settings)
    urlconf = m.read(setting(m, "ROOT_URLCONF"))
    return [new_site(m, settings, urlconf)] if isinstance(urlconf, str) else []


def django_sites(m: Machine) -> list[Router]:
    """By manage.py and its like; else by settings modules; else by URL configurations alone."""
    for find in (_named_settings, _modules_with_urlconf):
        sites: dict[str | None, Value] = {}
        for module in dict.fromkeys(find(m)):
            use_settings(m, module)
            urlconf = m.read(m.later(lambda: setting(m, "ROOT_URLCONF")))
            if (
                isinstance(urlconf, str)
                and (target := m.codebase.index.resolve(urlconf, module.key)) not in sites
            ):
                sites[target] = m.bounded(
                    lambda module=module, urlconf=urlconf: new_site(m, module, urlconf),
                    Place(module.path),
                )
        if sites:
            return [site for site in sites.values() if isinstance(site, Router)]
    return _lone_urlconfs(m)


def _named_settings(m: Machine) -> Iterator[Module]:
    index = m.codebase.index
    paths = [p for p in m.codebase.mentioning(b"DJANGO_SETTINGS_MODULE") if not is_test_file(p)]
    entries = [p for name in _DJANGO_ENTRY_FILES for p in paths if p.rpartition("/")[2] == name]
    for path in entries or paths:
        for constant in find_all(n.Const, m.codebase.facts[path].body, nested=True):
            text = constant.value
            if isinstance(text, str) and ("." in text or "setting" in text):
                key = index.resolve(text, index.key_of(path))
                if key in index.files:
                    yield m.load(key)


def _modules_with_urlconf(m: Machine) -> Iterator[Module]:
    for path in m.codebase.mentioning(b"ROOT_URLCONF"):
        if not is_test_file(path):
            yield m.load(m.codebase.index.key_of(path))


def _lone_urlconfs(m: Machine) -> list[Router]:
    """Those that no other one includes."""
    use_settings(m, None)
    index = m.codebase.index
    keys = [index.key_of(p) for p in m.codebase.mentioning(b"urlpatterns") if not is_test_file(p)]
    included: set[str | None] = set()
    for key in keys:
        path = index.files[key]
        texts = (c.value for c in find_all(n.Const, m.codebase.facts[path].body))
        included |= {index.resolve(t, key) for t in texts if isinstance(t, str) and "." in t} - {
            key
        }
        included |= {target for _, target in m.codebase.imports_of(path)}
    modules = [m.load(key) for key in keys if key not in included]
    return [new_site(m, module, module) for module in modules if "urlpatterns" in module.scope.vars]


def discover(m: Machine) -> None:
    """Import what may build an app, call the factories that nothing called, import the rest."""
    if not any(router.framework.name == "django" for router in apps_so_far(m)):
        django_sites(m)
    relevance, index = m.relevance, m.codebase.index
    direct = relevance.files_using(relevance.constructors)
    indirect = relevance.files_using(relevance.app_words)
    # Those that only call a factory go first, as they do when the app starts.
    paths = [
        *dict.fromkeys(
            [*(p for p in indirect if p not in direct and _runs_at_import(m, p)), *direct]
        )
    ]
    for path in paths:
        m.load(index.key_of(path), by_statement=True)
    for path, node in _factories(m, indirect):
        if node not in m.entered:
            module = m.load(index.key_of(path), by_statement=True)
            m.bounded(
                lambda module=module, node=node: _call_factory(m, module, node),
                Place(path, node.line),
            )
    start_apps(m)
    import_the_rest(m, conditionally=False)


def import_the_rest(m: Machine, *, conditionally: bool) -> None:
    """Modules that register routes though no app imports them, as plugins do."""
    for path in m.relevance.files:
        key = m.codebase.index.key_of(path)
        if key not in m.modules and _runs_at_import(m, path, routing=True):
            with m.under((Condition(Place(path)),) * conditionally):
                m.load(key, by_statement=True)
    start_apps(m)


def _runs_at_import(m: Machine, path: str, routing: bool = False) -> bool:
    words = m.relevance.words if routing else m.relevance.app_words
    return m.codebase.facts[path].top_words.any_of(words)


def _factories(m: Machine, paths: list[str]) -> list[tuple[str, n.FunctionDef | n.ClassDef]]:
    """Callers before the factories that they call. A caller that adds no routes is left out."""
    relevance = m.relevance
    found = [
        (p, node)
        for p in paths
        for node in top_definitions(m.codebase.facts[p].body)
        if node.words.any_of(relevance.app_words)
    ]
    subclasses = {
        node.name
        for path in paths
        for node in top_definitions(m.codebase.facts[path].body)
        if isinstance(node, n.ClassDef)
        and any(last_name(base) in relevance.app_words for base in node.bases)
    }
    builders = relevance.constructors | subclasses
    adding = relevance.words - relevance.app_words
    names = {node.name for _, node in found if isinstance(node, n.FunctionDef)}

    def is_wanted(node: n.FunctionDef | n.ClassDef) -> bool:
        if node.words.any_of(builders):
            return True
        return node.words.any_of(names) and (
            "app" in node.name.lower() or node.words.any_of(adding)
        )

    wanted = [(path, node) for path, node in found if is_wanted(node)]
    callers = {
        node: sum(node.name in other.words for _, other in wanted if other is not node)
        for _, node in wanted
    }
    return sorted(wanted, key=lambda pair: (callers[pair[1]], not pair[1].words.any_of(builders)))


def _call_factory(m: Machine, module: Module, node: n.FunctionDef | n.ClassDef) -> None:
    value = undecorated(m.read(module.scope.vars.get(node.name)))
    if not isinstance(value, Function | Class):
        return
    nothing = Arguments(m, value.place)
    methods = [
        method
        for method in (node.body if isinstance(node, n.ClassDef) else ())
        if isinstance(method, n.FunctionDef) and method.words.any_of(m.relevance.app_words)
    ]
    if methods and all(method in m.entered for method in methods):
        return
    made = m.call(value, nothing, at_once=True)
    for method in sorted(methods, key=lambda a: any(a.name in b.words for b in methods)):
        if method not in m.entered:
            member = m.read(m.attribute(made, method.name))
            if isinstance(member, Bound | Function):
                m.call(member, nothing, at_once=True)
