"""Which distribution an import needs."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from ...core.environment import normalised
from ...core.walks import reachable
from ...core.workspace import Workspace
from .formats import Requirement
from .installed import installed_folders, mentions, modules_of
from .tables import BRINGS, NAMESPACES, PROVIDERS

_AFFIXES = re.compile(r"^(python3?-|py-?|django-)|-?(python|py|sdk|client|binary|lite|ng|\d+)$")
_NO_PROVIDER = re.compile(r"^types-|-stubs$|\[")
_API_VERSION = re.compile(r"_v\d\w*$")
_KNOWN = {name for names in PROVIDERS.values() for name in names}


def package_of(dotted: str) -> str:
    """The part of a module's name that one distribution owns; none for a bare namespace."""
    parts = [_API_VERSION.sub("", part) if n else part for n, part in enumerate(dotted.split("."))]
    names = [".".join(parts[: n + 1]) for n in range(min(len(parts), 4))]
    owned = [
        name
        for name in names
        if name not in NAMESPACES
        and ("." not in name or name in PROVIDERS or name.rpartition(".")[0] in NAMESPACES)
    ]
    return owned[-1] if owned else ""


def with_what_they_bring(requirements: Iterable[Requirement]) -> set[str]:
    """An extra is also taken to bring the distribution of its name, as `celery[redis]` does."""
    names = [
        name
        for r in requirements
        for name in (r.name, *r.extras, *(f"{r.name}[{extra}]" for extra in r.extras))
    ]
    return {*reachable(names, _brought_by)}


def _brought_by(name: str) -> list[str]:
    families = (f"{name[: dash.end()]}*" for dash in re.finditer("-", name))
    brought = (other for key in (name, *families) for other in BRINGS.get(key, ()))
    return [name.partition("[")[0], *brought]


class Providers:
    """The tables answer first; the environment is read only for what they leave open."""

    def __init__(self, workspace: Workspace, imported: Iterable[str]) -> None:
        # A distribution that is imported under its own name is not also taken for another's.
        self._explained = _KNOWN | {*map(normalised, imported)}
        self._workspace = workspace
        self.modules = cache(self._modules)

    @cached_property
    def installed(self) -> dict[str, str]:
        return installed_folders(self._workspace)

    def _modules(self, name: str) -> set[str]:
        return modules_of(self.installed[name]) if name in self.installed else set()

    def among(self, package: str, names: set[str]) -> set[str]:
        """Those of the distributions that provide the package, or may."""
        named = names.intersection(PROVIDERS.get(package, [normalised(package)]))
        return (
            named
            or {n for n in names & self.installed.keys() if self._installs(n, package)}
            or {name for name in names if self._may_provide(name, package)}
        )

    def name_for(self, package: str) -> tuple[str, bool]:
        """The distribution to declare, and whether that is certain and no guess."""
        listed = PROVIDERS.get(package, [])
        if len(listed) == 1:
            return listed[0], True
        candidates = listed or [n for n, at in self.installed.items() if mentions(at, package)]
        installed = [name for name in candidates if self._installs(name, package)]
        return [*installed, *listed, normalised(package)][0], len(installed) == 1

    def _installs(self, name: str, package: str) -> bool:
        return mentions(self.installed.get(name), package) and any(
            f"{package}.".startswith(f"{module}.") or module.startswith(f"{package}.")
            for module in self.modules(name)
        )

    def _may_provide(self, name: str, package: str) -> bool:
        """By the likeness of the names, for a distribution of which nothing else is known."""
        if name in self._explained or _NO_PROVIDER.search(name):
            return False
        wanted, bare = normalised(package), _AFFIXES.sub("", name)
        if package in PROVIDERS or "." in package:  # a fork will do, but `django-redis` will not
            is_alike = bare == wanted and not name.startswith("django-")
        else:
            family = wanted.partition("-")[0]
            words = [w for w in bare.split("-") if len(w) > 3 and w not in (family, "core")]
            short, long = sorted((bare.replace("-", ""), wanted.replace("-", "")), key=len)
            is_part = (len(short) > 2 and short in long) or f"-{wanted}-" in f"-{name}-"
            is_alike = is_part or any(word in wanted for word in words)
        return is_alike and not self.modules(name)
