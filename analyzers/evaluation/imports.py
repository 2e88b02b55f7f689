"""Modules. One that leads to routes runs when it is imported; any other, when it is first used."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING

from ...core.diagnostics import Place
from ..python import nodes as n
from ..python.modules import parent_of
from .arguments import Arguments
from .isolation import current_work
from .library import LIBRARY
from .signals import Raised
from .values import MISSING, Condition, Default, External, Lazy, Module, Scope, Seq, Unknown, Value

if TYPE_CHECKING:
    from .machine import Machine

_TYPE_CHECKING = int(n.ImportContext.TYPE_CHECKING)
PROJECT_FOLDER = "/<project>"
"""Where `__file__` says that the project is, so that no result depends on the real place."""


def load(m: Machine, key: str, *, by_statement: bool = False) -> Module:
    module = m.modules.get(key)
    if module is None:
        parent = parent_of(key)
        if m.codebase.index.is_package(parent) and parent in m.relevance.import_at_once:
            load(m, parent, by_statement=by_statement)
        with m.apart():
            module = m.modules.get(key) or _run(m, key, by_statement and not m.is_set_up)
    elif m.is_set_up:
        _note_cycle(m, module)
    elif module.loaded_under and by_statement and not m.conditions:
        module.loaded_under.settled = True
    return module


def _note_cycle(m: Machine, module: Module) -> None:
    """What one module of an import cycle sees of another depends on which was asked for first."""
    m.knots += module.loading and module.scope.work is not current_work()


def _run(m: Machine, key: str, by_statement: bool) -> Module:
    index = m.codebase.index
    path = index.files.get(key, "")
    module = m.modules[key] = Module(key, index.name_of(key), path)
    scope = module.scope
    scope.eager = path in m.relevance.files
    scope.vars.update(
        __name__=Default(module.name),  # the module may also be run as a script
        __package__=index.name_of(index.folder_of(key)),
        __file__=f"{PROJECT_FOLDER}/{path}",
        __path__=Seq([PROJECT_FOLDER + key[1:]]),
    )
    uncertain = [c for c in m.conditions if not c.settled] if by_statement else []
    if uncertain:
        module.loaded_under = Condition(uncertain[0].place, any(c.off for c in uncertain))
    state = m.conditions, m.open_tries, m.stack
    m.conditions, m.open_tries, m.stack = (
        (module.loaded_under,) if module.loaded_under else (),
        0,
        [],
    )
    try:
        body = m.codebase.facts[path].body if path else []
        m.bounded(lambda: _run_statements(m, body, scope), Place(path))
    finally:
        m.conditions, m.open_tries, m.stack = state
        module.loading = False
    _keep_own_changes(scope)
    return module


def _keep_own_changes(scope: Scope) -> None:
    """After `from .base import *` and `MIDDLEWARE += [...]`, its name stays the longer list."""
    borrowed = scope.work.borrowed if scope.work else {}
    for name, value in scope.vars.items() if borrowed else ():
        value = value.result if type(value) is Lazy else value
        if id(value) in borrowed:
            scope.vars[name] = copy(value)


def _run_statements(m: Machine, body: list[n.Stmt], scope: Scope) -> None:
    remaining = iter(body)
    while True:
        try:
            m.execute(remaining, scope)
            return
        except Raised:  # it would stop the import under the defaults; a deployment gets past it
            continue


def execute_import(m: Machine, node: n.Import, scope: Scope) -> None:
    index, importer = m.codebase.index, scope.module
    target = index.target_of(node, importer.key)
    name, alias = node.name, node.alias
    top = node.module.partition(".")[0]
    if target is None:
        if node.level or index.is_project_package(top, importer.key):
            value = m.fail(
                "ImportError", f"the module `{'.' * node.level}{node.module}` is not there"
            )
        elif name == "*":
            importer.library_stars.append(node.module)
            return
        else:
            dotted = f"{node.module}.{name}" if name else node.module if alias else top
            value = library_name(m, dotted)
        scope.vars[alias or name or top] = value
        return
    if not node.context & _TYPE_CHECKING:
        for key in (target, f"{target}/{name}"):
            if key in m.relevance.import_at_once:
                load(m, key, by_statement=True)
    if name == "*":
        _import_all(m, load(m, target, by_statement=True), scope)
    elif name:
        scope.vars[alias or name] = _imported(m, target, name)
    else:
        bound = target if alias else target.rsplit("/", node.module.count("."))[0]
        scope.vars[alias or top] = Lazy(lambda: load(m, bound))


def _imported(m: Machine, key: str, name: str) -> Value:
    module = m.modules.get(key)
    # After set-up, it is chance whether a module has been loaded already.
    if module and name in module.scope.vars and (module.loading or module.scope.work is None):
        _note_cycle(m, module)
        return module.scope.vars[name]

    def find() -> Value:
        module = load(m, key)
        if module.scope.vars.get(name) is binding and m.codebase.index.exists(f"{key}/{name}"):
            return load(m, f"{key}/{name}")  # a package that imports its own module
        return m.attribute(module, name)

    binding = Lazy(find)
    return binding


def _import_all(m: Machine, source: Module, scope: Scope) -> None:
    exported = source.scope.vars.get("__all__")
    names = m.plain_items(exported) if exported is not None else None
    if names is None:
        names = [name for name in m.every_name(source) if not name.startswith("_")]
    for name in map(m.read, names):
        if isinstance(name, str):
            scope.vars[name] = _imported(m, source.key, name)
    stars = scope.module.library_stars
    stars[:] = [star for star in stars if star not in source.library_stars] + source.library_stars


def module_attribute(m: Machine, module: Module, name: str) -> Value:
    _note_cycle(m, module)
    value = module.scope.vars.get(name, MISSING)
    child = f"{module.key}/{name}"
    in_progress = type(value) is Lazy and value.compute is None and value.result is MISSING
    if value is not MISSING and not in_progress:
        return value
    if m.codebase.index.exists(child):
        return load(m, child)
    m.codebase.enumerated.add(module.path)
    if not module.path:  # a folder that only shares its name with a library
        return library_name(m, f"{module.key.rpartition('/')[2]}.{name}")
    if problem := m.codebase.facts[module.path].problem:
        return Unknown(f"{module.path} could not be parsed (line {problem.line})")
    if starred := starred_name(module, name):
        return library_name(m, starred)
    fallback = module.scope.vars.get("__getattr__")
    if fallback is not None and not name.startswith("__"):
        return m.call(fallback, Arguments(m, Place(module.path), [name]))
    return Unknown(f"`{name}` is imported in a cycle") if module.loading else value


def library_name(m: Machine, dotted: str) -> Value:
    name = External(dotted)
    key = name.key
    if key not in LIBRARY.constants:
        return name
    if key not in m.shared:
        m.shared[key] = Lazy(lambda: LIBRARY.constants[key](m), work=None)
    return m.shared[key]


def starred_name(module: Module, name: str) -> str:
    """The library name that an undefined name may have come in as, by `import *`."""
    candidates = [External(f"{star}.{name}") for star in module.library_stars]
    known = [c for c in candidates if c.key in LIBRARY.classes or c.key in LIBRARY.functions]
    return (known or candidates)[-1].name if candidates else ""


def resolve(m: Machine, dotted: str, importer: str) -> Value:
    """What an import string such as `pkg.mod`, `pkg.mod.name` or `pkg.mod:name` names."""
    index = m.codebase.index
    module_name, colon, attribute = dotted.partition(":")
    parts, rest = module_name.split("."), attribute.split(".") if colon else []
    while parts:
        if key := index.resolve(".".join(parts), importer):
            value: Value = load(m, key, by_statement=True)
            for name in rest:
                value = m.find_attribute(value, name)
                if value is MISSING:
                    return m.fail("ImportError", f"`{dotted}` is not there")
            return value
        rest.insert(0, parts.pop())
    return library_name(m, dotted.replace(":", "."))
