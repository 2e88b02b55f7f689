"""Which runners a project's tests may be written for."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.reading import read_bounded

Runner = Literal["pytest", "django", "unittest"]
_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml")
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_PYTEST_SECTION = re.compile(rb"^\[(?:tool[.:])?pytest\b", re.MULTILINE)


class Runners(NamedTuple):
    order: tuple[Runner, ...]  # the first that finds a test is the project's
    manage: Path | None


def runners_of(root: Path) -> Runners:
    """A project that is set up for pytest gets no other: that would run only some of its tests."""
    folders = [root, *sorted(path for path in root.glob("[!.]*") if path.is_dir())]
    # Flask projects have a manage.py too.
    manage = next((f / "manage.py" for f in folders if b"django" in _read(f / "manage.py")), None)
    if any(map(_is_set_up_for_pytest, [*folders, *root.glob("[!.]*/tests")])):
        return Runners(("pytest",), manage)
    return Runners(("django", "pytest") if manage else ("pytest", "unittest"), manage)


def _is_set_up_for_pytest(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in _PYTEST_FILES) or any(
        _PYTEST_SECTION.search(_read(folder / name)) for name in _SHARED_FILES
    )


def _read(file: Path) -> bytes:
    with suppress(OSError):
        return read_bounded(file)
    return b""
