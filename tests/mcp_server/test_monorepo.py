"""Several apps and worktrees under one root."""

import pytest

from nifra.core.apps import choose_project, discover_apps
from nifra.core.errors import NifraError

from ..support.mcp import served
from ..support.project import fastapi_app

APP = '[project]\nname = "x"\ndependencies = ["fastapi>=0.100"]'


@pytest.fixture
def repository(project):
    project.write(
        {
            "pyproject.toml": '[tool.uv.workspace]\nmembers = ["apps/*"]',
            "apps/orders/pyproject.toml": APP,
            "apps/orders/src/app.py": fastapi_app("/orders"),
            "apps/orders/src/manage.py": "",
            "apps/users/requirements.txt": "Flask==3.1",
            "apps/users/app.py": fastapi_app("/users"),
            "libs/money/pyproject.toml": "",
            "docs/requirements.txt": "sphinx",
            "web/node_modules/x/pyproject.toml": APP,
            ".worktrees/topic/.git": "gitdir: elsewhere",
            ".worktrees/topic/app.py": fastapi_app("/topic"),
        }
    )
    return project


def test_apps_are_found_and_named(repository):
    assert [*discover_apps(repository.root)] == ["orders", "users"]
    repository.write({"old/users/nifra.toml": "broken ["})
    assert [*discover_apps(repository.root)] == ["orders", "apps/users", "old/users"]


@pytest.mark.parametrize(
    ("named", "folder"),
    [
        ("orders", "apps/orders"),
        ("apps/orders/src", "apps/orders"),
        ("apps/users/app.py", "apps/users"),
        ("libs/money", "libs/money"),
        (".worktrees/topic", ".worktrees/topic"),
        (".", "."),
    ],
)
def test_a_name_or_a_path_chooses_its_project(repository, named, folder):
    assert choose_project(repository.root, named) == repository.root / folder
    assert (
        choose_project(repository.root, str(repository.root / folder)) == repository.root / folder
    )


@pytest.mark.parametrize(
    ("named", "words"),
    [
        (None, "orders, users"),
        ("order", "Did you mean `orders`"),
        ("..", "outside"),
        ("link", "outside"),
        ("a\0", "no app or folder"),
    ],
)
def test_what_is_unclear_or_outside_is_refused(repository, named, words):
    (repository.root / "link").symlink_to(repository.root.parent)
    with pytest.raises(NifraError, match=words):
        choose_project(repository.root, named)


def test_the_only_app_needs_no_name(project):
    project.write({"backend/pyproject.toml": APP, "docs/requirements.txt": "sphinx"})
    assert choose_project(project.root, None) == project.root / "backend"


@pytest.mark.anyio
async def test_one_server_answers_for_each_app(repository):
    async with served(repository.root) as nifra:
        for named in ("orders", "users", ".worktrees/topic"):
            routes = (await nifra.call("nifra_routes", dir=named))["routes"]
            assert routes[0]["path"] == "/" + named.rpartition("/")[2]
        assert "orders, users" in await nifra.refused("nifra_routes")
        assert (await nifra.call("nifra_rule"))["rules"]


SHOWS_VARIABLES = """
import os
from fastapi import FastAPI
app = FastAPI()
@app.get("/")
def names(): return sorted(name for name in os.environ if name.startswith("FROM_"))
"""


@pytest.mark.anyio
async def test_each_app_sees_its_own_env_file_and_the_server_none(repository):
    repository.write({".env": "FROM_ROOT=1", "shared.env": "FROM_FLAG=1"})
    folders = {"orders": "apps/orders", "users": "apps/users", "topic": ".worktrees/topic"}
    for name, folder in folders.items():
        source = "src/app.py" if name == "orders" else "app.py"
        repository.write(
            {f"{folder}/{source}": SHOWS_VARIABLES, f"{folder}/.env": f"FROM_{name}=1"}
        )
    async with served(repository.root, "--env-file", "shared.env") as nifra:
        # A value that the server had taken in would reach the apps that run later.
        for name, folder in folders.items():
            answer = await nifra.call("nifra_run", dir=folder, path="/", warm=True)
            assert answer["body"] == ["FROM_FLAG", f"FROM_{name}"]
        await nifra.call("nifra_check", dir="users")
        (pyright,) = (p for p in nifra.process.children() if "--outputjson" in p.cmdline())
        held = [*nifra.process.environ(), *pyright.environ()]
        assert [name for name in held if name.startswith("FROM_")] == []
