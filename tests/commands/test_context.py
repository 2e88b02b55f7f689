"""`nifra context`."""

from nifra.commands.catalog import command_names

from ..support.project import fastapi_app

SOURCE = """
    from fastapi import FastAPI
    from fastapi.responses import HTMLResponse
    from pydantic import BaseModel
    class Item(BaseModel):
        name: str
    app = FastAPI()
    @app.get("/items")
    def items() -> list[Item]: ...
    @app.get("/", response_class=HTMLResponse)
    def home(): ...
"""


def test_the_index(project):
    project.write({"app.py": SOURCE})
    index = project.json("context")
    assert [(app["name"], app["framework"]) for app in index["apps"]] == [("app:app", "fastapi")]
    assert index["routes"] == ["GET /items app.py:8"]
    assert index["pages"] == ["GET / app.py:10"]
    assert [model.split()[1:] for model in index["models"]] == [["Item(name)", "app.py:4"]]
    assert "nifra check" in index["commands"]
    assert index == project.json("context") == project.json("context", "--no-cache")
    assert "Routes\n  GET /items app.py:8\n" in project.run("context").stdout


def test_a_large_index_is_bounded_and_says_how_to_get_the_rest(project):
    project.write({"app.py": fastapi_app(*(f"/things/{n}" for n in range(500)))})
    index = project.json("context")
    shown = len(index["routes"])
    assert index["omitted"]["routes"]["count"] == 500 - shown
    rest = project.json("context", "--section", "routes", "--offset", str(shown))
    assert len({*index["routes"], *rest["routes"]}) == 500
    assert rest["commands"] == []


def test_the_commands_exist_and_fit_the_project(project):
    project.write({"app.py": SOURCE})
    assert "nifra db schema" not in project.json("context")["commands"]
    project.write({"nifra.toml": 'dev-database = { kind = "sqlite", file = "a.db" }'})
    commands = project.json("context")["commands"]
    assert {"nifra levels", "nifra dev", "nifra db schema"} <= {*commands}
    for command in commands:
        assert " ".join(filter(str.islower, command.split()[1:])) in command_names()
