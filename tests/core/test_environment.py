import os
import sys
import venv
from base64 import urlsafe_b64encode
from hashlib import sha256
from pathlib import Path

import pytest

from nifra.core.environment import find_interpreter, installed_version
from nifra.core.errors import NifraError
from nifra.core.workspace import open_workspace


@pytest.fixture
def root(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    for name in list(os.environ):
        if name.startswith(("VIRTUAL_ENV", "CONDA_", "UV_", "POETRY_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    (tmp_path / "repo/app").mkdir(parents=True)
    return tmp_path.resolve() / "repo/app"


def make_venv(folder: Path) -> Path:
    venv.create(folder, symlinks=True)
    return folder


def activate(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)


def chosen(root: Path) -> Path:
    return find_interpreter(open_workspace(root)).path.parent.parent


def test_each_source_wins_over_those_before_it(root: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    outside = root.parent.parent
    assert find_interpreter(open_workspace(root)).path == Path(sys.executable)
    monkeypatch.setenv("PATH", str(make_venv(outside / "on-path") / "bin"))
    assert chosen(root) == outside / "on-path"
    assert make_venv(root / "backend/.venv") == chosen(root)
    assert make_venv(root / "env") == chosen(root)
    (root / "environment.yml").write_text("name: shop  # ours\n")
    (outside / ".conda").mkdir()
    (outside / ".conda/environments.txt").write_text(f"{outside}/other\n{outside}/envs/shop\n")
    assert make_venv(outside / "envs/shop") == chosen(root)
    for variable in ("CONDA_PREFIX", "VIRTUAL_ENV"):
        monkeypatch.setenv(variable, str(make_venv(outside / variable)))
        assert chosen(root) == outside / variable
    (root.parent / "pyproject.toml").write_text('[tool.uv.workspace]\nmembers = ["a*"]')
    for folder in (root.parent / ".venv", root / "venv", root / ".venv"):
        assert make_venv(folder) == chosen(root)
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", "custom")
    assert make_venv(root.parent / "custom") == chosen(root)
    for setting in ("../../on-path/bin/python", "~/on-path", "python3"):
        (root / "nifra.toml").write_text(f'python = "{setting}"')
        assert chosen(root) == outside / "on-path"


def test_a_uv_workspace_that_excludes_the_project_is_not_its_own(root: Path) -> None:
    settings = '[tool.uv.workspace]\nmembers = ["*"]\nexclude = ["app"]'
    (root.parent / "pyproject.toml").write_text(settings)
    assert make_venv(root.parent / ".venv") != chosen(root)


def test_poetry_environment_in_use(root: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (root / "poetry.lock").touch()
    monkeypatch.setenv("POETRY_CACHE_DIR", str(root.parent))
    home = root.parent / "virtualenvs"
    name = "shop-" + urlsafe_b64encode(sha256(bytes(root)).digest()).decode()[:8]
    for folder in (f"{name}-py3.9", f"{name}-py3.12", "shop-AAAAAAAA-py3.13"):
        make_venv(home / folder)
    assert chosen(root).name == f"{name}-py3.12"
    (home / "envs.toml").write_text(f'[{name}]\nminor = "3.9"')
    assert chosen(root).name == f"{name}-py3.9"


@pytest.mark.parametrize("mark", [".install_state_v2", "pipx_metadata.json", "uv-receipt.toml"])
def test_a_tool_environment_hides_no_activated_one(
    root: Path, monkeypatch: pytest.MonkeyPatch, mark: str
) -> None:
    monkeypatch.setenv("CONDA_PREFIX", str(make_venv(root.parent / "conda")))
    activate(make_venv(root.parent / "mine"), monkeypatch)
    activate(make_venv(root.parent / "hook"), monkeypatch)
    (root.parent / "hook" / mark).touch()
    assert chosen(root) == root.parent / "mine"


def test_a_configured_python_must_exist(root: Path) -> None:
    make_venv(root / ".venv")
    (root / "nifra.toml").write_text('python = "gone/bin/python"')
    with pytest.raises(NifraError, match="gone/bin/python") as raised:
        find_interpreter(open_workspace(root))
    assert "remove `python`" in raised.value.remedy
    assert installed_version(open_workspace(root), "fastapi") is None


def test_installed_version(root: Path) -> None:
    packages = next(make_venv(root / ".venv").glob("lib/*/site-packages"))
    (packages / "Flask_Login-0.6.3.dist-info").mkdir()
    workspace = open_workspace(root)
    assert find_interpreter(workspace).site_packages == (packages,)
    assert installed_version(workspace, "flask-login") == "0.6.3"
    assert installed_version(workspace, "flask") is None


def test_nifra_installed_beside_a_framework_wins_over_a_bare_python(root, monkeypatch):
    bare = root.parent / "bin"
    bare.mkdir()
    (bare / "python").symlink_to(Path(sys.executable).resolve())
    monkeypatch.setenv("PATH", str(bare))
    assert find_interpreter(open_workspace(root)).path == Path(sys.executable)
    monkeypatch.setattr(
        sys, "executable", str(make_venv(root.parent.parent / "own") / "bin/python")
    )
    assert find_interpreter(open_workspace(root)).path == bare / "python"
