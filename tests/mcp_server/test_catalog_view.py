"""Tools, resources and prompts are the catalog's, and what they say fits a context window."""

import json
import re
from typing import Annotated

import jsonschema
import msgspec
import pytest
from mcp import MCPError

from nifra.commands.agent_files import guidance
from nifra.commands.catalog import command_names, load_command
from nifra.commands.command import Input, cli_option, mcp_option, option
from nifra.commands.flags import parameters_of
from nifra.commands.mcp.prompts import fill, prompts
from nifra.commands.mcp.schemas import schema_of
from nifra.commands.mcp.server import INSTRUCTIONS
from nifra.commands.mcp.tools import commands_by_tool
from nifra.commands.paging import clipped, size_of

from ..support.mcp import served, text_of
from ..support.project import fastapi_app

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_each_command_is_a_tool_that_answers_as_json_does(project, mode):
    project.write({"app.py": fastapi_app("/a", "/a")})
    async with served(project.root, mode=mode) as nifra:
        offered = [name for name in command_names() if load_command(name).tool]
        assert [*await nifra.tools()] == [re.sub("[ -]", "_", f"nifra {name}") for name in offered]
        assert await nifra.call("nifra_check", lintsOnly=True) == project.lint()
        for name in ("routes", "context", "rule"):
            assert await nifra.call(f"nifra_{name}") == project.json(name)
        resource = await nifra.client.read_resource("nifra://routes?limit=1")
        assert json.loads(resource.contents[0].text) == project.json("routes", "--limit", "1")
        listed = (await nifra.client.list_resources()).resources
        assert [resource.uri for resource in listed] == ["nifra://routes", "nifra://openapi"]
        resource = await nifra.client.read_resource("nifra://openapi")
        assert [*json.loads(resource.contents[0].text)["document"]["paths"]] == ["/a"]


async def test_the_tool_list_is_short_and_its_hints_are_honest(project):
    async with served(project.root) as nifra:
        tools = await nifra.tools()
    assert (
        sum(len(t.name + t.description + json.dumps(t.input_schema)) for t in tools.values())
        < 20_000
    )
    for name, tool in tools.items():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        command = load_command(commands_by_tool()[name])
        assert tool.description and re.fullmatch(r"[a-z_]{1,64}", name)
        assert tool.annotations.open_world_hint is command.runs_project
        assert not (tool.annotations.read_only_hint and command.runs_project)
    assert tools["nifra_check"].annotations.read_only_hint
    assert tools["nifra_fix"].annotations.read_only_hint is False


def test_guidance_names_only_tools_that_exist():
    required = {"add_endpoint": {"path": "/a"}}
    texts = [fill(p.name, required.get(p.name, {})).messages[0].content.text for p in prompts()]
    named = re.findall(r"nifra_\w+", " ".join([*texts, INSTRUCTIONS, guidance("nifra", [])]))
    assert named and {*named} <= commands_by_tool().keys()


async def test_every_tool_refuses_an_unknown_argument(project):
    async with served(project.root) as nifra:
        for name in await nifra.tools():
            assert "no argument `nonsense`" in await nifra.refused(name, nonsense=1)
    assert [*project.root.iterdir()] == []


async def test_with_no_app_each_tool_answers_or_says_why_not(project):
    project.write({"library.py": "def add(a: int, b: int) -> int:\n    return a + b\n"})
    async with served(project.root) as nifra:
        assert (await nifra.call("nifra_check"))["typecheck"] == "pass"
        for name, result in (await call_all(nifra)).items():
            assert "This is a bug" not in text_of(result), name
            assert not result.is_error or result.structured_content["error"]["fix"], name


async def test_read_only_tools_neither_write_nor_run_the_project(project):
    project.write({"app.py": fastapi_app("/a", "/a") + "open('ran', 'w')\n"})
    before = (project.root / "app.py").read_bytes()
    async with served(project.root) as nifra:
        assert "nifra_check" in await call_all(nifra, read_only=True)
    assert {path.name for path in project.root.iterdir()} == {".nifra", "app.py"}
    assert (project.root / "app.py").read_bytes() == before


async def call_all(nifra, *, read_only=False):
    """Each tool that needs no argument, but for the one that would index every package here."""
    return {
        name: await nifra.client.call_tool(name)
        for name, tool in (await nifra.tools()).items()
        if "required" not in tool.input_schema
        and name != "nifra_docs"
        and (tool.annotations.read_only_hint or not read_only)
    }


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
        assert 2 * size_of(await nifra.call("nifra_fix", lintsOnly=True, diff=True)) < 25_000
        for uri in ("nifra://routes", "nifra://openapi"):
            resource = await nifra.client.read_resource(uri)
            assert 15_000 < len(resource.contents[0].text) < 25_000

        assert sum((await nifra.call("nifra_routes"))["groups"].values()) == 500
        seen = []
        while len(seen) < 500:
            page = await nifra.call("nifra_routes", offset=len(seen))
            assert "clipped" not in page
            seen += [route["path"] for route in page["routes"]]
        assert seen == project.paths()

        for name, result in (await call_all(nifra)).items():
            assert len(text_of(result)) + size_of(result.structured_content) < 25_000, name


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


async def test_null_is_left_out_and_no_remedy_is_a_wild_guess(project):
    project.write({"app.py": fastapi_app("/a"), "manage.py": "import django", "pytest.ini": ""})
    async with served(project.root) as nifra:
        assert (await nifra.call("nifra_routes", path=None, chain=None))["routes"]
        assert "Did you mean" not in await nifra.refused("nifra_run", url="/a")
        assert "one of: commands," in await nifra.refused("nifra_context", section="all")
        assert "pytest-django" in (await nifra.call("nifra_test"))["errors"][0]["message"]


def test_the_guidance_names_only_tools_that_exist():
    texts = [guidance("nifra", []), INSTRUCTIONS]
    texts += [fill("add_endpoint", {"path": "/a"}), fill("debug_drift", {})]
    named = set(re.findall(r"nifra_\w+", str(texts)))
    assert {"nifra_prove", "nifra_errors", "nifra_db_query"} <= named <= {*commands_by_tool()}
