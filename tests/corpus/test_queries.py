"""Search and the gate on real packages."""

from pathlib import Path

from nifra.corpus_gen.pages.sources import own_corpus
from nifra.corpus_gen.verdicts import Verdicts

from .teaching import Taught

INSTALLED = """
annotated-doc annotated-types anyio asgiref blinker click django djangorestframework fastapi flask
httpx httpx2 itsdangerous jinja2 litestar markupsafe msgspec multidict pluggy pydantic pydantic-core
pydantic-settings pyjwt pytest sqlalchemy starlette typing-extensions typing-inspection werkzeug
"""
LINES = (Path(__file__).parent / "queries.txt").read_text(encoding="utf-8").splitlines()
QUERIES = [line.split(" | ") for line in LINES if line and not line.startswith("#")]


def is_right(found, wanted):
    return any(
        found["package"].lower() == package and part in f"{found['source']} {found['title']}"
        for package, part in (each.split(" ", 1) for each in wanted.split(" or "))
    )


def check_together(taught, tasks, monkeypatch):
    """The candidates of all tasks, so that pyright starts once and not for each."""
    candidates, accepted = {}, Verdicts.accepted
    with monkeypatch.context() as patch:
        patch.setattr(
            Verdicts, "accepted", lambda _, rows, *__: candidates.update(dict.fromkeys(rows)) or {}
        )
        for task in tasks:
            taught.examples(task)
        patch.setattr(
            Verdicts, "accepted", lambda v, _, *rest: accepted(v, [*candidates], *rest) and {}
        )
        taught.examples(tasks[0])


def test_nine_in_ten_are_among_the_first_three_and_every_recipe_is_served(project, monkeypatch):
    taught = Taught(project.root)
    taught.borrow(*INSTALLED.split())
    recipes = [each.example for each in own_corpus().snippets if each.example.kind == "recipe"]

    def first_three(command, text):
        return (taught.examples if command == "example" else taught.sections)(text)[:3]

    tasks = [text for command, text, _ in QUERIES if command == "example"]
    check_together(taught, [*tasks, *(recipe.title for recipe in recipes)], monkeypatch)
    answers = [first_three(command, text) for command, text, _ in QUERIES]
    by_title = [first_three("example", recipe.title) for recipe in recipes]
    for framework in ("flask", "litestar", "fastapi"):
        project.write({"app.py": f"import {framework}"})
        assert f"/{framework}/" in first_three("example", "upload a file")[0]["source"]
        assert "/django/" in first_three("example", "django upload")[0]["source"]
    missed = [
        text
        for (_, text, wanted), answer in zip(QUERIES, answers, strict=True)
        if not any(is_right(found, wanted) for found in answer)
    ]
    assert len(QUERIES) == 50
    assert len(missed) <= 5, missed
    assert len(recipes) >= 40
    assert [answer[0]["source"] for answer in by_title] == [recipe.source for recipe in recipes]
