"""The tools that people ordinarily write are accepted."""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated

import jsonschema
import pytest
from pydantic import BaseModel, Field, HttpUrl

from nifra.agent.bus.builds import Build, name_from
from nifra.agent.bus.functions import served
from nifra.agent.bus.wire import BusError
from nifra.agent.sdk import Declared

from .harness import source

pytestmark = pytest.mark.anyio
REQUIRED = object()


class Cat(BaseModel):
    lives: int


class Dog(BaseModel):
    name: str


@dataclass
class Search:
    folder: Path = Path("src")


def tool_of(kind, default=REQUIRED):
    async def echo(value: kind):
        return value

    echo.__defaults__ = None if default is REQUIRED else (default,)
    return served(Declared(echo))


@pytest.mark.parametrize(
    ("kind", "default", "args", "expected"),
    [
        (Path, Path("src"), {}, Path("src")),
        (str | Path, REQUIRED, {"value": "a"}, "a"),
        (Cat | Dog, REQUIRED, {"value": {"name": "Rex"}}, Dog(name="Rex")),
        (Search | None, None, {"value": {}}, Search()),
        (dict[str, object], REQUIRED, {"value": {"a": [1]}}, {"a": [1]}),
        (date | None, None, {"value": "2024-02-29"}, date(2024, 2, 29)),
        (float, REQUIRED, {"value": 1}, 1.0),
        (int, Field(3, description="How many"), {}, 3),
        (HttpUrl, REQUIRED, {"value": "https://example.com/"}, HttpUrl("https://example.com/")),
    ],
)
async def test_a_parameter_has_a_schema_and_takes_json(kind, default, args, expected):
    spec, run = tool_of(kind, default)
    jsonschema.validate(args, spec.schema)
    assert await run(json.dumps(args).encode()) == expected


async def test_a_constraint_is_told_and_held():
    spec, run = tool_of(Annotated[int, Field(ge=1), "How many"])
    described = {"type": "integer", "minimum": 1, "description": "How many"}
    assert spec.schema["properties"]["value"] == described
    with pytest.raises(BusError, match="greater than or equal to 1"):
        await run(b'{"value": 0}')


async def test_calls_do_not_share_a_default():
    _, run = tool_of(list[int], [])
    (await run(b"{}")).append(1)
    assert await run(b"{}") == []


def test_what_json_cannot_give_is_named():
    with pytest.raises(TypeError, match="BusError"):
        tool_of(BusError)


def test_any_file_gives_a_name_of_its_own():
    stems = "texts", "天气", "时间", "größe", "grüße", "2fa", "core", "_x", "a" * 40, "a" * 41
    names = {name_from(stem) for stem in stems}
    assert len(names) == len(stems) and "texts" in names
    for name in names:
        Build(name=name, kind="python").require_sound()


def test_an_ordinary_file_passes_the_check_and_serves(shared):
    text = """
        from typing import TYPE_CHECKING, Optional
        import yaml
        if TYPE_CHECKING:
            from collections.abc import Sequence
        print("geladen ✓")

        @tool
        async def parse(größe: Optional[str] = None) -> object:
            found: "Sequence[object]" = [yaml.safe_load(größe or "a: 1")]
            return found
    """
    assert shared.add("天气", "# -*- coding: utf8 -*-\n" + source(text))["tools"] == ["parse"]
    assert shared.call("parse", größe="b: 2")["result"] == [{"b": 2}]
