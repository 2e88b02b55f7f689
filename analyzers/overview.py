"""What a newcomer to the project needs first: its models, pages, conventions and commands."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname

import msgspec

from ..core.config import PYPROJECT, parse_toml, table_at
from ..core.files import Snapshot, is_test_file
from .evaluation.classes import fields_of, library_bases, member_names
from .evaluation.machine import Machine
from .evaluation.values import Class, Function, library_key
from .python import nodes as n
from .routes.model import Route
from .routes.records import TableRecord

_MODEL_KINDS = {
    "pydantic.BaseModel": "schema", "pydantic.RootModel": "schema", "ninja.Schema": "schema",
    "ninja.ModelSchema": "schema", "msgspec.Struct": "schema", "marshmallow.Schema": "schema",
    "rest_framework.Serializer": "schema", "rest_framework.ModelSerializer": "schema",
    "pydantic_settings.BaseSettings": "settings", "sqlmodel.SQLModel": "schema",
    "django.Model": "table", "django.AbstractUser": "table", "django.AbstractBaseUser": "table",
    "sqlalchemy.DeclarativeBase": "table", "sqlalchemy.declarative_base()": "table",
    "flask_sqlalchemy.Model": "table", "tortoise.Model": "table", "peewee.Model": "table",
}  # fmt: skip
_PAGE_WORDS = frozenset(
    {"render", "render_template", "TemplateResponse", "Template", "HTMLResponse"}
)
_MAKE_TARGET = re.compile(r"^([a-zA-Z][\w-]*):(?!=)", re.M)


def models_of(m: Machine) -> Iterator[tuple[Class, str, list[str]]]:
    """Each schema, table and settings class, with its kind and the names of its fields."""
    for path, facts in m.codebase.facts.items():
        if is_test_file(path) or "/migrations/" in path:
            continue
        names = [node.name for node in facts.body if isinstance(node, n.ClassDef) and node.bases]
        for name in dict.fromkeys(names):
            cls = m.read(m.load(m.codebase.index.key_of(path)).scope.vars.get(name))
            kinds = (_MODEL_KINDS.get(base.key) for base in library_bases(m, cls))
            kind = next(filter(None, kinds), None)
            if kind and isinstance(cls, Class):
                is_table = any(keyword == "table" for keyword, _ in cls.node.keywords)
                yield cls, "table" if is_table else kind, _field_names(m, cls)


def _field_names(m: Machine, cls: Class) -> list[str]:
    assigned = {
        target.id
        for node in cls.node.body
        if isinstance(node, n.Assign) and isinstance(node.value, n.Call)
        for target in node.targets
        if isinstance(target, n.Name)
    }
    names = [*fields_of(m, cls), *(name for name in member_names(m, cls) if name in assigned)]
    return [name for name in dict.fromkeys(names) if name[0] != "_" and name != "model_config"]


def is_page(route: Route) -> bool:
    """Whether the route answers a GET with HTML."""
    if route.method not in ("GET", "*"):
        return False
    m, target = route.machine, route.callable.target
    if library_key(route.entry.options.get(None, "response_class")).endswith(".HTMLResponse"):
        return True
    if isinstance(route.view.target, Class) and "template_name" in member_names(
        m, route.view.target
    ):
        return True
    return isinstance(target, Function | Class) and target.node.words.any_of(_PAGE_WORDS)


def conventions_of(table: TableRecord, routes: list[Route], snapshot: Snapshot) -> list[str]:
    """What most of the code does, so that new code can do the same."""
    found: list[str] = []
    total = len(table.routes)

    def most(label: str, counts: Counter[str], shown: int) -> None:
        if counts:
            listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(shown))
            found.append(f"{label}: {listed}")

    most("Handlers live in", Counter(dirname(r.file) or "." for r in table.routes if r.file), 3)
    most(
        "Paths start with",
        Counter("/" + r.path.split("/")[1] for r in table.routes if "/" in r.path),
        3,
    )
    functions = [function for route in routes if (function := route.callable.function)]
    most("Handlers are", Counter("async" if f.node.is_async else "sync" for f in functions), 2)
    for kind, label in (
        ("dependency", "Dependencies"),
        ("guard", "Guards"),
        ("decorator", "Decorators"),
    ):
        names = (
            name
            for r in table.routes
            for name in sorted({x.name for x in r.chain if x.kind == kind})
        )
        most(f"{label} in use", Counter(names), 5)
    if typed := sum(route.response is not None for route in table.routes):
        found.append(f"{typed} of {total} routes declare their response")
    tests = (
        dirname(file.path) or "." for file in snapshot.ending_in(".py") if is_test_file(file.path)
    )
    most("Tests live in", Counter(tests), 2)
    return found


def commands_of(snapshot: Snapshot) -> list[str]:
    """How the project's own files say that it is run, tested and built."""
    commands: list[str] = []
    for path, file in snapshot.files.items():
        folder, _, name = path.rpartition("/")
        inside = f"cd {folder} && " if folder else ""
        with suppress(ValueError, RecursionError):
            if name == "manage.py":
                commands += [f"{inside}python manage.py {task}" for task in ("runserver", "test")]
            elif name == "Makefile":
                targets = _MAKE_TARGET.findall(file.data.decode())
                commands += [f"{inside}make {target}" for target in dict.fromkeys(targets)]
            elif name == "package.json":
                scripts = table_at(msgspec.json.decode(file.data), "scripts")
                commands += [f"{inside}npm run {script}" for script in scripts]
            elif name == PYPROJECT:
                document = parse_toml(file.data)
                commands += table_at(document, "project", "scripts")
                commands += [f"{inside}pytest"] * (b"pytest" in file.data)
    return commands
