"""Which Python the project runs on, found by looking at files: nothing here starts a process."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .config import PYPROJECT, table_at
from .errors import NifraError
from .lenient import names_at, text_at, toml_at
from .system import PROGRAM_SUFFIX, PYTHONS_OF_AN_ENVIRONMENT, SCRIPT_FOLDERS
from .workspace import Workspace

# What pre-commit, prek, pipx and `uv tool` leave in the environments that they make for a tool.
_TOOL_MARKS = (
    ".install_state_v1",
    ".install_state_v2",
    ".prek-hook.json",
    "pipx_metadata.json",
    "uv-receipt.toml",
)
_FRAMEWORKS = ("fastapi", "flask", "quart", "django", "litestar")
_USUAL_NAMES = (".venv", "venv")


class Interpreter(NamedTuple):
    path: Path  # links are not followed: a venv's python is a link to one without its packages
    found_by: str
    site_packages: tuple[Path, ...]  # empty when only running it would tell, as for a pyenv shim


def find_interpreter(workspace: Workspace) -> Interpreter:
    """Raises NifraError when the config names a Python that does not exist."""
    if workspace.config.python is not None:
        return _configured(workspace.root, workspace.config.python)
    for prefix, found_by in _environments(workspace.root):
        if not _is_for_a_tool(prefix) and (found := interpreter_in(prefix, found_by)):
            return found
    own = _interpreter(Path(sys.executable), "nifra's own environment")
    # nifra needs no framework, so one beside it is the app's: an MCP client activates nothing.
    is_shared = any(
        (folder / name).is_dir() for folder in own.site_packages for name in _FRAMEWORKS
    )
    for python in on_path("python", "python3"):
        prefix = _prefix_of(python)
        if not _is_for_a_tool(prefix):
            return own if is_shared and not _is_venv(prefix) else _interpreter(python, "PATH")
    return own


def installed_version(workspace: Workspace, distribution: str) -> str | None:
    """The version that the project's interpreter has; None when that is not known."""
    try:
        folders = find_interpreter(workspace).site_packages
    except (NifraError, OSError, ValueError):
        return None
    wanted = normalised(distribution)
    for folder in folders:
        for entry in names_at(folder):
            if entry.endswith(".dist-info"):
                name, _, version = entry.removesuffix(".dist-info").rpartition("-")
                if normalised(name) == wanted:
                    return version
    return None


def interpreter_in(prefix: Path, found_by: str) -> Interpreter | None:
    """The Python of the environment in this folder, if it has one."""
    for name in PYTHONS_OF_AN_ENVIRONMENT:
        if _is_program(prefix / name):
            return _interpreter(prefix / name, found_by)
    return None


def on_path(*names: str) -> Iterator[Path]:
    """Every match, where `shutil.which` gives the first. Relative PATH entries are not trusted."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        for name in names:
            if _is_program(program := f"{folder}/{name}{PROGRAM_SUFFIX}"):
                yield Path(program)


def folders_above(root: Path) -> Iterator[Path]:
    """The project's parents, nearest first, as far as the top of its repository."""
    while root != root.parent and not os.path.exists(root / ".git"):
        root = root.parent
        yield root


def _configured(root: Path, setting: str) -> Interpreter:
    found_by = "`python` in the config"
    path = Path(os.path.normpath(root / os.path.expanduser(setting)))
    if _is_program(path):
        return _interpreter(path, found_by)
    if found := interpreter_in(path, found_by):
        return found
    if "/" not in setting:
        for python in on_path(setting):
            if not _is_for_a_tool(_prefix_of(python)):
                return _interpreter(python, found_by)
    raise NifraError(
        f'The config has python = "{setting}", but there is no interpreter at {path}.',
        "Create that environment, correct the path, or remove `python` to let nifra find one.",
    )


def _environments(root: Path) -> Iterator[tuple[Path, str]]:
    """Folders that may hold the project's environment, likeliest first."""
    uv_root = _uv_workspace_above(root)
    if setting := os.environ.get("UV_PROJECT_ENVIRONMENT"):
        yield (uv_root or root) / setting, "UV_PROJECT_ENVIRONMENT"
    for name in _USUAL_NAMES:
        yield root / name, f"the project's {name} folder"
    if uv_root:
        yield uv_root / ".venv", "the uv workspace"
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active).absolute(), "VIRTUAL_ENV"
        # pre-commit overwrites the variable, but only adds to PATH.
        if _is_for_a_tool(Path(active)):
            for prefix in map(_prefix_of, on_path("python")):
                if _is_venv(prefix):
                    yield prefix, "the activated environment on PATH"
    yield from ((prefix, "Poetry") for prefix in _poetry_environments(root))
    conda = os.environ.get("CONDA_PREFIX")
    if conda and os.environ.get("CONDA_DEFAULT_ENV") != "base":  # base is active in every shell
        yield Path(conda), "CONDA_PREFIX"
    yield from ((prefix, "conda's environment.yml") for prefix in _conda_environments(root))
    inside = [root / name for name in names_at(root)]
    for places in (inside, [folder / name for folder in inside for name in _USUAL_NAMES]):
        if len(found := list(filter(_is_venv, places))) == 1:
            yield found[0], f"the project's {found[0].relative_to(root).as_posix()} folder"
    if conda:
        yield Path(conda), "CONDA_PREFIX"


def _uv_workspace_above(root: Path) -> Path | None:
    from fnmatch import fnmatch

    for folder in root.parents:
        workspace = table_at(toml_at(folder / PYPROJECT), "tool", "uv", "workspace")
        member = root.relative_to(folder).as_posix()
        with suppress(TypeError):  # not a list of strings
            listed, excluded = (
                any(fnmatch(member, os.path.normpath(glob)) for glob in workspace.get(key, ()))
                for key in ("members", "exclude")
            )
            if listed and not excluded:
                return folder
    return None


def _poetry_environments(root: Path) -> list[Path]:
    """Poetry names them `<project>-<hash of its folder>-py<version>`."""
    if not os.path.exists(root / "poetry.lock") and not table_at(
        toml_at(root / PYPROJECT), "tool", "poetry"
    ):
        return []
    from base64 import urlsafe_b64encode
    from hashlib import sha256

    digest = sha256(os.fsencode(os.path.normcase(os.path.realpath(root)))).digest()
    mark = f"-{urlsafe_b64encode(digest).decode()[:8]}-py"
    home = _poetry_home(root)
    chosen = toml_at(home / "envs.toml")  # what `poetry env use` chose

    def preference(name: str) -> tuple[bool, int, str]:
        project, _, version = name.rpartition("-py")
        return table_at(chosen, project).get("minor") == version, len(version), version

    names = sorted((name for name in names_at(home) if mark in name), key=preference, reverse=True)
    return [home / name for name in names]


def _poetry_home(root: Path) -> Path:
    from platformdirs import user_cache_dir, user_config_dir

    config = os.environ.get("POETRY_CONFIG_DIR") or user_config_dir("pypoetry", False, roaming=True)
    files = [toml_at(root / "poetry.toml"), toml_at(Path(config, "config.toml"))]

    def setting(variable: str, *keys: str) -> str | None:
        values = [os.environ.get(variable), *(table_at(f, *keys[:-1]).get(keys[-1]) for f in files)]
        return next((value for value in values if value and isinstance(value, str)), None)

    cache = setting("POETRY_CACHE_DIR", "cache-dir") or user_cache_dir("pypoetry", False)
    home = setting("POETRY_VIRTUALENVS_PATH", "virtualenvs", "path") or "{cache-dir}/virtualenvs"
    return root / os.path.expanduser(home.replace("{cache-dir}", cache))


def _conda_environments(root: Path) -> list[Path]:
    """Those in conda's own register that have the name in environment.yml."""
    text = text_at(root / "environment.yml") or text_at(root / "environment.yaml")
    name = re.search(r"""^name:\s*["']?([^\s"'#]+)""", text, re.M)
    if not name:
        return []
    known = text_at(Path(os.path.expanduser("~/.conda/environments.txt"))).splitlines()
    return [Path(line) for line in known if Path(line).name == name[1]]


def _interpreter(python: Path, found_by: str) -> Interpreter:
    folders = (folder for site in _site_packages(python) for folder in (site, *_borrowed_by(site)))
    return Interpreter(python, found_by, tuple(dict.fromkeys(folders)))


def paths_in_pth(site: Path | str, name: str) -> list[str]:
    """What its plain lines add to the import path. The others are code, which is never run."""
    lines = map(str.rstrip, text_at(f"{site}/{name}").split("\n"))
    plain = (line for line in lines if line and not line.startswith(("#", "import ", "import\t")))
    return [os.path.normpath(os.path.join(site, line)) for line in plain]


def _borrowed_by(site: Path) -> Iterator[Path]:
    """Other folders of installed packages. An editable install's source folder is not one."""
    for name in names_at(site):
        if name.endswith(".pth") and not name.startswith("."):
            for folder in paths_in_pth(site, name):
                if any(entry.endswith(".dist-info") for entry in names_at(folder)):
                    yield Path(folder)


def _site_packages(python: Path) -> list[Path]:
    prefix, real = _prefix_of(python), Path(os.path.realpath(python))
    if not _is_venv(prefix):
        return _installation_packages(real)
    folders = _packages_under(prefix, real)
    settings = text_at(prefix / "pyvenv.cfg")
    if re.search(r"^include-system-site-packages\s*=\s*true", settings, re.M | re.I):
        folders += _installation_packages(real)
    return folders


def _installation_packages(real: Path) -> list[Path]:
    prefix = _prefix_of(real)
    debian = [prefix / f"local/lib/{real.name}/dist-packages", prefix / "lib/python3/dist-packages"]
    return [*filter(os.path.isdir, debian), *_packages_under(prefix, real)]


def _packages_under(prefix: Path, real: Path) -> list[Path]:
    names = names_at(prefix / "lib")
    versions = [real.name] if real.name in names else names
    folders = [f"lib/{name}" for name in versions if name.startswith(("python", "pypy"))] or ["Lib"]
    return [*filter(os.path.isdir, (prefix / folder / "site-packages" for folder in folders))]


def _prefix_of(python: Path) -> Path:
    return python.parent.parent if python.parent.name in SCRIPT_FOLDERS else python.parent


def _is_for_a_tool(prefix: Path) -> bool:
    if prefix.parent.name.startswith("archive-v"):  # uvx keeps its environments in uv's cache
        return True
    return any(os.path.exists(f"{prefix}/{mark}") for mark in _TOOL_MARKS)


def _is_venv(prefix: Path) -> bool:
    return os.path.isfile(f"{prefix}/pyvenv.cfg")


def _is_program(path: Path | str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def normalised(distribution: str) -> str:
    """The form in which the names of distributions are compared."""
    return re.sub(r"[-_.]+", "-", distribution).lower()
