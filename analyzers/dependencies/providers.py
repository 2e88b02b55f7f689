"""Which distribution an import needs."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from ...core.workspace import Workspace
from .declarations import Requirement
from .installed import installed_folders, modules_of, normalised
from .tables import BRINGS, NAMESPACES, PROVIDERS

_AFFIXES = re.compile(r"^(python3?-|py-?|django-)|-?(python|py|sdk|client|binary|lite|ng|\d+)$")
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
    pending = [
        name
        for r in requirements
        for name in (r.name, *r.extras, *(f"{r.name}[{extra}]" for extra in r.extras))
    ]
    found: set[str] = set()
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            families = (f"{name[: dash.end()]}*" for dash in re.finditer("-", name))
            pending.append(name.partition("[")[0])
            pending += (brought for key in (name, *families) for brought in BRINGS.get(key, ()))
    return found


class Providers:
    """The tables answer first; the environment is read only for what they leave open."""

    def __init__(self, workspace: Workspace) -> None:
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
            or {name for name in names if self._installs(name, package)}
            or {name for name in names if self._may_provide(name, package)}
        )

    def name_for(self, package: str) -> tuple[str, bool]:
        """The distribution to declare, and whether that is certain and no guess."""
        listed = PROVIDERS.get(package, [])
        if len(listed) == 1:
            return listed[0], True
        installed = [name for name in listed or self.installed if self._installs(name, package)]
        return [*installed, *listed, normalised(package)][0], len(installed) == 1

    def _installs(self, name: str, package: str) -> bool:
        return any(
            f"{package}.".startswith(f"{module}.") or module.startswith(f"{package}.")
            for module in self.modules(name)
        )

    def _may_provide(self, name: str, package: str) -> bool:
        """By the likeness of the names, for a distribution of which nothing else is known."""
        if name in _KNOWN or self.modules(name) or name.startswith("types-") or "[" in name:
            return False
        wanted = normalised(package)
        if package in PROVIDERS:  # only a fork or another build will do: `django-redis` will not
            return not name.startswith("django-") and _AFFIXES.sub("", name) == wanted
        bare, wanted = (_AFFIXES.sub("", each).replace("-", "") for each in (name, wanted))
        is_part = min(len(bare), len(wanted)) > 2 and (wanted in bare or bare in wanted)
        return not name.endswith("-stubs") and (bare == wanted or is_part)
