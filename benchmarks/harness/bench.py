"""What a scenario works with."""

import sysconfig
import tempfile
import zipfile
from pathlib import Path


class Bench:
    def __init__(self, wheel: Path, peers: Path, scratch: Path) -> None:
        self.wheel = wheel
        self.peers = peers
        self.nifra = Path(sysconfig.get_path("scripts"), "nifra")
        self._scratch = scratch

    def fresh_copy(self) -> Path:
        """The app in a new folder, so that one case's cache and edits reach no other."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        with zipfile.ZipFile(self.wheel) as archive:
            archive.extractall(folder)
        return folder

    def line_counts(self) -> dict[str, int]:
        """The length of each of the app's Python files."""
        with zipfile.ZipFile(self.wheel) as archive:
            names = [name for name in archive.namelist() if name.endswith(".py")]
            return {name: archive.read(name).count(b"\n") for name in names}
