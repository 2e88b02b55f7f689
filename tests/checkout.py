"""Copies of this checkout and of its example, for tests that use nifra as an outsider would."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import rignore

ROOT = Path(__file__).resolve().parent.parent
SCRIPTS = Path(sysconfig.get_path("scripts"))


def run(
    *command: str | Path, cwd: Path, status: int = 0, **variables: str
) -> subprocess.CompletedProcess[str]:
    """Runs with no active environment, and outside any git hook that started the tests."""
    hidden = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "GIT_", "PYTEST_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def copy_files(source: Path, target: Path) -> Path:
    """The working tree without what it ignores, so that uncommitted changes are tested too."""
    for path in rignore.walk(source, ignore_hidden=False, require_git=False, overrides=["!.git"]):
        if path.is_file():
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
    return target


def commit_all(folder: Path) -> str:
    """Makes the folder a repository of one commit, and returns that commit."""
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    run("git", *identity, "commit", "--no-gpg-sign", "--no-verify", "-m", "All", cwd=folder)
    return run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()


def copy_shop(target: Path) -> Path:
    """The example with a .venv of its own, which borrows FastAPI instead of downloading it."""
    copy_files(ROOT / "examples" / "shop", target)
    venv.create(target / ".venv", symlinks=True)
    (site_packages(target / ".venv") / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return target


def site_packages(environment: Path) -> Path:
    return environment / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"


def replace(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))
