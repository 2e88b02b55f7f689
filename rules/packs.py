"""Rule packs: distributions in nifra's own environment with a `nifra.rules` entry point.

No setting of the project names a module to load, so checking a checkout never runs its code.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from ..core.cache import code_stamp
from ..core.errors import NifraError
from ..core.stamps import stamp_of
from ..fixes.planning import describe_error
from .definition import Rule

_SECTION = re.compile(r"^\[nifra\.rules\]\s*$(.*?)(?=^\[|\Z)", re.M | re.S)
_ENTRY = re.compile(r"^[^=#\n]+=\s*([\w.]+)", re.M)


class Pack(NamedTuple):
    name: str  # of its distribution
    rules: list[Rule]
    stamp: object


def rules_in(module: ModuleType) -> list[Rule]:
    """Its own, and for a package those of each file in it."""
    folders: list[str] = getattr(module, "__path__", [])
    names = (
        name.removesuffix(".py")
        for folder in folders
        for name in sorted(os.listdir(folder))
        if name.endswith(".py") and not name.startswith(("_", ".", "test_", "conftest"))
    )
    modules = [module, *(import_module(f"{module.__name__}.{name}") for name in names)]
    values = (value for each in modules for value in vars(each).values())
    return [*dict.fromkeys(value for value in values if isinstance(value, Rule))]


@cache
def installed_packs() -> list[Pack]:
    return [_load(*entry) for entry in sorted(set(_entry_points()))]


def _entry_points() -> Iterator[tuple[str, str]]:
    """Read directly: importing importlib.metadata takes longer than a cached run's analysis."""
    for folder in filter(os.path.isabs, sys.path):
        for name in os.listdir(folder) if os.access(f"{folder}/.", os.R_OK) else ():
            if name.endswith(".dist-info"):
                with suppress(OSError), open(f"{folder}/{name}/entry_points.txt", "rb") as file:
                    section = _SECTION.search(file.read().decode(errors="replace"))
                    for module in _ENTRY.findall(section[1]) if section else ():
                        yield name.partition("-")[0].replace("_", "-"), module


def _load(name: str, target: str) -> Pack:
    remedy = f"Correct the pack, or uninstall {name} from nifra's environment."
    try:
        module = import_module(target)
        rules = rules_in(module)
    except (Exception, SystemExit) as error:
        cause = f"The rule pack {name} cannot be loaded: {describe_error(error)}"
        raise NifraError(cause, remedy) from None
    if not rules:
        raise NifraError(f"The rule pack {name} declares no rule in `{target}`.", remedy)
    top = sys.modules[target.partition(".")[0]]
    folders = [Path(folder) for folder in getattr(top, "__path__", ())]
    stamp = code_stamp(*folders) if folders else stamp_of(top.__file__ or "")
    return Pack(name, rules, stamp)
