"""The app and the peers, fetched once and kept apart from the development environment."""

import hashlib
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from .cases import require

PEERS = Path(__file__).resolve().parent.parent / "peers.txt"
CACHE = PEERS.with_name(".cache").resolve()


def download_wheel(requirement: str) -> Path:
    """A wheel only: building an sdist would run the app's code."""
    folder = CACHE / "apps" / requirement
    if not any(folder.glob("*.whl")):
        flags = ("--no-deps", "--only-binary=:all:", "--ignore-requires-python")
        _pip(sys.executable, "download", *flags, "--dest", folder, requirement)
    return next(folder.glob("*.whl"))


def install_peers(extra: Sequence[str] = ()) -> Path:
    """Returns the folder of the peers' commands. Each set of peers has its own environment."""
    return _environment([*PEERS.read_text().split(), *extra]) / "bin"


def install_dependencies(wheel: Path) -> Path:
    """An environment in which the app's imports resolve, as they do for its developers."""
    return _environment(["--only-binary=:all:", str(wheel)])


def _environment(wanted: list[str]) -> Path:
    key = hashlib.sha256(repr([wanted, sys.version]).encode()).hexdigest()[:12]
    environment = CACHE / f"peers-{key}"
    installed = environment / ".installed"
    if not installed.exists():
        venv.create(environment, clear=True, symlinks=True, with_pip=True)
        _pip(environment / "bin" / "python", "install", *wanted)
        installed.touch()
    return environment


def _pip(python: str | Path, *arguments: str | Path) -> None:
    print(f"pip {arguments[0]} {arguments[-1]}", file=sys.stderr)
    done = subprocess.run([python, "-m", "pip", *arguments], capture_output=True, text=True)
    require(done.returncode == 0, "succeed", done)
