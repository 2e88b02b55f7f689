"""What one run of pyright leaves for the next, which then checks only what an edit can reach."""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...core.files import Snapshot, SourceFile, read_source
from .inputs import Inputs, Trace, absolute
from .plan import absolute_sources
from .reach import Module, Outlines, cut_off, importers_of, reach_of, renames_others
from .report import TypeProblem


class Observed(msgspec.Struct):
    """Written by once.cjs."""

    modules: dict[str, Module] = {}
    sought: set[str] = set()  # by the imports of libraries

    @staticmethod
    def left_in(scratch: Path) -> "Observed | None":
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode((scratch / "observed.json").read_bytes(), type=Observed)
        return None


class Checkpoint(msgspec.Struct):
    """Paths are absolute, but for those of the problems."""

    problems: list[TypeProblem] = []
    inputs: Inputs = msgspec.field(default_factory=lambda: Inputs({}))
    observed: Observed = msgspec.field(default_factory=Observed)
    sources: dict[str, tuple[bytes, bytes]] = {}  # content and digest
    read: dict[str, bytes] = {}  # the digests of the snapshot's files that pyright has read


class Resumption(NamedTuple):
    """With no checkpoint, it is a run of everything."""

    root: Path
    snapshot: Snapshot
    earlier: Checkpoint
    stale: Set[str] = frozenset()
    reshaped: Set[str] = frozenset()

    @property
    def skipped(self) -> set[str]:
        return self.earlier.observed.modules.keys() - self.stale

    @property
    def is_needless(self) -> bool:
        return bool(self.earlier.sources) and not self.stale

    def whole_trace(self, trace: Trace) -> Trace:
        read = dict.fromkeys(self.skipped & self.earlier.read.keys(), True)
        return msgspec.structs.replace(trace, read=read | trace.read)

    def all_problems(self, found: list[TypeProblem]) -> list[TypeProblem]:
        skipped = self.skipped
        problems = [p for p in found if absolute(self.root, p.file) not in skipped]
        problems += (p for p in self.earlier.problems if absolute(self.root, p.file) in skipped)
        return sorted(problems, key=msgspec.structs.astuple)

    def widened(self, observed: Observed | None) -> "Resumption | None":
        """Another run, if this one has left out too much."""
        if observed is None:
            return Resumption(self.root, self.snapshot, Checkpoint()) if self.skipped else None
        more = cut_off(self.reshaped, self._modules(observed)) - self.stale
        return self._replace(stale=self.stale | more, reshaped=frozenset()) if more else None

    def checkpoint(
        self, problems: list[TypeProblem], trace: Trace, inputs: Inputs, observed: Observed
    ) -> Checkpoint:
        """`trace` and `inputs` are those of this run alone."""
        sources = absolute_sources(self.root, self.snapshot)
        gone = self.earlier.sources.keys() - sources.keys()
        modules = {path: m for path, m in self._modules(observed).items() if path not in gone}
        return Checkpoint(
            problems,
            inputs,
            Observed(modules, self.earlier.observed.sought | observed.sought),
            {path: (file.data, file.digest) for path, file in sources.items()},
            {
                path: digest
                for path, digest in _digests(self.root, self.snapshot).items()
                if trace.read.get(path) or path in self.earlier.read
            },
        )

    def _modules(self, observed: Observed) -> dict[str, Module]:
        """What was true of a file that was left out still is."""
        modules, skipped = dict(self.earlier.observed.modules), self.skipped
        for path, new in observed.modules.items():
            old = modules.get(path, new)
            modules[path] = Module(
                [*{*old.imported_by, *new.imported_by}],
                None if old.asked is None or new.asked is None else old.asked | new.asked,
                (old if path in skipped else new).runs_to_its_end,
            )
        return modules


def resume(root: Path, snapshot: Snapshot, earlier: Checkpoint | None) -> Resumption:
    reach = earlier and _reach(root, snapshot, earlier)
    if earlier is None or reach is None:
        return Resumption(root, snapshot, Checkpoint())
    return Resumption(root, snapshot, earlier, *reach)


def _reach(root: Path, snapshot: Snapshot, earlier: Checkpoint) -> tuple[set[str], set[str]] | None:
    """None when more than the project's modules has changed: a stub, a package, a setting."""
    sources, held = absolute_sources(root, snapshot), earlier.sources
    modules, digests = earlier.observed.modules, _digests(root, snapshot)
    moved = sources.keys() ^ held.keys()
    names = {Path(path).stem for path in moved}
    changed = {path for path, digest in earlier.read.items() if digests.get(path) != digest}
    if renames_others(moved) or names & earlier.observed.sought:
        return None
    if not changed <= held.keys() & modules.keys():
        return None
    earlier.inputs.accept(sources.keys() - held.keys(), held.keys() - sources.keys())
    if not earlier.inputs.unchanged():
        return None
    edited = {
        path: SourceFile(file.path, *held[path])
        for path, file in sources.items()
        if path in held and held[path][1] != file.digest
    }
    outlines = Outlines()
    stale, reshaped = reach_of(edited, sources, modules, outlines)
    if moved:
        users = {path for path, file in sources.items() if outlines.may_name(file, names)}
        users |= {path for path in modules.keys() - held.keys() if _may_name(path, names)}
        stale |= moved | users | importers_of(moved | users, modules)
    return stale, reshaped


def _may_name(path: str, names: Set[str]) -> bool:
    """For a stub, or another module that is not in the snapshot."""
    file = read_source(path, path)
    return bool(file.problem) or Outlines().may_name(file, names)


def _digests(root: Path, snapshot: Snapshot) -> dict[str, bytes]:
    return {absolute(root, file.path): file.digest for file in snapshot.files.values()}
