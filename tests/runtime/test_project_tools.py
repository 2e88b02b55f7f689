"""Functions under `tools`, through the SDK's client."""

import pytest

from ..support.mcp import served
from .apps import DJANGO

pytestmark = pytest.mark.anyio

WHERE = """
import os
open("imported", "w").close()

def where():
    '''Say where.'''
    return os.getpid(), os.environ.get("OWN"), os.environ.get("ROOT")

def quits():
    os._exit(3)
"""
TYPED = {
    "nifra.toml": 'tools = ["shop:quote", "shop:absent", "nowhere:f"]',
    "shop/__init__.py": "from .tools import quote",
    "shop/models.py": """
        from dataclasses import dataclass
        from enum import Enum
        from pydantic import BaseModel

        class Size(Enum):
            SMALL = "s"
            LARGE = "l"

        class Line(BaseModel):
            size: Size
            count: int = 1

        @dataclass
        class Quote:
            total: int
            sizes: list[Size]
    """,
    "shop/tools.py": """
        from datetime import date
        from typing import Annotated, Literal
        from shop.models import Line, Quote

        async def quote(
            lines: list[Line], /, day: date | None = None, *,
            rate: Annotated[Literal[1, 2], "Per item."] = 1,
        ) -> Quote:
            print(day.year)
            return Quote(rate * sum(line.count for line in lines), [line.size for line in lines])
    """,
}


async def test_each_app_has_its_own_tools_and_env_and_listing_runs_nothing(project):
    project.write({".env": "ROOT=1"})
    for app in ("a", "b"):
        config = 'tools = ["tools:where", "tools:quits"]'
        files = {"nifra.toml": config, "tools.py": WHERE, ".env": f"OWN={app}"}
        project.write({f"apps/{app}/{name}": text for name, text in files.items()})
    project.write({"apps/broken/nifra.toml": "tools = 1"})
    async with served(project.root) as nifra:
        tools = await nifra.tools()
        assert not [*project.root.rglob("imported")]
        assert tools["a__where"].description == "Say where."
        assert not tools["a__where"].annotations.read_only_hint
        assert "status 3" in (await nifra.call("a__quits"))["errors"][0]["message"]
        for app in ("a", "b"):
            pid, *values = (await nifra.call(f"{app}__where"))["result"]
            assert (pid != nifra.process.pid, values) == (True, [app, None])
        assert "`a__where`?" in await nifra.refused("a__wher")


async def test_arguments_follow_the_annotations(project):
    project.write(TYPED)
    async with served(project.root) as nifra:
        schema = (await nifra.tools())["project__quote"].input_schema
        lines = [{"size": "s"}, {"size": "l", "count": 2}]
        answer = await nifra.call("project__quote", lines=lines, day="2030-01-02", rate=2)
        assert "`lines.0.size`" in await nifra.refused("project__quote", lines=[{"size": "m"}])
        assert "'dya'" in await nifra.refused("project__quote", lines=[], dya="x")
        assert "no function" in await nifra.refused("project__absent")
        assert "no module `nowhere`" in await nifra.refused("project__f")
    assert answer["result"] == {"total": 6, "sizes": ["s", "l"]}
    assert answer["logs"] == [{"level": "stdout", "text": "2030"}]
    assert schema["required"] == ["lines"]
    assert schema["properties"]["rate"] == {
        "enum": [1, 2],
        "description": "Per item.",
        "default": 1,
    }
    assert schema["properties"]["lines"]["items"]["required"] == ["size"]


async def test_django_is_set_up_first(project):
    source = "from django.contrib.auth.models import User\ndef table(): return User._meta.db_table"
    project.write(DJANGO | {"nifra.toml": 'tools = ["config.tools:table"]'})
    project.write({"backend/config/tools.py": source})
    async with served(project.root) as nifra:
        assert (await nifra.call("project__table"))["result"] == "auth_user"
