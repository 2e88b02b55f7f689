"""What a scenario works with."""

import shutil
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from .servers import Server, serving

SHOP = Path(__file__).resolve().parents[2] / "examples" / "shop"


def forget(*projects: Path) -> None:
    """Makes the next run a cold one."""
    for project in projects:
        shutil.rmtree(project / ".nifra", ignore_errors=True)


class Bench(ExitStack):
    """What a scenario enters with `enter_context` lasts until its last case is measured."""

    def __init__(self, wheel: Path, peers: Path, nifra: Path) -> None:
        super().__init__()
        self.wheel = wheel
        self.peers = peers
        self.nifra = nifra
        self.notes: list[str] = []  # printed above the table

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

    def fresh_shop(self) -> Path:
        """The example, without what running it leaves behind."""
        state = shutil.ignore_patterns(".venv", ".nifra", "node_modules", "__pycache__", "*.db")
        return shutil.copytree(SHOP, self.empty_folder() / "shop", ignore=state)

    def line_counts(self) -> dict[str, int]:
        """The length of each of the app's Python files."""
        with zipfile.ZipFile(self.wheel) as archive:
            names = [name for name in archive.namelist() if name.endswith(".py")]
            return {name: archive.read(name).count(b"\n") for name in names}
