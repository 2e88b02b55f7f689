"""Every rule: each file in `builtin/` holds one."""

import os
from functools import cache
from importlib import import_module

from ..core.errors import NifraError
from ..core.suggest import nearest
from . import builtin
from .definition import Rule


@cache
def all_rules() -> dict[str, Rule]:
    names = (
        name.removesuffix(".py") for name in os.listdir(builtin.__path__[0]) if name.endswith(".py")
    )
    modules = (import_module(f"{builtin.__name__}.{name}") for name in names if name[0] != "_")
    rules = (
        value for module in modules for value in vars(module).values() if isinstance(value, Rule)
    )
    return {rule.code: rule for rule in sorted(rules, key=lambda rule: rule.code)}


def find_rule(code_or_name: str, where: str = "") -> Rule:
    known = {key.upper(): rule for rule in all_rules().values() for key in (rule.code, rule.name)}
    wanted = code_or_name.upper()
    if found := known.get(wanted) or known.get(f"NF-{wanted}"):
        return found
    best = known[nearest(wanted, known) or ""]
    raise NifraError(
        f"{where}there is no rule `{code_or_name}`.",
        f"Did you mean {best.code} ({best.name})? `nifra rule` lists them all.",
    )
