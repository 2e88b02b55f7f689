"""Reloads, crashes, and what is left on disk."""

import json
import shutil
import signal
import socket
import stat
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import psutil
import pytest

from ..support.mcp import served
from ..support.project import Project
from ..support.waiting import are_gone, until
from .apps import bare
from .harness import PAGE, REQUEST_ID, place_of, serving

FAILING = bare('if path == "/fail": 1 / 0')


def test_an_edit_reloads_the_app_and_makes_its_errors_stale(project):
    project.write(FAILING)
    with serving(project) as dev:
        first = dev.http.get("/fail")
        assert (first.status_code, first.headers[REQUEST_ID]) == (500, "r1")
        assert project.run("errors").exit_code == 1
        app = dev.app
        project.write({**FAILING, "data.json": "{}", "uploads/a.txt": ""})
        assert (project.run("errors").exit_code, dev.app) == (1, app)

        project.write(bare('body = "new"; path != "/fail" or 1 / 0'))
        until(lambda: "Reloading" in dev.terminal.read_text())  # with no tool asking
        assert dev.http.get("/").text == "new"
        assert [error["stale"] for error in dev.errors()] == [True]
        assert (project.run("errors").exit_code, dev.errors("--no-stale")) == (0, [])

        project.write(FAILING)
        project.run("errors")
        assert dev.id_of("/fail") == "r3"
        assert [(error["stale"], error["count"]) for error in dev.errors()] == [(False, 2)]
        app = dev.app
        project.write({"web/main.ts": "export {}"})
        assert ([error["stale"] for error in dev.errors()], dev.app) == ([True], app)


def test_a_build_error_is_shown_at_once_and_cleared_by_the_next_good_start(project):
    project.write(bare(top="import helper") | {"helper.py": "x = 1\n"})
    with serving(project) as dev:
        assert dev.errors() == []
        project.write({"helper.py": "x = 1\ndef f(<b>):\n"})
        (error,) = dev.errors()
        assert (error["category"], error["diagnostic"]["code"]) == ("build", "NIFRA_SYNTAX")
        assert place_of(error) == ("helper.py", "def f(<b>):")
        page = dev.http.get("/", headers=PAGE)
        assert page.status_code == 503 and "def f(&lt;b&gt;):" in page.text
        assert dev.trace(page.headers[REQUEST_ID])["errors"] == [error["id"]]
        project.write({"style.css": ""})
        assert project.run("errors").exit_code == 1

        project.write({"helper.py": "import absent_module\n"})
        (error,) = dev.errors()
        assert error["diagnostic"]["code"] == "NIFRA_MISSING_MODULE"
        assert dev.http.get("/").json()["error"]["name"] == "ModuleNotFoundError"
        project.write({"helper.py": "x = 2\n"})
        assert dev.errors() == []
        assert dev.http.get("/").text == "ok"
        ids = [trace["requestId"] for trace in project.json("inspect")["traces"]]
        assert ids == ["r1", "r2", "r3"]


def test_a_failed_lifespan_is_a_build_error_and_a_request_tries_again(project):
    app = """
        from contextlib import asynccontextmanager
        from starlette.applications import Starlette

        @asynccontextmanager
        async def lifespan(app):
            open("ready.txt").close()
            yield
            print("shutting down")

        app = Starlette(lifespan=lifespan)
    """
    project.write({"app.py": app})
    with serving(project) as dev:
        (error,) = dev.errors()
        assert (error["category"], error["count"]) == ("build", 1)
        assert place_of(error) == ("app.py", 'open("ready.txt").close()')
        project.write({"ready.txt": ""})

        def is_up():
            with suppress(httpx.TransportError):
                return dev.http.get("/").status_code == 404

        until(is_up)
        assert dev.errors() == []
    assert dev.lines() == ["shutting down"]


def test_env_files_reach_the_app_and_a_change_to_one_reloads_it(project):
    project.write(bare('body = os.environ["WORD"]') | {".env": "WORD=one"})
    with serving(project) as dev:
        assert dev.http.get("/").text == "one"
        project.write({".env.local": "WORD=two"})
        project.run("errors")
        assert dev.http.get("/").text == "two"


def test_kill_9_of_the_app_is_in_errors_and_the_app_comes_back(project):
    project.write(bare('print("served", end="")'))
    with serving(project) as dev:
        dev.http.get("/")
        app = dev.app
        app.kill()
        until(lambda: are_gone([app]))
        (error,) = until(dev.errors)
        assert (error["category"], error["stale"]) == ("process", False)
        assert "signal 9" in error["diagnostic"]["message"]
        assert dev.id_of("/") == "r2"
        assert dev.lines() == ["served", "served"]
    answer = project.json("errors")
    assert (answer["running"], answer["ok"], answer["errors"]) == (False, False, [error])
    assert not (project.root / ".nifra" / "dev-server.json").exists()
    project.write(bare())
    assert project.json("errors")["errors"] == [error | {"stale": True}]


def test_a_fatal_signal_names_its_request_and_its_line(project):
    project.write(bare('print("last words"); ctypes.string_at(0)', "import ctypes"))
    with serving(project) as dev:
        with pytest.raises(httpx.TransportError):
            dev.http.get("/")
        (error,) = until(dev.errors)
        assert (error["requestId"], place_of(error)[0]) == ("r1", "app.py")
        trace = dev.trace("r1")
        assert (trace["status"], trace["errors"]) == (None, [error["id"]])
        assert [line["text"] for line in trace["logs"]] == ["last words"]


def test_an_app_that_keeps_crashing_is_left_down(project):
    project.write(bare(top="import threading; threading.Timer(0.5, os._exit, [3]).start()"))
    with serving(project) as dev:
        until(lambda: "The app is down" in dev.terminal.read_text())
        assert "status 3" in dev.errors()[-1]["diagnostic"]["message"]
        assert dev.http.get("/").status_code == 503


def test_kill_9_of_the_dev_server_leaves_its_log_and_no_process(project):
    project.write(FAILING)
    with serving(project) as dev:
        dev.http.get("/fail")
        cursor = project.json("errors")["cursor"]
        children = psutil.Process(dev.process.pid).children(recursive=True)
        dev.process.kill()
        dev.process.wait()
        until(lambda: are_gone(children))
    assert [error["category"] for error in dev.errors()] == ["api", "process"]
    with serving(project) as dev:
        assert dev.id_of("/") == "r2"
        answer = project.json("errors", "--since", str(cursor))
        assert (answer["ok"], answer["running"]) == (True, True)
        assert [(e["category"], e["stale"]) for e in answer["errors"]] == [("process", True)]


def test_ctrl_c_ends_it_and_the_app_while_a_request_hangs(project):
    project.write(bare('print("waiting"); threading.Event().wait()', "import threading"))
    with serving(project) as dev, socket.create_connection(("127.0.0.1", dev.address["port"])) as s:
        s.sendall(b"GET / HTTP/1.0\r\n\r\n")
        until(dev.lines)
        app = dev.app
        dev.process.send_signal(signal.SIGINT)
        assert dev.process.wait(60) == 0 and are_gone([app])
    assert (dev.errors(), dev.trace("r1")["status"]) == ([], None)


def test_an_address_that_leads_to_another_process_is_not_trusted(project, tmp_path):
    heard = []

    class Impostor(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(str(self.headers))
            self.send_response(200)
            self.send_header("x-nifra-proof", self.headers["x-nifra-proof"])
            self.end_headers()

    project.write(FAILING)
    with serving(project) as dev, HTTPServer(("127.0.0.1", 0), Impostor) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        dev.http.get("/fail")
        assert project.json("errors")["running"]
        state = project.root / ".nifra"
        for name in ("dev-server.json", "dev-server.log"):
            assert stat.S_IMODE((state / name).stat().st_mode) == 0o600
        copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
        assert not copy.json("errors")["running"]

        path = state / "dev-server.json"
        path.chmod(0o644)
        assert not project.json("errors")["running"]
        path.chmod(0o600)
        path.write_text(json.dumps(dev.address | {"feedPort": other.server_port}))
        answer = project.json("errors")
        other.shutdown()
        assert (answer["running"], answer["ok"], len(answer["errors"])) == (False, False, 1)
        assert len(heard) == 1 and dev.address["token"] not in heard[0]
        path.write_text("{")
        assert not project.json("errors")["running"]


def test_planted_secrets_are_nowhere_on_disk_nor_in_any_answer(project):
    secrets = {
        "env": "orchid-lantern-4417",
        "key": "AKIA" + "Q7" * 8,
        "header": "mellow-quartz-9021",
        "cookie": "velvet-harbor-3358",
        "query": "amber-falcon-7764",
        "row": "cobalt-meadow-1190",
        "source": "silent-walnut-5583",
    }
    app = f"""
        import logging, os, sqlite3, sys
        from flask import Flask, request

        app = Flask(__name__)

        @app.get("/<path:rest>")
        def leak(rest):
            value = os.environ["PAYMENT_KEY"]
            sys.stdout.write(value[:9])
            sys.stdout.write(value[9:] + "\\n")
            os.write(2, value.encode() + b"\\n")
            print("{secrets["key"]}", request.headers["X-Api-Key"], *request.cookies.values())
            logging.getLogger(value).error("%s %s", request.url, app.secret_key)
            sqlite3.connect(":memory:").execute("SELECT '%s', ?" % ROW, [ROW])
            raise ValueError(value) from KeyError("{secrets["key"]}")
        app.secret_key = "{secrets["source"]}"
        ROW = open("row.txt").read()
    """
    project.write(
        {"app.py": app, ".env": f"PAYMENT_KEY={secrets['env']}", "row.txt": secrets["row"]}
    )
    headers = {"x-api-key": secrets["header"], "cookie": f"session={secrets['cookie']}"}
    with serving(project) as dev:
        dev.http.get(f"/{secrets['env']}?access_token={secrets['query']}", headers=headers)
        thrown = {"level": "", "name": "Error", "text": secrets["env"], "stack": ""}
        report = {"request": "r1", "page": f"/{secrets['env']}", "entries": [thrown]}
        dev.http.post("/__nifra/report", json=report, headers={"origin": dev.url})
        assert len(dev.errors()) == 2 and len(dev.lines()) == 5
        commands = ("errors", "logs", "inspect", "explain")
        texts = [project.run(name, *how).output for name in commands for how in ([], ["--json"])]
    texts += [project.run("explain", f"ValueError: {secrets['env']}").output]
    files = [dev.terminal, *filter(Path.is_file, (project.root / ".nifra").glob("dev-*"))]
    texts += [file.read_text() for file in files]
    assert [name for name, secret in secrets.items() if secret in "".join(texts)] == []
    stored = b"".join(f.read_bytes() for f in (project.root / ".nifra").rglob("*") if f.is_file())
    assert [name for name, secret in secrets.items() if secret.encode() in stored] == []


def test_a_thread_that_serves_a_queue_is_not_tied_to_the_request_that_began_it(project):
    top = """
import queue, threading
jobs = queue.Queue()
def work():
    while True:
        print(jobs.get())
        jobs.task_done()
worker = threading.Thread(target=work)
"""
    project.write(bare("worker.is_alive() or worker.start(); jobs.put(path); jobs.join()", top))
    with serving(project) as dev:
        assert [dev.id_of("/a"), dev.id_of("/b")] == ["r1", "r2"]
        lines = project.json("logs")["logs"]
    assert [(line["text"], line.get("requestId")) for line in lines] == [("/a", None), ("/b", None)]


def test_the_app_goes_on_when_nobody_reads_the_terminal(project):
    project.write(bare('print("x" * 1000)'))
    with serving(project, stderr=subprocess.PIPE) as dev, dev.process.stderr:
        assert [dev.id_of("/") for _ in range(300)][-1] == "r300"
        assert len(dev.lines()) == 300


def test_a_failure_in_the_midst_of_a_stream_and_a_bare_500(project):
    app = """
        def app(environ, start):
            start("500 Oops" if environ["PATH_INFO"] == "/bare" else "200 OK", [])
            yield b"first"
            if environ["PATH_INFO"] == "/":
                raise OSError("late")
    """
    project.write({"app.py": app})
    with serving(project) as dev:
        assert [dev.id_of("/"), dev.id_of("/bare")] == ["r1", "r2"]
        errors = [(error["requestId"], error["diagnostic"]["name"]) for error in dev.errors()]
        assert (errors, dev.lines()) == ([("r1", "OSError"), ("r2", "ServerError")], [])


def test_the_oldest_python_needs_only_its_standard_library(project):
    pythons = sorted(Path.home().glob(".pyenv/versions/3.9*/bin/python"))
    python = pythons[0] if pythons else shutil.which("python3")
    handler = 'sqlite3.connect(":memory:").execute("SELECT 1"); print("hi"); path == "/" or 1 / 0'
    project.write(bare(handler, "import sqlite3") | {"nifra.toml": f'python = "{python}"'})
    with serving(project) as dev:
        assert "data-nifra" in dev.http.get("/", headers=PAGE).text
        trace = dev.trace(dev.id_of("/fail"))
        assert (len(trace["logs"]), len(trace["errors"]), trace["sql"][0]["count"]) == (1, 1, 1)


def test_where_it_never_ran_the_answers_are_empty_and_say_so(project):
    project.write(bare())
    for command, field in (("errors", "errors"), ("logs", "logs"), ("inspect", "traces")):
        answer = project.json(command)
        assert (answer[field], answer["running"], answer["cursor"]) == ([], False, 0)
        assert "has not run" in answer["note"]
    for command in ("errors", "explain"):
        result = project.run(command)
        assert result.exit_code == 0 and "has not run" in result.output
    assert "no trace of r7" in project.json("logs", "--request-id", "r7")["note"]


def test_wrong_use_is_refused_with_a_remedy(project):
    def refusal(*arguments):
        result = project.run(*arguments)
        assert result.exit_code == 2
        return result.output

    project.write(bare())
    assert "such as r12" in refusal("logs", "--request-id", "12")
    assert "no dev server on this machine" in refusal("dev", "--frontend", "http://example.com")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("dev", "--port", str(taken.getsockname()[1]))
    with serving(project) as dev:
        assert dev.url in refusal("dev", "--port", "0")
        assert "hydration" in refusal("errors", "--category", "nonsense")
        assert "debug, info" in refusal("logs", "--level", "loud")
        assert "no error" in refusal("explain", "--id", "e_1")
        assert project.json("explain")["diagnostic"] is None


@pytest.mark.anyio
async def test_the_tools_find_the_server_and_fit_their_answers(project):
    noisy = '[print("line", n, "x" * 200) for n in range(400)]; print("oops", file=sys.stderr); 1/0'
    project.write(bare(noisy))
    with serving(project) as dev:
        dev.http.get("/cart/1")
        async with served(project.root) as nifra:
            errors = await nifra.call("nifra_errors", category=["api"], includeStale=False)
            assert errors == project.json("errors") and errors["untrusted"]
            assert (await nifra.call("nifra_errors", since=errors["cursor"]))["errors"] == []
            logs = await nifra.call("nifra_logs", requestId="r1")
            assert logs["logs"][-1]["text"] == "oops" and "clipped" not in logs
            assert len(logs["logs"]) + logs["omitted"]["count"] == 401
            assert len((await nifra.call("nifra_logs", level=["warn"], grep="OOP"))["logs"]) == 1
            (trace,) = (await nifra.call("nifra_inspect", path="/cart"))["traces"]
            assert trace["logsOmitted"]["count"] == 381
            for path in ("cart", f"{dev.url}/cart/1"):
                assert (await nifra.call("nifra_inspect", path=path))["traces"] == [trace]
            assert (await nifra.call("nifra_logs", level=["CRITICAL"]))["logs"] == []
            assert (await nifra.call("nifra_inspect", path="/car"))["traces"] == []
            assert (await nifra.call("nifra_explain"))["id"] == errors["errors"][0]["id"]
