"""`--frontend`, with real Vite."""

import json
import re
import socket
import subprocess
import time

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from nifra.core.processes import Child

from ..support.project import Project
from ..support.waiting import until
from .apps import FASTAPI, FLASK
from .harness import PAGE, REQUEST_ID, place_of, serving

MAIN = """
    const count = (cart: { items?: string[] }): number => cart.items!.length;

    const response = await fetch("/items/3");
    console.log("the app said", response.status);
    count({});
"""
WEB = {
    "web/index.html": '<!doctype html><script type="module" src="/src/main.ts"></script>',
    "web/src/main.ts": MAIN,
}


@pytest.fixture(scope="module")
def dev(tmp_path_factory, node_modules):
    project = Project(tmp_path_factory.mktemp("vite"))
    project.write(FASTAPI | WEB)
    output = project.root.parent / "vite.txt"
    command = [node_modules / ".bin" / "vite", "--host", "127.0.0.1", "--port", "0"]
    with (
        output.open("wb") as file,
        Child(command, cwd=project.root / "web", stdout=file, stderr=subprocess.STDOUT),
    ):
        found = until(lambda: re.search(r"127\.0\.0\.1:(?:\x1b\[1m)?(\d+)", output.read_text()))
        with serving(project, "--frontend", f"http://127.0.0.1:{found[1]}") as dev:
            yield dev


def test_the_app_has_its_routes_and_the_frontend_the_rest(dev):
    assert dev.trace(dev.id_of("/items/1", headers=PAGE))["route"] == "/items/{n}"
    for path in ("/", "/some/client/route"):
        page = dev.http.get(path, headers=PAGE)
        assert page.text.index("data-nifra") < page.text.index("/@vite/client")
        traces = dev.project.json("inspect", "--path", path)["traces"]
        assert (traces[-1]["requestId"], {t["status"] for t in traces}) == (
            page.headers[REQUEST_ID],
            {200},
        )
    module = dev.http.get("/src/main.ts")
    assert "javascript" in module.headers["content-type"] and REQUEST_ID in module.headers
    missing = dev.http.get("/itemz/1", headers={"sec-fetch-dest": "empty"})
    assert (missing.status_code, missing.json()) == (404, {"detail": "Not Found"})
    assert "x-nifra-unrouted" not in missing.headers
    assert dev.http.post("/items/1", content=b"x" * 100_000).status_code == 405


def test_streams_compression_and_the_app_s_socket_pass_through(dev):
    page = dev.http.get("/t/page", headers=PAGE)
    assert (page.headers["content-encoding"], page.text.count("data-nifra=")) == ("gzip", 1)
    with dev.http.stream("GET", "/stream", headers={"accept-encoding": "identity"}) as response:
        pieces, text = response.iter_text(), ""
        while not text.endswith("first"):
            text += next(pieces)
        dev.http.get("/release")
        assert "".join(pieces) == " second</body></html>"
    with connect(f"{dev.url.replace('http', 'ws')}/ws", proxy=None) as own:
        own.send("hello")
        assert own.recv(30) == "HELLO"
        assert dev.lines("--request-id", own.response.headers[REQUEST_ID]) == ["heard hello"]
    with pytest.raises(InvalidStatus):
        connect(f"{dev.url.replace('http', 'ws')}/absent", proxy=None).close()


def test_an_error_is_mapped_through_the_frontend_s_source_map(dev):
    answer = dev.project.json("hydrate", "/", "--timeout", "120")
    said = [line["text"] for line in answer["logs"]]
    assert {"the app said 200", "[vite] connected.", "print 3"} <= {*said}
    (error,) = answer["errors"]
    assert [(f["file"], f["line"]) for f in error["diagnostic"]["frames"]] == [
        ("web/src/main.ts", 5),
        ("web/src/main.ts", 1),
    ]


def test_hot_updates_arrive_and_a_module_that_does_not_compile_is_a_build_error(dev):
    url = dev.url.replace("http", "ws")
    with connect(url, subprotocols=["vite-hmr"], proxy=None) as hot:

        def await_message(kind):
            until(lambda: json.loads(hot.recv(60))["type"] == kind)

        await_message("connected")
        dev.http.get("/src/main.ts")
        dev.project.write({"web/src/main.ts": "const a = 1;\nconst = 2;\n"})
        await_message("full-reload")
        assert dev.http.get("/src/main.ts", headers={"sec-fetch-dest": "script"}).status_code == 500
        await_message("error")
        (error,) = dev.errors("--no-stale")
        assert (error["category"], error["source"]) == ("build", "frontend")
        assert place_of(error) == ("web/src/main.ts", "const = 2;")
        time.sleep(0.5)  # Vite's watcher drops a change that follows another at once
        dev.project.write({"web/src/main.ts": MAIN})
        await_message("full-reload")
        assert dev.errors("--category", "build") == []


def test_a_frontend_that_sends_requests_back_makes_no_loop(project):
    project.write(FASTAPI)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving(project, "--port", str(port), "--frontend", f"127.0.0.1:{port}") as dev:
        assert dev.http.get("/absent", headers=PAGE).status_code == 404
        page = dev.http.get("/t/page", headers={"sec-fetch-dest": "image"})
        assert (page.status_code, page.headers[REQUEST_ID]) == (200, "r3")
        with pytest.raises(InvalidStatus):
            connect(f"ws://127.0.0.1:{port}/absent", proxy=None).close()
        assert len(project.json("inspect")["traces"]) <= 6


def test_a_frontend_that_is_not_running_is_said_so(project):
    project.write(FLASK)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with serving(project, "--frontend", f"127.0.0.1:{unused.getsockname()[1]}") as dev:
            assert dev.http.get("/", headers=PAGE).status_code == 502
            assert dev.http.get("/items/1").status_code == 200
            assert [e["diagnostic"]["code"] for e in dev.errors()] == ["NIFRA_FRONTEND_DOWN"]
