"""Runs in the project's interpreter: imports what was offered, and lists what is documented."""

import ast
import ctypes.util
import enum
import importlib
import inspect
import json
import re
import sys
import warnings
from contextlib import suppress
from functools import cache
from importlib import metadata
from types import FunctionType

NOT_PUBLIC = re.compile(r"(^|\.)(_\w*|tests|conftest|test_\w+|testing\.(suite|plugin))(\.|$)")
SHOWN_IMPORT = re.compile(r"^[ \t>]*from ([\w.]+) import (\w+(?:, \w+)*) *$", re.M)
MANGLED = re.compile(r"^_[A-Z]\w*?(?=__)")
WRAPPED = re.compile(r"^@(?![\w.]*(overload|method|final|override|property)$)", re.M)
DJANGO_APPS = ("admin", "auth", "contenttypes", "flatpages", "redirects", "sessions", "sites")


def prepare_django() -> None:
    """Its models cannot be imported without settings."""
    with suppress(ImportError):
        import django
        from django.conf import settings

        settings.configure(INSTALLED_APPS=[f"django.contrib.{app}" for app in DJANGO_APPS])
        django.setup()


def written(text: str) -> list[list[tuple[str, str, bool]]]:
    """Each signature as the name, kind and optionality of its parameters."""
    found = []
    for node in ast.parse(text).body:
        arguments = node.args
        positional = arguments.posonlyargs + arguments.args
        required = len(positional) - len(arguments.defaults)
        parameters = [(each.arg, "", at >= required) for at, each in enumerate(positional)]
        parameters += [(arguments.vararg.arg, "*", False)] if arguments.vararg else []
        keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        parameters += [(each.arg, "=", default is not None) for each, default in keywords]
        found.append(parameters + ([(arguments.kwarg.arg, "**", False)] if arguments.kwarg else []))
    return found


def actual(owner: object, attribute: str) -> list[tuple[str, str, bool]] | None:
    if isinstance(owner, enum.EnumMeta) and attribute == "__new__":
        return None  # replaced once the members are made
    try:
        value = inspect.getattr_static(owner, attribute) if attribute else owner
        value = getattr(value, "__func__", value)
        parameters = inspect.signature(value).parameters.values()
    except (AttributeError, TypeError, ValueError):
        return None
    if not inspect.isfunction(inspect.unwrap(value)):
        return None  # C code, or what a decorator made of the function, such as a command
    kinds = ("", "", "*", "=", "**")
    return [
        (MANGLED.sub("", each.name), kinds[each.kind], each.default is not each.empty)
        for each in parameters
    ]


@cache
def failure_of(module: str) -> BaseException | None:
    """Tried once, since a failing import may be slow. It may leave its submodules behind."""
    if "." in module and (error := failure_of(module.rpartition(".")[0])):
        return error
    try:
        importlib.import_module(module)
    except BaseException as error:
        return error
    return None


def check(offers: list[dict]) -> dict:
    broken, different, compared, unconfigured, changed = [], [], 0, 0, 0
    for offer in offers:
        scope = {}
        try:
            if error := offer["module"] and failure_of(offer["module"]):
                raise error.with_traceback(None)
            exec(offer["import"], scope)
        except BaseException as error:
            if type(error).__name__ == "ImproperlyConfigured":  # as for GDAL, a system library
                unconfigured += 1
                continue
            broken.append(f"{offer['import']}: {error!r:.150}")
            continue
        for attribute, text in offer["signatures"].items():
            if (real := actual(scope[offer["name"]], attribute)) is not None:
                compared += 1
                if real in written(text):
                    continue
                if WRAPPED.search(text):
                    changed += 1  # the declaration shows the decorator, but not its effect
                else:
                    names = [name for name, _, _ in real]
                    different.append(f"{offer['module']}.{offer['name']}.{attribute}: {names}")
    apart = {
        "imports need more set-up": unconfigured,
        "signatures differ under a decorator": changed,
    }
    return {
        "offers": len(offers) - unconfigured,
        "broken": broken,
        "compared": compared - changed,
        "different": different,
        "apart": ", ".join(f"{count} {what}" for what, count in apart.items() if count),
    }


def documented(package: str, modules: list[str]) -> list[tuple[str, str]]:
    """`__all__`, else what a module defines with a docstring; and what examples import."""
    names, texts = set(), [metadata.distribution(package).read_text("METADATA") or ""]
    public = {name for name in modules if not NOT_PUBLIC.search(name)}
    for name in sorted(public):
        if not failure_of(name):
            module = importlib.import_module(name)
            own = {
                key: value.__doc__
                for key, value in vars(module).items()
                if issubclass(type(value), type | FunctionType)
                and (value.__module__ == name and isinstance(value.__doc__, str) and key[0] != "_")
            }
            texts += [module.__doc__ or "", *own.values()]
            names.update((name, key) for key in getattr(module, "__all__", own))
    for module, listed in SHOWN_IMPORT.findall("\n".join(texts)):
        names.update((module, name) for name in listed.split(", ") if module in public)
    return sorted(pair for pair in names if not failure_of(pair[0]) and imports(*pair))


def imports(module: str, name: str) -> bool:
    with suppress(BaseException):
        exec(f"from {module} import {name}", {})
        return True
    return False


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    ctypes.util.find_library = cache(ctypes.util.find_library)  # a miss starts a compiler
    task = json.load(sys.stdin)
    prepare_django()
    result = check(task["offers"]) | {"documented": documented(task["package"], task["modules"])}
    print(f"\n{json.dumps(result)}")
