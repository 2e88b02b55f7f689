"""For the checks in this folder, which test_recipes.py runs in one process of their own."""

from importlib import import_module

import pytest


@pytest.fixture
def recipe(request, tmp_path, monkeypatch):
    """The module of the recipe that the test is named after, imported in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SECRET_KEY", "k" * 43)
    monkeypatch.setenv("API_KEY", "right")
    return import_module(request.node.name.removeprefix("test_"))
