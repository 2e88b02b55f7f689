"""Every rule: each file in `builtin/` holds one, and installed packs add their own."""

import re
from functools import cache

from ..analyzers.dependencies.installed import enclosing_pyproject, installed_folders
from ..core.errors import NifraError
from ..core.files import digest_of
from ..core.suggest import NEAR, nearest
from ..core.workspace import Workspace
from . import builtin
from .definition import Rule
from .packs import installed_packs, rules_in

_PACK_CODE = re.compile(r"(?!NF-)[A-Z][A-Z0-9]*-[A-Z]?[0-9]+")


@cache
def all_rules() -> dict[str, Rule]:
    rules = rules_in(builtin)
    owners = {key.upper(): "nifra" for rule in rules for key in (rule.code, rule.name)}
    for pack in installed_packs():
        for rule in pack.rules:
            if not _PACK_CODE.fullmatch(rule.code):
                raise NifraError(
                    f"The rule pack {pack.name} cannot use the code `{rule.code}`.",
                    "Give it a prefix of its own, as in ACME-001; `NF-` codes are reserved.",
                )
            for key in (rule.code, rule.name):
                if owner := owners.get(key.upper()):
                    raise NifraError(
                        f"The rule pack {pack.name} declares `{key}`, which {owner} already has.",
                        "Rename one of the two rules, or uninstall the pack.",
                    )
                owners[key.upper()] = pack.name
            rules.append(rule)
    return {rule.code: rule for rule in sorted(rules, key=lambda rule: rule.code)}


def rules_stamp(workspace: Workspace) -> bytes:
    """What findings depend on beside the project's files, for a cache key.

    That is the packs' code and, for NF-C007, what is installed or declared outside the project.
    """
    packs = [(pack.name, pack.stamp) for pack in installed_packs()]
    return digest_of([packs, installed_folders(workspace), enclosing_pyproject(workspace.root)])


def find_rule(code_or_name: str, where: str = "") -> Rule:
    known = {key.upper(): rule for rule in all_rules().values() for key in (rule.code, rule.name)}
    wanted = code_or_name.upper()
    if found := known.get(wanted) or known.get(f"NF-{wanted}"):
        return found
    best = known.get(nearest(wanted, known, NEAR) or "")
    hint = f"Did you mean {best.code} ({best.name})? " if best else ""
    raise NifraError(
        f"{where}there is no rule `{code_or_name}`.", f"{hint}`nifra rule` lists them all."
    )
