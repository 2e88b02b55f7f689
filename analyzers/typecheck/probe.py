"""Run by the project's interpreter, under `-I -S`: prints where that Python finds its imports.

It asks `site` for the package folders, but runs no line of a .pth file and no sitecustomize,
since either can be project code. It uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import ast
import json
import os
import site
import sys


def main() -> None:
    beside = os.path.dirname(sys.executable)
    configs = [os.path.join(folder, "pyvenv.cfg") for folder in (beside, os.path.dirname(beside))]
    folders = _site_folders(next(filter(os.path.isfile, configs), None))
    inputs = [*configs, *folders]
    added: list[str] = []
    for folder in filter(os.path.isdir, folders):
        added.append(folder)
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            if name.endswith(".pth") and not name.startswith("."):
                inputs.append(path)
                added.extend(os.path.join(folder, line) for line in _path_lines(path))
            elif name.startswith("__editable__") and name.endswith("_finder.py"):
                inputs.append(path)
                added.extend(_editable_roots(path))
    first = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    answer = {
        "executable": sys.executable,
        "prefix": sys.prefix,
        "version": tuple(sys.version_info),
        "path": list(dict.fromkeys(map(os.path.abspath, [*first, *sys.path, *added]))),
        "inputs": inputs,
    }
    print("\n" + json.dumps(answer))


def _site_folders(venv_config: str | None) -> list[str]:
    """The folders that `site.main` would add, in its order."""
    own: list[str] = []
    if venv_config:
        sys.prefix = sys.exec_prefix = os.path.dirname(os.path.dirname(sys.executable))
        own = site.getsitepackages([sys.prefix])
        if "include-system-site-packages=false" in _text(venv_config).lower().replace(" ", ""):
            return own
    user = [] if os.environ.get("PYTHONNOUSERSITE") else [site.getusersitepackages()]
    return [*own, *user, *site.getsitepackages([sys.base_prefix, sys.base_exec_prefix])]


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _path_lines(path: str) -> list[str]:
    lines = map(str.rstrip, _text(path).splitlines())
    return [line for line in lines if line and not line.startswith(("#", "import ", "import\t"))]


def _editable_roots(finder: str) -> list[str]:
    """setuptools installs a flat layout as an import hook, which pyright cannot follow."""
    try:
        line = next(line for line in _text(finder).splitlines() if line.startswith("MAPPING"))
        mapping: dict[str, str] = ast.literal_eval(line.partition("=")[2].strip())
    except (StopIteration, SyntaxError, ValueError):
        return []
    return [os.path.dirname(to) for name, to in mapping.items() if os.path.basename(to) == name]


if __name__ == "__main__":
    main()
