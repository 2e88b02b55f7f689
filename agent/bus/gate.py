"""`nifra check` on a build, in a folder whose settings neither it nor the project can touch."""

import shutil
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

from ...core.cache import STATE_FOLDER, Cache
from ...core.config import Config
from ...core.diagnostics import Diagnostic
from ...core.files import Snapshot, source_file
from ...core.lifetime import Cancellation, Session
from ...core.progress import silent
from ...core.recursion import deep_recursion
from ...core.scratch import scratch_folder
from ...core.workspace import Workspace
from .. import sdk
from .builds import Build
from .wire import encode

_SETTINGS = "pyrightconfig.json"
_PYRIGHT = {
    "typeCheckingMode": "standard",
    "enableTypeIgnoreComments": False,
    "reportMissingModuleSource": "error",  # pyright has stubs of packages that are not installed
    "extraPaths": ["../sdk"],  # it cannot follow an editable install
}
# A component runs in nifra's environment, and declares no dependencies.
_CONFIG = Config(python=sys.executable, rules={"NF-C007": "off"})


class Gate(ExitStack):
    """pyright starts with the first check, and stays warm."""

    def __init__(self) -> None:
        super().__init__()
        self._turn = threading.Lock()
        self._cancellation = Cancellation()
        scratch = self.enter_context(scratch_folder("gate"))
        self._session = self.enter_context(closing(Session()))
        self.callback(self._cancellation.cancel)
        self._root = scratch / "component"
        _write(self._root / _SETTINGS, encode(_PYRIGHT))
        _write(scratch / "sdk/nifra/agent/sdk.py", Path(sdk.__file__).read_bytes())

    def check(self, build: Build) -> list[Diagnostic]:
        from ...analyzers.analysis import Analysis
        from ...rules.engine import run_rules

        sources = build.sources
        snapshot = Snapshot({path: source_file(path, data) for path, data in sources.items()})
        with self._turn, deep_recursion():
            self._lay_out(sources)
            analysis = Analysis(Workspace(self._root, _CONFIG), snapshot, Cache(self._root), silent)
            return run_rules(
                analysis, lints_only=False, session=self._session, cancellation=self._cancellation
            ).diagnostics

    def _lay_out(self, sources: dict[str, bytes]) -> None:
        for entry in self._root.iterdir():
            if entry.name not in (_SETTINGS, STATE_FOLDER, *sources):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for path, data in sources.items():
            if path.endswith(".py"):  # only pyright reads the disk
                _write(self._root / path, data)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
