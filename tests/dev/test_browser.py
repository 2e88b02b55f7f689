"""Pages in real Chromium."""

import subprocess
from urllib.parse import urlencode

import pytest

from ..support.project import Project
from .apps import FASTAPI, bare
from .harness import place_of, serving
from .web import SOURCES


@pytest.fixture(scope="module")
def dev(tmp_path_factory, node_modules):
    project = Project(tmp_path_factory.mktemp("pages"))
    project.write(SOURCES)
    (project.root / "web" / "node_modules").symlink_to(node_modules)
    subprocess.run(["node", "build.mjs"], cwd=project.root / "web", check=True, timeout=120)
    with serving(project) as dev:
        yield dev


def hydrate(project, path, **query):
    return project.json("hydrate", f"{path}?{urlencode(query)}", "--timeout", "120")


@pytest.mark.parametrize(
    ("name", "said", "file"),
    [
        ("react", "from the browser", "web/src/react.jsx"),
        ("vue", "from the browser", "web/src/vue.js"),
        ("preact", "Expected a DOM node of type", "web/src/preact.js"),
        ("solid", "Hydration Mismatch", "web/src/solid.js"),
        ("svelte", "Failed to hydrate", "web/src/svelte.js"),
    ],
)
def test_a_real_mismatch_is_tied_to_its_page_and_its_source(dev, name, said, file):
    answer = hydrate(dev.project, f"/pages/{name}")
    (error,) = answer["errors"]
    assert (answer["ok"], error["category"], error["source"]) == (False, "hydration", "browser")
    assert (error["page"], error["requestId"]) == (f"/pages/{name}", answer["requestId"])
    assert error["diagnostic"]["code"] == "NIFRA_HYDRATION"
    assert said in error["diagnostic"]["message"]
    assert place_of(error)[0] == file
    trace = dev.trace(answer["requestId"])
    assert (trace["errors"], trace["logs"][0]["text"]) == ([error["id"]], f"rendering {name}")
    assert error in dev.errors("--category", "hydration")


def test_a_page_that_matches_passes(dev):
    result = dev.project.run("hydrate", "/pages/react?side=browser", "--timeout", "120")
    assert (result.exit_code, "0 errors" in result.stdout) == (0, True)


def test_a_minified_stack_is_mapped_to_typescript_under_a_strict_csp(dev):
    (error,) = hydrate(dev.project, "/pages/cart", csp="default-src 'none'; script-src 'self'")[
        "errors"
    ]
    assert (error["category"], error["diagnostic"]["name"]) == ("browser", "TypeError")
    assert place_of(error) == ("web/src/cart.ts", "return cart.items!.length;")
    assert [frame["line"] for frame in error["diagnostic"]["frames"]] == [6, 4]
    assert error["diagnostic"]["codeframe"]["column"] == 22
    fetched = dev.project.json("inspect", "--path", "/static/cart.js")["traces"]
    assert len(fetched) == 1  # nifra's own request for the map leaves no trace


def test_console_output_and_a_rejection_under_a_csp_in_a_meta_tag(dev):
    answer = hydrate(dev.project, "/pages/plain", meta="script-src 'self'; connect-src 'none'")
    assert [(line["source"], line["text"]) for line in answer["logs"]] == [
        ("server", "rendering plain"),
        ("browser", 'cart has 2 items {"open":true}'),
    ]
    (error,) = answer["errors"]
    assert place_of(error) == ("static/plain.js", 'throw new RangeError("nothing to load");')


def test_a_script_that_does_not_load(dev):
    (error,) = hydrate(dev.project, "/pages/absent")["errors"]
    assert error["diagnostic"]["code"] == "NIFRA_SCRIPT_LOAD"
    assert "/static/absent.js" in error["diagnostic"]["message"]


def test_an_inline_script_is_found_in_its_template(dev):
    (error,) = hydrate(dev.project, "/inline")["errors"]
    assert place_of(error) == (
        "templates/inline.html",
        'document.querySelector("#absent").focus();',
    )
    assert error["diagnostic"]["codeframe"]["line"] == 4


def test_a_page_that_allows_no_script_gets_none_and_is_no_pass(dev):
    response = dev.http.get("/pages/plain", params={"csp": "default-src 'none'"})
    assert "nifra" not in response.text
    assert response.headers["content-security-policy"] == "default-src 'none'"
    answer = hydrate(dev.project, "/pages/plain", csp="default-src 'none'")
    assert not answer["ok"] and "Nothing is known" in answer["note"]


def test_a_page_of_another_origin_cannot_report(dev, project):
    entry = "{level: 'info', text: 'forged', name: '', stack: ''}"
    script = f"""
        const body = JSON.stringify({{request: 'r1', page: '/', entries: [{entry}]}});
        const headers = {{'content-type': 'application/json'}};
        const url = '{dev.url}/__nifra/report';
        const post = (mode) => fetch(url, {{method: 'POST', body, headers, mode}});
        Promise.allSettled([post('cors'), post('no-cors')]).then(() => console.log('tried'));
    """
    project.write(bare(f"body = {f'<script>{script}</script>'!r}"))
    assert [line["text"] for line in hydrate(project, "/")["logs"]] == ["tried"]
    assert "forged" not in dev.lines()


def test_without_a_dev_server_it_starts_one_and_leaves_nothing(project):
    project.write(FASTAPI)
    answer = hydrate(project, "/t/broken")
    assert (answer["ok"], answer["status"]) == (False, 500)
    assert [error["category"] for error in answer["errors"]] == ["ssr"]
    assert not [*project.root.glob(".nifra/dev-*")]


def test_a_new_cookie_and_the_token_of_a_redirect_are_hidden(project):
    app = """
        from flask import Flask, redirect
        app = Flask(__name__)
        app.add_url_rule("/", "start", lambda: redirect("/invite/planted1path"))

        @app.get("/invite/<token>")
        def invite(token):
            page = "<script>console.log(document.cookie, location.pathname); null.x</script>"
            return page, {"Set-Cookie": "sid=planted-cookie; Path=/"}
    """
    project.write({"app.py": app})
    answer = hydrate(project, "/")
    assert answer["redirectedTo"] == answer["errors"][0]["page"] == "/invite/[redacted]"
    assert [line["text"] for line in answer["logs"]] == ["sid=[redacted] /invite/[redacted]"]


def test_a_missing_browser_and_a_url_are_refused(project):
    project.write(bare())
    result = project.run("hydrate", "/", NIFRA_CHROMIUM="/nowhere/chromium")
    assert result.exit_code == 2 and "NIFRA_CHROMIUM" in result.output
    result = project.run("hydrate", "/", NIFRA_CHROMIUM="false")
    assert result.exit_code == 2 and "ended early" in result.output
    assert project.run("hydrate", "http://localhost/").exit_code == 2
