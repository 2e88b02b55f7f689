"""Answers hold no secret, and fit a context window."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.core.redaction import Redactor
from nifra.runtime.transcript import excerpt

from ..support.mcp import served, text_of
from .apps import bare_app

pytestmark = pytest.mark.anyio

LEAKY = """
import logging, os
from fastapi import FastAPI, Response, WebSocket
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

ABOVE = open("../.env").read().partition("=")[2]
ALL = " ".join([*(os.environ[name] for name in ("API_KEY", "DATABASE_URL", "EXTRA")), ABOVE])
app = FastAPI(description=ALL)

class Login(BaseModel):
    password: str = "planted-default"
    hint: str = ALL

@app.post("/json")
def as_json(login: Login, response: Response):
    for character in ALL:
        print(character, end="")
    os.write(2, ALL.encode())
    logging.getLogger(ALL).error(ALL)
    response.headers["x-debug"] = ALL
    response.set_cookie("sid", "planted-cookie")
    return {ALL: ALL, "token": "planted-token"}

@app.get("/echo/{text}")
def echo(text: str):
    return text

@app.get("/page")
def page():
    return HTMLResponse(f"<p>{ALL}</p>" * 9000)

@app.get("/bytes")
def as_bytes():
    return Response(b"\\xff\\0" + ALL.encode())

@app.get("/boom")
def boom():
    \"\"\"Leaks.\"\"\"
    raise ValueError(ALL * 100) from KeyError(ALL)

@app.websocket("/ws")
async def socket(ws: WebSocket):
    await ws.accept()
    await ws.send_text(ALL)
    await ws.send_bytes(ALL.encode())
    await ws.close(reason=ALL)
"""
LEAKY_TEST = """
import pytest
from main import ALL

@pytest.mark.parametrize("value", [ALL])
def test_it(value):
    print(value)
    assert "a" * 25 + value == "b"
"""


async def test_planted_secrets_never_come_back(project):
    project.write(
        {
            ".git/HEAD": "",
            ".env": "ROOT_SECRET=planted-above",
            "extra": "EXTRA=planted-extra",
            "api/nifra.toml": 'tools = ["main:boom"]',
            "api/.env": "API_KEY=planted-key\nDATABASE_URL=postgres://u:planted-pass@db/x",
            "api/main.py": LEAKY,
            "api/test_main.py": LEAKY_TEST,
        }
    )
    paths = ("/echo/{{0.token}}", "/echo/{{cookie.sid}}", "/page", "/bytes", "/boom")
    requests = [{"method": "POST", "path": "/json", "body": {}}, *({"path": p} for p in paths)]
    calls = {
        "nifra_run": {"requests": requests},
        "nifra_render": {"path": "/page"},
        "nifra_ws": {"path": "/ws"},
        "nifra_openapi": {},
        "nifra_test": {},
        "api__boom": {},
    }
    async with served(project.root, "--env-file", str(project.root / "extra")) as nifra:
        answers = {tool: await nifra.call(tool, **arguments) for tool, arguments in calls.items()}
        assert "API_KEY" not in nifra.process.environ()
    for tool, answer in answers.items():
        text = json.dumps(answer)
        assert "plant" not in text, tool
        assert "[redacted]" in text, tool
        assert answer["untrusted"]
    assert [a["status"] for a in answers["nifra_run"]["responses"]] == [*[200] * 5, 500]
    login = answers["nifra_openapi"]["document"]["components"]["schemas"]["Login"]
    assert login["properties"]["password"]["type"] == "string"


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 9000), st.integers(0, 9000), st.integers(1, 600), st.integers(2, 900))
def test_an_excerpt_holds_no_part_of_a_secret(before, after, times, most):
    secret = "QZ" * 12
    shown = excerpt(
        "a" * before + f"{secret}-" * times + "b" * after, most, Redactor([secret]).text
    )
    assert not {"Q", "Z"} & set(shown)


async def test_long_answers_are_bounded_and_keep_every_status(project):
    noisy = """
        import logging
        for n in range(5000):
            print("line", n)
            logging.error("failed", exc_info=ValueError("ü" * 5000) if n < 50 else None)
        print("the end")
        return [{"id": n, "text": "ü" * 50} for n in range(2000)]
    """
    project.write(bare_app(noisy=noisy))
    async with served(project.root) as nifra:
        one = await nifra.client.call_tool("nifra_run", {"path": "/noisy"})
        many = await nifra.client.call_tool("nifra_run", {"requests": [{"path": "/noisy"}] * 20})
    assert max(len(text_of(one)), len(text_of(many))) * 2 < 25_000
    answer = one.structured_content
    assert (answer["logs"][0]["text"], answer["logs"][-1]["text"]) == ("line 0", "the end")
    assert "omitted" in [line["level"] for line in answer["logs"]]
    assert answer["body"][0]["id"] == 0
    assert "body" in answer["clipped"]
    assert [each["status"] for each in many.structured_content["responses"]] == [200] * 20


async def test_pages_of_html_and_of_openapi_add_up_to_the_whole(project):
    source = """
        from fastapi import FastAPI
        from fastapi.responses import HTMLResponse
        from pydantic import create_model
        app = FastAPI()
        for n in range(370):
            inner = create_model(f"Inner{n}", name=(str, ...))
            model = create_model(f"Thing{n}", inner=(inner, ...))
            app.get(f"/things/{n}/x", response_model=model)(lambda: None)
        app.get("/page", include_in_schema=False)(lambda: HTMLResponse('<a b="ü">\\n' * 3000))
    """
    project.write({"main.py": source})
    async with served(project.root) as nifra:
        html, page = "", {"omitted": True}
        while "omitted" in page:
            page = await nifra.call("nifra_render", path="/page", offset=len(html), warm=True)
            html += page["html"]
        first = await nifra.call("nifra_openapi")
        count = len(first["document"]["paths"])
        second = await nifra.call("nifra_openapi", offset=count)
        one = await nifra.call("nifra_openapi", path="/things/7/*")
    assert html == '<a b="ü">\n' * 3000
    assert "clipped" not in first
    assert first["omitted"]["count"] == 370 - count
    assert next(iter(second["document"]["paths"])) == f"/things/{count}/x"
    assert sorted(one["document"]["components"]["schemas"]) == ["Inner7", "Thing7"]
    assert len(json.loads(project.run("openapi").stdout)["paths"]) == 370


def test_an_app_that_wraps_stdout_anew_and_prints_sql_values(project):
    source = """
        import gc, io, sys
        from flask import Flask
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer, line_buffering=True)
        gc.collect()
        app = Flask(__name__)
        @app.get("/")
        def home():
            print("[parameters: ('ada', 'correct horse')]")
            return "ok"
    """
    project.write({"app.py": source})
    answer = project.json("run", "GET", "/")
    assert (answer["status"], answer["logs"][0]["text"]) == (200, "[parameters: [redacted]]")
