"""What a scenario works with."""

import sysconfig
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from .servers import Server, serving


class Bench(ExitStack):
    """What a scenario enters with `enter_context` lasts until its last case is measured."""

    def __init__(self, wheel: Path, peers: Path) -> None:
        super().__init__()
        self.wheel = wheel
        self.peers = peers
        self.nifra = Path(sysconfig.get_path("scripts"), "nifra")

    def empty_folder(self) -> Path:
        """Outside the checkout, whose .gitignore and settings the tools would otherwise obey."""
        folder = tempfile.TemporaryDirectory(prefix="nifra-benchmark-")
        return Path(self.enter_context(folder)).resolve()

    def serve(
        self, folder: Path, command: Sequence[str | Path] = (), env: Mapping[str, str] | None = None
    ) -> Server:
        """An open session with `nifra mcp`, or with the MCP server that `command` starts."""
        return self.enter_context(serving(command or [self.nifra, "mcp"], folder, env))

    def fresh_copy(self) -> Path:
        """The app in a new folder, so that one case's cache and edits reach no other."""
        folder = self.empty_folder()
        with zipfile.ZipFile(self.wheel) as archive:
            archive.extractall(folder)
        return folder

    def line_counts(self) -> dict[str, int]:
        """The length of each of the app's Python files."""
        with zipfile.ZipFile(self.wheel) as archive:
            names = [name for name in archive.namelist() if name.endswith(".py")]
            return {name: archive.read(name).count(b"\n") for name in names}
