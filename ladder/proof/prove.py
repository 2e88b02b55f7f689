"""A change's routes, its gates and its verdict."""

from dataclasses import replace
from typing import Literal

from ...analyzers.analysis import Analysis, open_analysis
from ...analyzers.contracts.from_source import contracts_of
from ...analyzers.openapi_files import MANIFEST
from ...core.config import Config
from ...core.git import fork_point
from ...rules.baseline import BASELINE_FILE
from ..capabilities import LOCKFILE
from ..levels import Climb
from ..manifest.build import manifest_of
from ..manifest.changes import Change, changes_between
from ..manifest.document import Manifest
from ..profiles import profiles_of
from .base import Base, base_at
from .reach import reach_of
from .records import Proof, Touched

_GATE_FILES = (BASELINE_FILE, LOCKFILE.name, MANIFEST)
_GATE_OF = {"evidence": 1, "effect": 2, "contract": 3, "route": 3}


def prove(climb: Climb, since: str, at_least: int = 0) -> Proof:
    """The gates are those up to `at_least`, and those that are set up, now or before the change."""
    commit = fork_point(climb.workspace.root, since)
    with open_analysis(climb.workspace, progress=climb.progress) as now:
        base = base_at(commit, now)
        is_changed = now.snapshot.digest != base.analysis.snapshot.digest or _new_config(base, now)
        changes = changes_between(_manifest(base.analysis), _manifest(now)) if is_changed else []
        code = [path for path in base.changed if path not in _GATE_FILES]
        reach = reach_of(code, base.analysis, now)
    touched = {label: Touched(label, through, []) for label, through in reach.routes.items()}
    for change in changes:
        touched.setdefault(change.route, Touched(change.route, [], [])).changes.append(change)
    edited = [path for path in base.changed if path in _GATE_FILES]
    edited += ["the config"] * _new_config(base, now)
    scope: Literal["touched", "all"] = "all" if reach.unlinked or edited else "touched"
    wanted = {*range(at_least + 1), *_set_up(base, now)}
    gates = replace(climb, wanted=wanted, only=None if scope == "all" else {*touched}).rungs()
    ungated = [c for c in changes if _is_risky(c) and _GATE_OF[c.subject] not in wanted]
    return Proof(
        ok=all(gate.ok for gate in gates) and not ungated,
        since=commit,
        changed_files=len(base.changed),
        scope=scope,
        gates=gates,
        ungated=ungated,
        edited_gates=edited,
        unlinked=reach.unlinked,
        routes=sorted(touched.values(), key=_by_weight),
    )


def _manifest(analysis: Analysis) -> Manifest:
    """From the source alone: the old code is never run."""
    return manifest_of(profiles_of(analysis), contracts_of(analysis), {})


def _new_config(base: Base, now: Analysis) -> bool:
    return base.analysis.workspace.config != now.workspace.config


def _set_up(base: Base, now: Analysis) -> set[int]:
    """So a change cannot pass by deleting its gate."""
    configs: list[Config] = [base.analysis.workspace.config, now.workspace.config]
    signs = {
        1: any(config.assurance.rules for config in configs),
        2: LOCKFILE.name in base.old or (now.workspace.root / LOCKFILE.name).exists(),
        3: MANIFEST in base.old or (now.workspace.root / MANIFEST).exists(),
        4: any(config.invariants.executor for config in configs),
    }
    return {level for level, is_set_up in signs.items() if is_set_up}


def _is_risky(change: Change) -> bool:
    return change.breaking or (change.subject == "effect" and change.gained)


def _by_weight(route: Touched) -> tuple[bool, bool, str]:
    return not any(map(_is_risky, route.changes)), not route.changes, route.route.partition(" ")[2]
