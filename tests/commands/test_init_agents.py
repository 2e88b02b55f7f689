"""The agent files and the registrations."""

import json

import anyio
import pytest
from mcp import Client, StdioServerParameters

from nifra.commands.agent_files import CLIENTS, POINTERS, registered
from nifra.commands.setup_files import own_program

from ..support.project import NIFRA

CLAUDE, CURSOR, *_ = CLIENTS


def contents(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def test_it_writes_one_guide_and_a_launch_line_that_works(project):
    project.write({"nifra.toml": "broken ["})
    assert {entry["change"] for entry in project.json("init-agents")["files"]} == {"created"}
    assert "nifra_check" in (project.root / "AGENTS.md").read_text()
    assert all("AGENTS.md" in (project.root / name).read_text() for name in POINTERS)
    launch = json.loads((project.root / ".mcp.json").read_text())["mcpServers"]["nifra"]

    async def first_tool():
        async with Client(StdioServerParameters(**launch, cwd=project.root)) as client:
            return (await client.list_tools()).tools[0].name

    assert anyio.run(first_tool).startswith("nifra_")


@pytest.mark.parametrize("again", [[], ["--sync-mcp"]])
def test_a_second_run_changes_nothing(project, again):
    project.run("init-agents")
    before = contents(project)
    result = project.json("init-agents", *again)
    assert (contents(project), result["notes"], result["ok"]) == (before, [], True)


def test_guidance_that_exists_is_left_alone(project):
    project.write({"AGENTS.md": "Ours.", "CLAUDE.md": "Ours too."})
    (project.root / "GEMINI.md").symlink_to("AGENTS.md")
    notes = " ".join(project.json("init-agents")["notes"])
    assert (project.root / "AGENTS.md").read_text() == "Ours."
    assert (project.root / "CLAUDE.md").read_text() == "Ours too."
    assert "Add this line: @AGENTS.md" in notes and "GEMINI.md" not in notes


def test_other_servers_comments_line_ends_and_the_bom_are_kept(project):
    head = '\ufeff// né\r\n{\r\n\t"mcpServers": {'.encode()
    tail = b'\r\n\t\t"db": {"command": "db"}, /* ours */\r\n\t}\r\n}'
    project.write({".mcp.json": head + tail})
    assert project.run("init-agents").exit_code == 0
    new = (project.root / ".mcp.json").read_bytes()
    assert new.startswith(head + b'\r\n\t\t"nifra": {\r\n\t\t\t"command"') and new.endswith(tail)
    assert new.count(b"\n") == new.count(b"\r\n")


@pytest.mark.parametrize(
    "text", ["", "{}", '{"x":1}', '{"mcpServers":{}}', '{ "mcpServers": { "a": {} } }']
)
def test_plain_json_stays_plain_json(text):
    new = json.loads(registered(text, CLAUDE, "nifra", sync=False))
    assert new["mcpServers"].pop("nifra") == {"command": "nifra", "args": ["mcp"]}
    assert new == {"mcpServers": {}} | json.loads(text or "{}")


@pytest.mark.parametrize("text", [b"{", b"[]", b'{"mcpServers": []}', b"{a: 1}", b"\xff\xfe{\0}\0"])
def test_a_config_that_cannot_be_extended_is_reported_and_kept(project, text):
    project.write({".mcp.json": text})
    result = project.run("init-agents")
    assert result.exit_code == 1 and ".mcp.json was left alone" in result.stdout
    assert (project.root / ".mcp.json").read_bytes() == text
    assert (project.root / CURSOR.file).exists()


def test_only_sync_replaces_another_launch_and_it_keeps_the_rest(project):
    entry = {"command": "uvx", "args": ["nifra", "mcp", "--env-file", "x"], "env": {"A": "1"}}
    project.write({".mcp.json": json.dumps({"mcpServers": {"nifra": entry}})})
    assert "--sync-mcp" in project.run("init-agents").stdout
    assert "uvx" in (project.root / ".mcp.json").read_text()
    assert "Updated .mcp.json" in project.run("init-agents", "--sync-mcp").stdout
    entry |= {"command": own_program(project.root), "args": ["mcp", "--env-file", "x"]}
    assert (project.root / ".mcp.json").read_text() == json.dumps({"mcpServers": {"nifra": entry}})


def test_an_environment_inside_the_project_is_named_by_a_relative_path():
    program = own_program(NIFRA.parent.parent)
    assert program == "bin/nifra"
    launch = json.loads(registered("", CURSOR, program, sync=False))["mcpServers"]["nifra"]
    assert launch["command"] == "${workspaceFolder}/bin/nifra"
