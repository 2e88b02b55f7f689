"""Imports by name, and the discovery of a package's modules."""

from functools import partial
from importlib.util import resolve_name
from posixpath import basename

from ..arguments import Arguments
from ..library import LIBRARY
from ..operators import unknown_from
from ..values import External, Module, Object, Seq, Unknown, Value
from .paths import module_key


def import_string(arguments: Arguments, name: Value) -> Value:
    """Resolve the name as an import in the calling file would."""
    m = arguments.machine
    importer = m.codebase.index.key_of(arguments.place.file)

    def find(text: Value) -> Value:
        return m.resolve(text, importer) if isinstance(text, str) else unknown_from(text)

    return m.across([name], find)


@LIBRARY.function(
    "django.import_string", "werkzeug.import_string", "pkgutil.resolve_name", "pydoc.locate"
)
def _import_named(arguments: Arguments) -> Value:
    return import_string(arguments, arguments.raw(0))


@LIBRARY.function("importlib.import_module")
def _import_module(arguments: Arguments) -> Value:
    name, package = arguments.get(0, "name"), arguments.get(1, "package")
    if isinstance(name, str) and name.startswith("."):
        try:
            name = resolve_name(name, package if isinstance(package, str) else None)
        except ImportError:
            return Unknown("the package of a relative import is not known")
    return import_string(arguments, name)


@LIBRARY.function("builtins.__import__")
def _dunder_import(arguments: Arguments) -> Value:
    name = arguments.get(0, "name")
    module = import_string(arguments, name)
    if isinstance(name, str) and arguments.machine.truth(arguments.raw(3, "fromlist")) is False:
        return import_string(arguments, name.partition(".")[0])
    return module


@LIBRARY.function("importlib.find_spec", "django.module_has_submodule")
def _find_module(arguments: Arguments) -> Value:
    index, name = arguments.machine.codebase.index, arguments.get(0)
    if isinstance(name, Module):
        return index.exists(f"{name.key}/{arguments.get(1)}")
    if not isinstance(name, str) or not index.resolve(name.partition(".")[0]):
        return Unknown("it depends on what is installed")
    return Object(External("importlib.ModuleSpec"), arguments) if index.resolve(name) else None


def _modules_in(deep: bool, arguments: Arguments) -> Value:
    m, prefix = arguments.machine, arguments.get(1, "prefix", "")
    index = m.codebase.index
    keys = [module_key(m.read(folder.value)) for folder in m.items(arguments.raw(0, "path"))]
    if (
        not keys
        or not isinstance(prefix, str)
        or not all(key and index.exists(key) for key in keys)
    ):
        return Unknown("the modules are discovered at run time")
    found = Seq()

    def add(folder: str, dotted: str) -> None:
        for child in index.children(folder):
            if child in index.files:
                name, is_package = dotted + basename(child), index.is_package(child)
                found.append(Seq([None, name, is_package], "ModuleInfo"))
                if deep and is_package:
                    add(child, f"{name}.")

    for key in filter(None, keys):
        add(key, prefix)
    return found


LIBRARY.function("pkgutil.iter_modules")(partial(_modules_in, False))
LIBRARY.function("pkgutil.walk_packages")(partial(_modules_in, True))


@LIBRARY.function("werkzeug.find_modules")
def _find_modules(arguments: Arguments) -> Value:
    m, name = arguments.machine, arguments.get(0, "import_path")
    folders = m.attribute(import_string(arguments, name), "__path__")
    deep = arguments.get(2, "recursive") is True
    modules = _modules_in(deep, arguments.replaced(folders, f"{name}."))
    if not isinstance(modules, Seq):
        return modules
    packages = arguments.get(1, "include_packages") is True
    return Seq(name for _, name, is_package in modules if packages or not is_package)


@LIBRARY.function("sys.insert", "sys.append")
def _extend_search_path(arguments: Arguments) -> None:
    if key := module_key(
        arguments.get(len(arguments.positional) - 1) if arguments.positional else None
    ):
        arguments.machine.codebase.index.add_root(key)
