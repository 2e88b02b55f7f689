"""What a request carries, and an app that takes the console into its own hands."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.core.redaction import Redactor
from nifra.runtime.dev.credentials import Credentials, fields_of_body

from .apps import bare
from .harness import REQUEST_ID, serving

TELL = """
import logging, os
def tell(*values):
    print(*values)
    logging.warning("%s", values)
    os.write(1, f"{values}\\n".encode())
    raise ValueError(values)
"""
APPS = {
    "fastapi": {
        "app.py": f"""{TELL}
from fastapi import FastAPI, Request
app = FastAPI()
@app.post("/reset/{{user}}/{{token}}")
async def reset(user: str, token: str, request: Request):
    tell(user, token, *request.query_params.values(), *(await request.json()).values())
"""
    },
    "flask": {
        "app.py": f"""{TELL}
from flask import Flask, request
app = Flask(__name__)
@app.post("/reset/<user>/<token>")
def reset(user, token):
    tell(user, token, *request.args.values(), *request.json.values())
"""
    },
    "django": {
        "nifra.toml": 'app = "settings"',
        "settings.py": 'DEBUG = True\nSECRET_KEY = "in-the-source"\nROOT_URLCONF = "urls"',
        "urls.py": f"""{TELL}
import json
from django.urls import path
def reset(request, user, token):
    tell(user, token, *request.GET.values(), *json.loads(request.body).values())
urlpatterns = [path("reset/<user>/<token>", reset)]
""",
    },
}


@pytest.mark.parametrize("name", APPS)
def test_a_credential_in_a_path_a_query_or_a_body_is_hidden_where_it_stands_alone(project, name):
    project.write(APPS[name])
    with serving(project) as dev:
        response = dev.http.post(
            "/reset/Customer42/planted1path?api_key=planted-query&code=planted4code8oauth&tab=orders",
            json={"password": "planted in a body", "city": "Lisbon"},
        )
        trace = dev.trace(response.headers[REQUEST_ID])
        hidden = "/reset/Customer42/[redacted]?api_key=[redacted]&code=[redacted]&tab=orders"
        assert trace["path"] == hidden
        told = "Customer42 [redacted] [redacted] [redacted] orders [redacted] Lisbon"
        assert trace["logs"][0]["text"] == told
    assert "planted" not in dev.terminal.read_text()
    assert "planted" not in (project.root / ".nifra" / "dev-server.log").read_text()


def test_sqlalchemy_s_errors_and_echo_keep_no_parameter(project):
    insert = "sa.text('INSERT INTO users VALUES (:word)'), {'word': 'plan' + 'ted'}"
    top = "import sqlalchemy as sa; engine = sa.create_engine('sqlite://', echo=True)"
    project.write(bare(f"engine.connect().execute({insert})", top))
    with serving(project) as dev:
        dev.http.get("/")
        (error,) = dev.errors()
    assert "VALUES (?)]\n[parameters: [redacted]]" in error["diagnostic"]["message"]
    assert "planted" not in (project.root / ".nifra" / "dev-server.log").read_text()
    pasted = "NotNullViolation: no name\nDETAIL:  Failing row contains (1, null, planted)."
    assert "planted" not in project.run("explain", pasted).output


@pytest.mark.parametrize(
    "body",
    [
        json.dumps({"users": [{"name": "kept-name", "newPassword": "pa ss&wörd"}]}),
        "name=kept-name&password=pa+ss%26w%C3%B6rd",
        '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\npa ss&wörd\r\n--b--\r\n',
    ],
)
def test_each_kind_of_body(body):
    credentials = Credentials()
    credentials.note("r1", fields_of_body(body))
    assert credentials.redactor(Redactor(), "r1").text("kept-name pa ss&wörd") == (
        "kept-name [redacted]"
    )


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(['{"token":', '"\\ud800abcdefg"', "}", "[", "%ff", "token=", "&"])))
def test_any_body_gives_a_redactor(pieces):
    credentials = Credentials()
    credentials.note("r1", fields_of_body("".join(pieces)))
    assert credentials.redactor(Redactor(), "r1").text("plain") == "plain"


@pytest.mark.parametrize(
    "stream",
    [
        "io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')",
        "io.TextIOWrapper(sys.stdout.detach(), encoding='utf-8')",
        "open(sys.stdout.fileno(), 'w', buffering=1)",
    ],
)
def test_lines_keep_their_request_where_the_app_replaces_stdout(project, stream):
    project.write(bare("print(path)", f"import io; sys.stdout = {stream}"))
    with serving(project) as dev:
        asked = [(dev.id_of(path), path) for path in ("/first", "/second")]
        logs = project.json("logs")["logs"]
        assert [(line["requestId"], line["text"]) for line in logs] == asked
