"""What pyright has said of the examples in an index. It is asked only for what is not known."""

import threading
from functools import cache, cached_property

from ..analyzers.typecheck.programs import find_pyright
from ..core.cache import code_stamp
from ..core.files import digest_of
from ..core.lifetime import Cancellation
from ..core.progress import Progress
from ..core.stamps import stamp_of
from .packages import Packages
from .pages.records import Example
from .pages.sources import NIFRA_FOLDER, is_nifra
from .search.index import Index, Versions, shelf_of

ONE_RUN = 100
_GATING = threading.Lock()  # calls that arrive together share one run of pyright


@cache
def _checker_stamp() -> object:
    return stamp_of(find_pyright()), code_stamp(NIFRA_FOLDER / "core", NIFRA_FOLDER / "analyzers")


class Verdicts:
    def __init__(self, index: Index, packages: Packages) -> None:
        self._index, self._packages = index, packages

    def accepted(
        self, rows: list[int], progress: Progress, cancellation: Cancellation
    ) -> dict[int, Versions]:
        """Those of the rows that typecheck, in their order, and with which versions."""
        if len(known := self._known(rows)) < len(rows):
            with _GATING:
                self._gate(rows, progress, cancellation)
            known = self._known(rows)
        return {row: versions for row in rows if (versions := known.get(row)) is not None}

    def _known(self, rows: list[int]) -> dict[int, Versions | None]:
        """Those that still hold."""
        kept = self._index.verdicts(rows)
        return {row: versions for row, state, versions in kept if state in self._states}

    @cached_property
    def _states(self) -> tuple[bytes, bytes]:
        """Of the environment: without, and with, the packages that are being edited."""
        python = [p for p in (self._packages.project, *self._packages.installed) if not is_nifra(p)]
        settled = [each.key for each in python if each.origin == "installed"]
        edited = [each.key for each in python if each.origin != "installed"]
        state = digest_of([self._packages.environment_key, _checker_stamp(), settled])
        return state, digest_of([state, edited])

    def _batch(self, wanted: list[int]) -> list[int]:
        """Starting and imports take most of the time, so a package's other examples go too."""
        rows = self._index.example_rows()
        pending = {*rows} - self._known(rows).keys()
        needed = [row for row in wanted if row in pending]
        if not needed or len(pending) <= ONE_RUN:
            return sorted(pending) if needed else []
        shelves = {shelf_of(row): at for at, row in reversed([*enumerate(needed)])}
        others = (row for row in pending.difference(needed) if shelf_of(row) in shelves)
        nearest = sorted(others, key=lambda row: (shelves[shelf_of(row)], row))
        return needed + nearest[: max(ONE_RUN - len(needed), 0)]

    def _gate(self, wanted: list[int], progress: Progress, cancellation: Cancellation) -> None:
        from .gate import Gate

        if not (examples := self._index.entries(self._batch(wanted), Example)):
            return
        progress(f"Checking {len(examples)} examples with pyright", 0, 0)
        gate, states = Gate(self._packages, cancellation), self._states
        rejections = gate.judge([*examples.values()])
        self._index.record(
            (row, states[gate.reaches_edited(each)], None if refused else gate.versions_for(each))
            for (row, each), refused in zip(examples.items(), rejections, strict=True)
        )
