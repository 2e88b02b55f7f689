"""Importing a component's source, and nothing of the project, which nobody has approved."""

import sys
import sysconfig
import traceback
import typing
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import typing_extensions

_INSTALLED = {"site-packages", "dist-packages"}


class _Fence:
    """An editable install or PYTHONPATH would let an edit change what an approved tool runs."""

    def __init__(self, project: Path, build: Path) -> None:
        self._project = project.resolve()
        own = build, Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2]
        self._own = [one for one in map(Path.resolve, own) if one.is_relative_to(self._project)]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        others = (one for one in sys.meta_path if one is not self and hasattr(one, "find_spec"))
        found = (one.find_spec(name, path, target) for one in others)
        spec = next(filter(None, found), None)
        if spec and spec.has_location and self._is_the_projects(Path(spec.origin or "").resolve()):
            raise ImportError(
                f"`{name}` is the project's, so it can change without approval."
                " Copy what you need into the component, or run it as a command."
            )
        return spec

    def _is_the_projects(self, file: Path) -> bool:
        return (
            file.is_relative_to(self._project)
            and _INSTALLED.isdisjoint(file.relative_to(self._project).parts)
            and not any(map(file.is_relative_to, self._own))
        )


def load(entry: Path, project: Path) -> None:
    """Exits with the frames of the source alone, if that raises."""
    if sys.version_info < (3, 12):  # pydantic refuses the older one
        typing.__dict__["TypedDict"] = typing_extensions.TypedDict
    sys.meta_path.insert(0, _Fence(project, entry.parent))
    sys.path.insert(0, str(entry.parent))
    name = "__component__" if entry.stem in sys.modules else entry.stem
    spec = spec_from_file_location(name, entry)
    assert spec and spec.loader
    sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
    except Exception as error:
        folder = f"{entry.parent}/"
        frames = (f for f in traceback.extract_tb(error.__traceback__) if folder in f.filename)
        lines = *traceback.format_list([*frames]), *traceback.format_exception_only(error)
        sys.exit("".join(lines).replace(folder, "").rstrip())
