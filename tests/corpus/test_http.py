import asyncio
import socket
import subprocess

import httpx
import pytest
from mcp import Client

from nifra.commands.mcp import http
from nifra.corpus_gen.published import load

from ..support.project import NIFRA, invoke
from .teaching import Taught, page

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Taught(tmp_path_factory.mktemp("built"))
    project.write(
        {
            "pyproject.toml": '[project]\nname = "kettle"\nversion = "1.0"\n',
            "kettle.py": "def boil(litres: int) -> None: ...",
            "README.md": page(Boiling="import kettle\nkettle.boil(1)")
            + f"# Long\n\n{'water ' * 900}\n" * 30,
        }
    )
    assert project.run("corpus", "build").exit_code == 0
    project.write({"kettle.py": "def unreleased(): ..."})
    return project


@pytest.fixture(scope="module")
def url(built):
    options = ["--port", "0", "--allow-host", "docs.example", "--allow-origin", "https://a.example"]
    command = [NIFRA, "mcp", "--http", *options]
    with subprocess.Popen(command, cwd=built.root, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            assert said.startswith("Serving on http://127.0.0.1:"), said + server.stderr.read()
            yield said.split()[-1]
        finally:
            server.terminate()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_four_tools_and_nothing_else(url, mode):
    async def talk():
        async with Client(url, mode=mode) as client:

            async def call(tool, is_error=False, **arguments):
                result = await client.call_tool(f"nifra_{tool}", arguments)
                assert result.is_error is is_error, result
                assert len(result.content[0].text) < 12_500
                return result.structured_content

            tools = (await client.list_tools()).tools
            names = ["nifra_docs", "nifra_example", "nifra_learn", "nifra_types"]
            assert [tool.name for tool in tools] == names
            assert not any("dir" in tool.input_schema["properties"] for tool in tools)
            assert (
                client.server_capabilities.resources is client.server_capabilities.prompts is None
            )
            (example,) = (await call("example", task="boil"))["examples"]
            assert (example["version"], example["code"]) == (
                "1.0",
                "import kettle\nkettle.boil(1)\n",
            )
            assert (await call("docs", query='"boiling'))["sections"][0]["title"] == "Boiling"
            assert (await call("docs"))["index"][0]["package"] == "kettle"
            assert (await call("docs", query="water", limit=1000))["sections"]
            assert (await call("types", name="boil"))["matches"][0][
                "import"
            ] == "from kettle import boil"
            assert (await call("types", name="kettle.unreleased"))["matches"] == []
            assert (await call("learn", step=1))["next"] == 2
            for tool in ("check", "run", "context", "corpus_build"):
                assert "There is no tool" in (await call(tool, True))["error"]["message"]
            await call("docs", True, query="x", dir=".")
            await call("example", True, task="x" * 501)

    asyncio.run(talk())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "docs.example"}, 200),
        ({"Origin": "https://a.example"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Host": "other.example"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost.other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(url, headers, status):
    response = httpx.post(url, json=LIST, headers=ACCEPT | headers, trust_env=False)
    assert (response.status_code, response.headers.get("Mcp-Session-Id")) == (status, None)


def test_requests_are_bounded(url):
    with httpx.Client(
        headers=ACCEPT | {"Content-Type": "application/json"}, trust_env=False
    ) as web:
        too_long = b" " * (http.MOST_REQUEST_BYTES + 1)
        assert web.post(url, content=too_long).status_code == 413
        assert web.post(url, content=iter([too_long])).status_code == 413
        assert web.post(url, content=b"[" * 10_000).status_code == 400
        assert web.get(url).status_code == 405


def test_a_body_that_never_ends_is_given_up(built, monkeypatch):
    monkeypatch.setattr(http, "BODY_SECONDS", 0.01)
    app = http.application(load([built.root / "corpus"]), [], [])

    async def endless():
        yield b"{"
        await asyncio.Event().wait()

    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as web:
            return await web.post("http://localhost/mcp", content=endless())

    assert asyncio.run(send()).status_code == 408


def test_what_keeps_it_from_starting(built, project):
    def refusal(*options):
        result = invoke("-C", str(built.root), "mcp", *map(str, options))
        assert result.exit_code == 2
        return result.stderr

    assert "--port needs --http" in refusal("--port", 0)
    assert "--allow-host" in refusal("--http", "--host", "0.0.0.0")
    assert "nifra corpus build" in refusal("--http", "--corpus", project.root)
    project.write({"docs.json": '{"version": 2}'})
    assert "another version" in refusal("--http", "--corpus", project.root)
    assert "second corpus" in refusal("--http", *["--corpus", built.root / "corpus"] * 2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in refusal("--http", "--port", taken.getsockname()[1])
