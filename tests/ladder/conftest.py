import sys

import pytest

APP = """
    from typing import Annotated
    from fastapi import Depends, FastAPI, Header, HTTPException
    from pydantic import BaseModel
    import store

    app = FastAPI()

    class Note(BaseModel):
        id: int
        text: str

    def signed_in(x_key: Annotated[str, Header()] = ""):
        if not store.knows(x_key):
            raise HTTPException(401)

    @app.get("/health")
    def health() -> str:
        return "ok"

    @app.get("/notes", dependencies=[Depends(signed_in)])
    def notes(limit: int = 5) -> list[Note]:
        return store.newest(limit)

    @app.post("/notes", dependencies=[Depends(signed_in)])
    def add(note: Note) -> None:
        store.add(note.text)
"""
STORE = """
    import sqlite3
    PAGE = 50

    def connect():
        return sqlite3.connect(":memory:")

    def knows(key):
        return connect().execute("SELECT 1 FROM keys WHERE key = ?", [key]).fetchone()

    def newest(limit):
        return connect().execute("SELECT * FROM notes LIMIT ?", [min(limit, PAGE)]).fetchall()

    def add(text):
        connect().execute("INSERT INTO notes (text) VALUES (?)", [text])

    def vacuum():
        connect().execute("VACUUM")
"""
POLICY = """
    [[assurance.rules]]
    name = "public"
    paths = ["/health"]

    [[assurance.rules]]
    name = "the rest"
    require = ["authenticated"]
"""


@pytest.fixture(autouse=True)
def apps_run_in_the_environment_of_the_tests(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


@pytest.fixture
def notes(project):
    """A small app with a policy, and no other gate."""
    project.write({"app.py": APP, "store.py": STORE, "nifra.toml": POLICY})
    return project
