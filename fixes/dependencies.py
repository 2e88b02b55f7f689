"""Declaring a dependency."""

import re
from typing import Any

from ..core.config import PYPROJECT, table_at
from ..core.diagnostics import Edit
from ..core.files import Snapshot
from .codemod import Codemod
from .rewrite import edit_between

_MAIN = (("project", "dependencies"), ("tool", "poetry", "dependencies"))
_FOR_TESTS = (
    *(
        (*table, group, *key)
        for group in ("test", "tests", "dev")
        for table, key in (
            (("dependency-groups",), ()),
            (("project", "optional-dependencies"), ()),
            (("tool", "poetry", "group"), ("dependencies",)),
        )
    ),
    ("tool", "poetry", "dev-dependencies"),
)


def home_among(files: list[str], for_tests: bool) -> str:
    """The declaration file in which a new dependency belongs."""

    def rank(path: str) -> tuple[bool, ...]:
        name = path.rpartition("/")[2]
        is_for_tests = re.search("dev|test|local", name) is not None
        is_usual = name.partition(".")[0] in ("requirements", "base")
        return name == PYPROJECT, is_for_tests == for_tests, name.endswith(".in"), is_usual

    return max(files, key=rank)


class AddDependency(Codemod, frozen=True):
    file: str
    name: str
    is_certain: bool
    for_tests: bool

    @property
    def is_safe(self) -> bool:
        """A guessed name may be a stranger's package, which the next install would run."""
        return self.is_certain

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        old = "\n".join(snapshot.files[self.file].lines())
        if self.file.endswith(PYPROJECT):
            return edit_between(self.file, old, self._in_pyproject(old))
        is_compiled = "--hash" in old or "# via" in old
        if old and self.file.endswith((".txt", ".in")) and not is_compiled:
            lines = old.removesuffix("\n")
            return edit_between(self.file, old, f"{lines}\n{self.name}\n")
        return []

    def _in_pyproject(self, text: str) -> str:
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        try:
            document: Any = tomlkit.parse(text)
        except TOMLKitError:
            return text
        for *tables, key in (*_FOR_TESTS, *_MAIN) if self.for_tests else _MAIN:
            listed: Any = table_at(document, *tables).get(key)
            if isinstance(listed, list):
                listed.append(self.name)  # pyright: ignore[reportUnknownMemberType]
            elif isinstance(listed, dict):
                listed[self.name] = "*"
            else:
                continue
            return document.as_string()
        # A project that has only groups, such as the root of a workspace.
        if isinstance(table_at(document, "dependency-groups").get("dev"), list):
            document["dependency-groups"]["dev"].append(self.name)
        return document.as_string()
