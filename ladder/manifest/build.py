"""A manifest of the app as it is: schemas from the running app, and the rest from its source."""

import copy
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...analyzers.analysis import Analysis
from ...analyzers.contracts.from_source import contracts_of
from ...analyzers.contracts.model import (
    REF,
    Contract,
    Contracts,
    Schema,
    name_in,
    operation_key,
    schemas_in,
    subschemas,
)
from ...analyzers.routes.records import TableRecord
from ...core.config import Unchecked
from ...core.errors import NifraError
from ...core.lifetime import Cancellation
from ...runtime.launch import Launch, plan_launch
from ...runtime.target import target_in
from ..profiles import Profile, profiles_of
from ..unchecked import Pages, gaps_of, how_to_accept_gaps
from .document import Entry, Manifest, sealed
from .router import ask_router, disagreements

# Prose changes no contract, and a default or an example may come from the environment.
_WITHOUT_MEANING = ("title", "description", "summary", "default", "example", "examples")


class Source(NamedTuple):
    """All that a manifest needs of an analysis, which is then free for other calls."""

    table: TableRecord
    profiles: list[Profile]
    contracts: dict[str, Contracts]
    launches: dict[str, Launch]
    unchecked: Sequence[Unchecked]


class Current(NamedTuple):
    manifest: Manifest
    problems: list[str]  # where the running router and the source disagree
    unchecked: list[str]


def source_of(analysis: Analysis, env_files: Sequence[Path] = ()) -> Source:
    table = analysis.table_record
    if not table.apps:
        raise NifraError("No app was found.", 'Name it in the config: app = "package.module:name".')
    launches = {
        app.name: plan_launch(analysis.workspace, target_in(analysis, app.name), env_files)
        for app in table.apps
    }
    unchecked = analysis.workspace.config.unchecked
    return Source(table, profiles_of(analysis), contracts_of(analysis), launches, unchecked)


def current_manifest(source: Source, cancellation: Cancellation | None = None) -> Current:
    gaps, pages = gaps_of(source.table.unresolved, source.unchecked), Pages(source.unchecked)
    problems = [
        f"{gap.file}:{gap.line}: routes under {gap.prefix} are unresolved: {gap.reason}."
        for gap in gaps.open
    ]
    problems += (
        [f"`nifra doctor` gives each remedy. {how_to_accept_gaps(gaps.open)}"] if problems else []
    )
    problems += [stale.as_reason for stale in gaps.stale]
    published: dict[str, list[Contracts]] = {}
    for app, launch in source.launches.items():
        running = ask_router(launch, cancellation)
        published[app] = running.documents
        listed = [route for route in source.table.routes if route.app == app]
        problems += map(launch.redactor.text, disagreements(listed, running.routes, pages))
    manifest = manifest_of(source.profiles, source.contracts, published)
    return Current(manifest, [*dict.fromkeys(problems)], gaps.notes + pages.notes)


def manifest_of(
    profiles: list[Profile],
    from_source: dict[str, Contracts],
    published: dict[str, list[Contracts]],
) -> Manifest:
    several = len({profile.app for profile in profiles}) > 1
    schemas = _Schemas()
    entries: dict[tuple[str, ...], Entry] = {}
    for profile in sorted(profiles, key=lambda p: (p.app, p.path, p.method)):
        key = operation_key(profile.method, profile.path)
        # A conditional route runs on one machine and not on another: only its source is the same.
        documents = [] if profile.conditional else published.get(profile.app, [])
        origin = next(c for c in (*documents, from_source[profile.app]) if key in c.operations)
        if (profile.app, profile.label) not in entries:  # the first one answers
            entries[profile.app, profile.label] = Entry(
                profile.method,
                profile.path,
                profile.app if several else "",
                profile.conditional,
                sorted(profile.evidence),
                sorted(profile.effects),
                schemas.adopt(origin.operations[key], origin),
            )
    return sealed([*entries.values()], schemas.named)


class _Schemas:
    """The named schemas that routes use, from several origins, with only what has meaning."""

    def __init__(self) -> None:
        self.named: dict[str, Schema] = {}
        self._names: dict[tuple[int, str], str] = {}

    def adopt(self, contract: Contract, origin: Contracts) -> Contract:
        contract = msgspec.json.decode(msgspec.json.encode(contract), type=Contract)
        # Those of the path keep their order, by which they are compared.
        contract.parameters.sort(key=lambda p: (p.source, "" if p.source == "path" else p.name))
        pending = schemas_in(contract)
        while pending:
            _strip(schema := pending.pop())
            pending += subschemas(schema)
            if name := name_in(schema):
                if (id(origin), name) not in self._names:
                    free = next(n for at in count() if (n := name + "_" * at) not in self.named)
                    self._names[id(origin), name] = free
                    self.named[free] = copy.deepcopy(origin.schemas.get(name, {}))
                    pending.append(self.named[free])
                schema["$ref"] = REF + self._names[id(origin), name]
        return contract


def _strip(schema: Schema) -> None:
    for key in [*schema]:
        if key in _WITHOUT_MEANING or key.startswith("x-"):
            del schema[key]
        elif key in ("required", "enum") and isinstance(schema[key], list):
            schema[key].sort(key=repr)  # a set gives them in any order
        elif isinstance(schema[key], float) and schema[key].is_integer():
            schema[key] = int(schema[key])  # as a JSON formatter may write it
