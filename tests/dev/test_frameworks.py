"""The feed of each framework, on its real server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from websockets.sync.client import connect

from ..support.project import Project
from ..support.waiting import until
from .apps import FRAMEWORKS
from .harness import PAGE, REQUEST_ID, place_of, serving


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    servers = {}

    def start(name):
        if name not in servers:
            project = Project(tmp_path_factory.mktemp(name))
            project.write(FRAMEWORKS[name])
            servers[name] = stack.enter_context(serving(project))
        return servers[name]

    with ExitStack() as stack:
        yield start


@pytest.fixture(params=FRAMEWORKS)
def dev(started, request):
    return started(request.param)


@pytest.mark.parametrize(
    ("name", "server"), [("fastapi", "uvicorn"), ("flask", "Werkzeug"), ("django", "WSGIServer")]
)
def test_the_app_runs_on_its_usual_server(started, name, server):
    response = started(name).http.get("/nowhere")
    assert response.status_code == 404
    assert response.headers["server"].startswith(server)
    assert started(name).trace(response.headers[REQUEST_ID])["route"] is None


def test_the_printed_url_is_open_where_django_allows_only_localhost(project):
    project.write(FRAMEWORKS["django"])
    with (project.root / "settings.py").open("a") as settings:
        settings.write("ALLOWED_HOSTS = ['localhost']\n")
        settings.write("MIDDLEWARE = ['django.middleware.common.CommonMiddleware']\n")
    with serving(project) as dev:
        assert dev.http.get("/items/1").status_code == 200
        assert dev.http.get("/items/1", headers={"host": "other.test"}).status_code == 400


def test_a_trace_has_its_route_status_time_and_lines(dev):
    trace = dev.trace(dev.id_of("/items/7?a=b"))
    assert (trace["method"], trace["path"]) == ("GET", "/items/7?a=b")
    assert (trace["route"], trace["status"], trace["errors"]) == ("/items/{n}", 200, [])
    assert trace["durationMs"] >= 5
    assert [(line["level"], line["logger"], line["text"]) for line in trace["logs"]] == [
        ("info", "stdout", "print 7"),
        ("warn", "shop", "log 7"),
        ("info", "stdout", "pool 7"),
        ("info", "stdout", "thread 7"),
    ]


def lines_of_200_requests(dev, prefix):
    cursor = str(dev.project.json("logs")["cursor"])
    with ThreadPoolExecutor(200) as pool:
        ids = [*pool.map(lambda n: dev.id_of(f"{prefix}/{n}"), range(200))]
    assert len({*ids}) == 200

    def by_request():
        lines = {request: [] for request in ids}
        for line in dev.project.json("logs", "--since", cursor)["logs"]:
            lines[line["requestId"]].append(line["text"])
        return [*lines.values()]

    return by_request


def test_no_line_of_200_concurrent_requests_is_under_the_wrong_id(dev):
    words = ("print", "log", "pool", "thread")
    expected = [[f"{word} {n}" for word in words] for n in range(200)]
    assert lines_of_200_requests(dev, "/items")() == expected


def test_nor_in_an_executor_or_a_background_task(started):
    lines = lines_of_200_requests(started("fastapi"), "/soon")
    until(lambda: sum(map(len, lines())) >= 1000)
    words = ("print", "log", "pool", "thread", "later")
    assert lines() == [[f"{word} {n}" for word in words] for n in range(200)]


def test_errors_are_grouped_counted_and_placed(dev):
    cursor = str(dev.project.json("errors")["cursor"])
    ids = [dev.id_of(f"/fail/{n}") for n in range(3)]
    (error,) = dev.errors("--since", cursor)
    assert (error["category"], error["source"], error["count"]) == ("api", "server", 3)
    assert (error["requestId"], error["stale"]) == (ids[-1], False)
    assert error["diagnostic"]["name"] == "KeyError"
    assert error["diagnostic"]["message"] == "KeyError: 'key 2'"
    assert place_of(error) == ("work.py", 'return {"a": 1}[f"key {n}"]')
    assert error["diagnostic"]["codeframe"]["column"] == 12
    first = dev.trace(ids[0])
    assert (first["status"], first["route"], first["errors"]) == (500, "/fail/{n}", [error["id"]])
    assert dev.errors("--request-id", ids[0]) == [error]
    assert dev.project.run("errors").exit_code == 1
    assert dev.project.run("errors", "--category", "browser,hydration").exit_code == 0
    assert dev.project.json("explain")["diagnostic"] == error["diagnostic"]

    (error,) = dev.errors("--request-id", dev.id_of("/fail/1", headers=PAGE))
    assert (error["category"], error["page"]) == ("page", "/fail/1")


def test_an_error_about_what_a_handler_returned_points_at_the_handler(dev):
    (error,) = dev.errors("--request-id", dev.id_of("/nothing"))
    assert error["diagnostic"]["code"] in ("NIFRA_RESPONSE_SHAPE", "NIFRA_NO_RESPONSE")
    assert [frame["function"] for frame in error["diagnostic"]["frames"]] == ["nothing"]


def test_a_template_error_points_into_the_template(dev):
    (error,) = dev.errors("--request-id", dev.id_of("/t/broken"))
    file, line = place_of(error)
    assert (error["category"], file) == ("ssr", "templates/broken.html")
    assert "user.name.first" in line
    assert error["diagnostic"]["code"] in ("NIFRA_TEMPLATE_VALUE", "NIFRA_NO_SUCH_ROUTE")
    (error,) = dev.errors("--request-id", dev.id_of("/t/absent"))
    assert (error["category"], error["diagnostic"]["code"]) == ("ssr", "NIFRA_TEMPLATE_MISSING")
    assert "`absent.html`" in error["diagnostic"]["cause"]


def test_a_compressed_page_stays_compressed_and_gets_the_script(dev):
    response = dev.http.get("/t/page", headers=PAGE | {"accept-encoding": "br, gzip"})
    assert response.headers["content-encoding"] == "gzip"
    assert f'<head><script data-nifra="{response.headers[REQUEST_ID]}">' in response.text
    assert response.text.endswith(f"</script></head><body>{'word ' * 500}</body></html>")
    plain = dev.http.get("/t/page", headers={"accept-encoding": "identity"})
    assert len(plain.text) - len(response.text) in (0, 1)  # the id may be a digit longer


def test_a_stream_arrives_piece_by_piece(dev):
    with dev.http.stream("GET", "/stream", headers={"accept-encoding": "identity"}) as response:
        pieces, text = response.iter_text(), ""
        while not text.endswith("first"):
            text += next(pieces)
        assert "data-nifra" in text
        dev.http.get("/release")
        assert "".join(pieces) == " second</body></html>"
    assert dev.lines("--request-id", response.headers[REQUEST_ID]) == ["streaming"]


def test_statements_are_listed_once_each_and_repeats_pointed_out(dev):
    trace = dev.trace(dev.id_of("/sqlite"))
    assert [(s["sql"], s["count"]) for s in trace["sql"]] == [
        ("CREATE TABLE t (id, word)", 1),
        ("SELECT ?, ? FROM t", 3),
    ]
    assert [(r["count"], r["place"]) for r in trace["repeats"]] == [(3, "work.py:30")]
    request = dev.id_of("/orm")
    (statement,) = dev.trace(request)["sql"]
    assert statement["count"] == 5
    assert statement["place"].startswith(("main.py:", "app.py:", "urls.py:"))
    assert "Ran 5 times" in dev.project.run("inspect", "--request-id", request).stdout


def test_a_websocket_works_and_has_its_id(started):
    dev = started("fastapi")
    with connect(f"{dev.url.replace('http', 'ws')}/ws", proxy=None) as socket:
        socket.send("hello")
        assert socket.recv(30) == "HELLO"
        request = socket.response.headers[REQUEST_ID]
        trace = dev.trace(request)
    assert (trace["method"], trace["route"], trace["status"]) == ("WS", "/ws", 101)
    assert [line["text"] for line in trace["logs"]] == ["heard hello"]
    until(lambda: dev.trace(request)["durationMs"])
    assert dev.errors("--request-id", request) == []


def test_django_serves_its_static_files(started):
    assert started("django").http.get("/static/site.css").text == "p { color: red }"


def test_another_origin_can_neither_write_to_the_feed_nor_read_it(dev):
    entry = {"level": "info", "name": "", "stack": ""}

    def report(text, **headers):
        body = {"request": "r1", "page": "/", "entries": [entry | {"text": text}]}
        return dev.http.post("/__nifra/report", json=body, headers=headers).status_code

    assert report("forged") == 403
    assert report("forged", origin="http://localhost:1") == 403
    assert report("forged", origin="null") == 403
    assert report("forged", origin="http://rebound.example", host="rebound.example") == 403
    assert report("forged", origin=dev.url, **{"content-type": "text/plain"}) == 403
    assert report("genuine", origin=dev.url) == 204
    assert dev.lines("--source", "browser") == ["genuine"]
    preflight = dev.http.options("/__nifra/report", headers={"origin": "http://localhost:1"})
    assert "access-control-allow-origin" not in preflight.headers
    feed = f"http://127.0.0.1:{dev.address['feedPort']}/feed"
    assert dev.http.get(feed).status_code == 403
    assert dev.http.get(feed, headers={"x-nifra-proof": dev.address["token"]}).status_code == 403
