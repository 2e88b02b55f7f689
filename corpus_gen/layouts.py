"""Under which name each Python file of a package is imported."""

import ast
import keyword
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..analyzers.python.modules import ModuleIndex
from ..core.config import table_at
from ..core.environment import paths_in_pth
from ..core.lenient import text_at
from .contents import recorded_files

Roots = list[tuple[str, str]]
"""A dotted name, which is empty for an entry of `sys.path`, and the path that it stands for."""

_MODULE = re.compile(r"(?P<path>[^.]+?)(?:/__init__)?(?:\.pyi?|(?:\.[\w-]+)?\.(?:so|pyd))")
_SETUPTOOLS_FINDER = re.compile(r"^MAPPING\b[^=\n]*= *(\{.*\})$", re.M)
_REDIRECT = re.compile(r"^F\.map_module(\(.*\))$", re.M)


def module_name(file: str) -> str | None:
    """Of a path below an entry of `sys.path`. `x-stubs/y.pyi` describes `x.y`."""
    if not (found := _MODULE.fullmatch(file)):
        return None
    top, *rest = found["path"].split("/")
    parts = [top.removesuffix("-stubs"), *rest]
    valid = all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
    return ".".join(parts) if valid else None


def installed_modules(files: Iterable[str]) -> dict[str, str]:
    return {file: name for file in files if (name := module_name(file))}


def rooted_modules(files: Mapping[str, str], roots: Roots) -> dict[str, str]:
    modules: dict[str, str] = {}
    for dotted, root in sorted(roots, key=lambda root: len(root[1])):
        for file, path in files.items():
            rest = path[len(root) :].replace(os.sep, "/")
            below = f"{dotted.replace('.', '/')}{rest}".lstrip("/")
            if path.startswith(root) and rest[:1] in "/." and (name := module_name(below)):
                modules[file] = name
    return modules


def project_modules(
    root: str, files: Mapping[str, str], pyproject: dict[str, Any]
) -> dict[str, str]:
    if mapped := table_at(pyproject, "tool", "setuptools", "package-dir"):
        roots = [(name, os.path.normpath(f"{root}/{path}")) for name, path in mapped.items()]
        return rooted_modules(files, roots)
    sources = {file: re.sub(r"(\.pyi|(\.[\w-]+)?\.(so|pyd))$", ".py", file) for file in files}
    index = ModuleIndex(sources.values(), os.path.basename(root))
    names = {
        file: module_name(index.name_of(index.key_of(source)).replace(".", "/") + ".py")
        for file, source in sources.items()
        if source.endswith(".py") and "." not in source[:-3]
    }
    return {file: name for file, name in names.items() if name}


def editable_roots(info: str) -> Roots:
    """What the installer's `.pth` files and import hooks point at. They are read, never run."""
    site = os.path.dirname(info)
    hooks = (name for name in recorded_files(info) if "/" not in name)
    roots = (root for name in hooks for root in _roots_in(site, name))
    return [(dotted, os.path.realpath(path)) for dotted, path in roots]


def _roots_in(site: str, name: str) -> Iterator[tuple[str, str]]:
    text = text_at(f"{site}/{name}")
    if name.endswith(".pth"):
        yield from (("", folder) for folder in paths_in_pth(site, name))
    with suppress(ValueError, SyntaxError, TypeError, AttributeError):
        pairs = [*map(ast.literal_eval, _REDIRECT.findall(text))]
        for mapping in _SETUPTOOLS_FINDER.findall(text):
            pairs += ast.literal_eval(mapping).items()
        for dotted, path in pairs:
            yield str(dotted), re.sub(r"([/\\]__init__)?\.py$", "", path)
