"""Tools, resources and prompts are the catalog's, and what they say fits a context window."""

import json
from typing import Annotated

import jsonschema
import msgspec
import pytest
from mcp import MCPError

from nifra.commands.catalog import command_names
from nifra.commands.command import Input, cli_option, mcp_option, option
from nifra.commands.flags import parameters_of
from nifra.commands.mcp.schemas import schema_of
from nifra.commands.mcp.tools import catalog_tools
from nifra.commands.paging import clipped, size_of

from ..support.mcp import served, text_of
from ..support.project import fastapi_app

pytestmark = pytest.mark.anyio

PLANNED_TOOLS, CHARACTERS_PER_TOOL = 35, 480


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_each_command_is_a_tool_that_answers_as_json_does(project, mode):
    project.write({"app.py": fastapi_app("/a", "/a")})
    async with served(project.root, mode=mode) as nifra:
        assert [*await nifra.tools()] == [f"nifra_{n.replace('-', '_')}" for n in command_names()]
        assert await nifra.call("nifra_check", lintsOnly=True) == project.lint()
        for name in ("routes", "context", "rule"):
            assert await nifra.call(f"nifra_{name}") == project.json(name)
        resource = await nifra.client.read_resource("nifra://routes?limit=1")
        assert json.loads(resource.contents[0].text) == project.json("routes", "--limit", "1")


def test_the_tool_list_leaves_room_for_more():
    tools = catalog_tools()
    size = sum(len(t.name + t.description + json.dumps(t.input_schema)) for t in tools)
    assert size + max(0, PLANNED_TOOLS - len(tools)) * CHARACTERS_PER_TOOL < 20_000
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)


def test_what_writes_or_runs_the_app_is_not_read_only():
    hints = {tool.name.removeprefix("nifra_"): tool.annotations for tool in catalog_tools()}
    assert all(hints[name].read_only_hint for name in ("check", "routes", "context", "rule"))
    for name in ("fix", "init", "init_agents", "run", "render", "ws", "openapi", "test"):
        assert hints[name].read_only_hint is False


def test_each_view_hides_the_options_of_the_other():
    class Step(msgspec.Struct):
        path: str

    class Sample(Input, kw_only=True):
        steps: Annotated[list[Step] | None, option("Steps.")] = None
        watch: Annotated[bool, cli_option("Watch.")] = False
        warm: Annotated[bool, mcp_option("Warm.")] = False

    properties = schema_of(Sample)["properties"]
    assert [*properties] == ["steps", "warm"]
    assert properties["steps"]["items"]["properties"] == {"path": {"type": "string"}}
    assert [parameter.name for parameter in parameters_of(Sample)] == ["steps", "watch"]


async def test_refusals_say_what_to_do_and_the_server_goes_on(project):
    async with served(project.root) as nifra:
        assert "no source files" in await nifra.refused("nifra_routes")
        assert "Did you mean `lintsOnly`" in await nifra.refused("nifra_check", lints_only=True)
        assert "no argument" in await nifra.refused("nifra_check", updateBaseline=True)
        assert "`limit`" in await nifra.refused("nifra_routes", limit=0)
        assert "Did you mean `nifra_check`" in await nifra.refused("nifra_chek")
        with pytest.raises(MCPError, match="nifra://routes"):
            await nifra.client.read_resource("nifra://rout")
        assert (await nifra.call("nifra_rule", code="R001"))["rules"][0]["code"] == "NF-R001"


async def test_a_broken_config_fails_calls_until_it_is_mended(project):
    project.write({"app.py": fastapi_app("/a"), "nifra.toml": 'ap = "app:app"'})
    async with served(project.root) as nifra:
        assert "nifra_check" in await nifra.tools()
        result = await nifra.client.call_tool("nifra_routes")
        assert result.is_error and "Did you mean `app`?" in text_of(result)
        assert result.structured_content == project.json("routes")
        project.write({"nifra.toml": ""})
        assert (await nifra.call("nifra_routes"))["routes"]


async def test_prompts(project):
    async with served(project.root) as nifra:
        names = [prompt.name for prompt in (await nifra.client.list_prompts()).prompts]
        assert names == ["add_endpoint", "debug_drift"]
        filled = await nifra.client.get_prompt("add_endpoint", {"path": "/a/{id}"})
        assert "GET /a/{id}" in filled.messages[0].content.text
        with pytest.raises(MCPError, match="`path` is required"):
            await nifra.client.get_prompt("add_endpoint")


async def test_answers_stay_short_on_400_routes_and_pages_reach_them_all(project):
    paths = [f"/area{n % 8}/thing{n}/{{missing}}" for n in range(400)]
    project.write({"app.py": fastapi_app(*paths, *paths[:100])})
    async with served(project.root) as nifra:
        lints = {"lintsOnly": True}
        calls = {"routes": {}, "context": {}, "check": lints, "fix": lints | {"diff": True}}
        for name, arguments in calls.items():
            assert 2 * size_of(await nifra.call(f"nifra_{name}", **arguments)) < 25_000
        resource = await nifra.client.read_resource("nifra://routes")
        assert 15_000 < len(resource.contents[0].text) < 25_000

        assert sum((await nifra.call("nifra_routes"))["groups"].values()) == 500
        seen = []
        while len(seen) < 500:
            page = await nifra.call("nifra_routes", offset=len(seen))
            assert "clipped" not in page
            seen += [route["path"] for route in page["routes"]]
        assert seen == project.paths()


@pytest.mark.parametrize(
    ("answer", "part"),
    [
        ({"status": 200, "body": {"text": "é" * 90_000}}, "body.text"),
        ({"status": 200, "rows": [{"n": n} for n in range(9000)]}, "rows"),
        ({"status": 200, "body": {str(n): n for n in range(9000)}}, "body"),
    ],
)
def test_an_unbounded_answer_is_clipped_and_says_where(answer, part):
    short = clipped(answer, 1000)
    assert 500 < size_of(short) <= 1000
    assert (short["status"], [*short["clipped"]]) == (200, [part])
