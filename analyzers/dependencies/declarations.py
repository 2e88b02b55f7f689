"""Which of a project's declarations of dependencies govern a file."""

import re
from fnmatch import fnmatchcase
from posixpath import dirname

from ...core.files import Snapshot, is_test_file
from .formats import Declared, declared_by_folder, declared_in_script, tools_declared_in

# Their requirements add to the project's, where a service's replace them.
_AUXILIARY = re.compile(r"(^|/)(tests?|docs?|benchmarks?|e2e)(/|$)")


class Declarations:
    def __init__(self, snapshot: Snapshot, enclosing: bytes) -> None:
        """`enclosing` is the pyproject.toml above the project, if its repository has one."""
        self._outer_tools = tools_declared_in(enclosing)
        self._files = snapshot.files
        self.folders = declared_by_folder(snapshot)
        self._governing: dict[tuple[str, bool], list[Declared]] = {}

    def governing(self, path: str) -> list[Declared]:
        """The nearest declarations first, then those that add to them."""
        if script := declared_in_script(self._files[path]):
            return [script]
        key = dirname(path), is_test_file(path)
        if key not in self._governing:
            self._governing[key] = self._gather(*key)
        return self._governing[key]

    def _gather(self, folder: str, is_test: bool) -> list[Declared]:
        above = [
            declared
            for name, declared in sorted(self.folders.items(), reverse=True)
            if not name or f"{folder}/".startswith(f"{name}/")
        ]
        found = above[:1]
        for outer in above[1:]:
            inner = found[-1]
            has_main = any(r.is_main for r in inner.requirements)
            if not inner.own_names and (not has_main or _AUXILIARY.search(inner.folder)):
                found.append(outer)
            elif is_test:  # a repository's test tools are often declared once, at its top
                tools = [r for r in outer.requirements if not r.is_main]
                found.append(Declared(inner.folder, tools))
        if len(found) == 1 and found[0].folder and _AUXILIARY.search(found[0].folder):
            return found if found[0].own_names else []  # the project's own are not here
        for declared in found:  # grows, to follow includes
            for other in self.folders.values():
                if other not in found and _includes(declared, other):
                    found.append(other)
        return [*found, self._outer_tools] if found and is_test else found


def _includes(declared: Declared, other: Declared) -> bool:
    # A workspace's root installs its members when it is no project itself, or names them.
    is_wanted = not declared.own_names or any(
        r.name in other.own_names for r in declared.requirements
    )
    is_member = any(fnmatchcase(other.folder, glob) for glob in declared.members)
    return other.folder in declared.includes or (is_wanted and is_member)
