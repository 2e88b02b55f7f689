"""L4 on small apps that misbehave, or that only seem to."""

import json
import os
import shlex
import subprocess
from textwrap import dedent

import pytest

from ..support.project import NIFRA, Project

FLASK = "from flask import Flask, abort, request\napp = Flask(__name__)\n"
FASTAPI = """\
from typing import Annotated
from fastapi import BackgroundTasks, Depends, FastAPI, Header, HTTPException, Query
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field
app = FastAPI()
"""


def write(project: Project, start: str, routes: str, config: str = "") -> None:
    settings = f'[invariants]\nexecutor = "app:app"\n{config}\n'
    project.write({"app.py": start + dedent(routes), "nifra.toml": settings})


def run(project: Project, start: str, routes: str, config: str = "") -> dict:
    write(project, start, routes, config)
    return project.json("invariants")


def replayed(project: Project, failure: dict) -> dict:
    return project.json(*shlex.split(failure["replay"])[1:])


def test_the_executor_is_never_guessed(project: Project) -> None:
    project.write({"app.py": FLASK + "open('imported', 'w')\n"})
    result = project.run("invariants")
    assert (result.exit_code, "never guesses" in result.stderr) == (2, True)
    assert not (project.root / "imported").exists()


@pytest.mark.parametrize(
    ("routes", "config", "arguments", "said"),
    [
        ("raise RuntimeError('no database')", "", (), "does not start: RuntimeError: no database"),
        ("", 'examples = { "GET /item" = { a = 1 } }', (), "Did you mean `GET /items`?"),
        ("", "", ("--route", "GET /item"), "Did you mean `GET /items`?"),
        ("", "", ("--replay", '{"route": "GET /"}'), "does not serve"),
        ("", 'headers = { "A b" = "c" }', (), "cannot be sent"),
    ],
)
def test_wrong_usage_is_explained(project: Project, routes, config, arguments, said) -> None:
    write(project, FLASK + "app.get('/items')(lambda: 'x')\n", routes, config)
    result = project.run("invariants", *arguments)
    assert (result.exit_code, said in result.stderr) == (2, True), result.stderr


def test_a_django_route_that_the_source_hides_gets_past_the_csrf_check(project: Project) -> None:
    app = """
        import os
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        from django.core.wsgi import get_wsgi_application
        app = get_wsgi_application()
    """
    urls = """
        from django.http import HttpResponse
        from django.urls import path
        from django.views import View
        class Form(View):
            def post(self, request):
                return HttpResponse("ok")
        urlpatterns = [path("shown/", Form.as_view())]
        exec("urlpatterns.append(path('hidden/', Form.as_view()))")
    """
    settings = """
        ROOT_URLCONF = "urls"
        SECRET_KEY, ALLOWED_HOSTS = "x", ["*"]
        INSTALLED_APPS = []
        MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
    """
    project.write({"urls.py": urls, "settings.py": settings})
    report = run(project, "", app)
    assert (report["routes"], report["gaps"], report["ok"]) == (2, [], True)


def test_two_routes_that_each_need_an_unused_address_are_both_reached(project: Project) -> None:
    routes = """
        taken = set()
        class Account(BaseModel):
            email: str = Field(pattern="^sample[0-9]+@example[.]com$")
        @app.post("/invitations")
        @app.post("/signup")
        def add(account: Account) -> None:
            if account.email in taken:
                raise HTTPException(400, "taken")
            taken.add(account.email)
    """
    report = run(project, FASTAPI, routes)
    assert (report["gaps"], report["ok"]) == ([], True)


def test_a_route_is_called_in_another_role_whose_credentials_stay_hidden(project: Project) -> None:
    routes = """
        @app.get("/staff")
        def staff(key=Depends(HTTPBearer())):
            if key.credentials != "the-staff-key":
                raise HTTPException(403)
        @app.get("/member")
        def member(key=Depends(HTTPBearer())):
            if key.credentials != "the-member-key":
                raise HTTPException(403)
            raise ValueError(f"no {key.credentials}\\n  at all\\n[SQL: SELECT 1]")
    """
    config = 'headers = { Authorization = "Bearer the-staff-key" }\n'
    [gap] = run(project, FASTAPI, routes, config)["gaps"]
    assert (gap["route"], "another role" in gap["fix"]) == ("GET /member", True)

    config += 'examples = { "GET /member" = { authorization = "Bearer the-member-key" } }'
    report = run(project, FASTAPI, routes, config)
    [failure] = report["failures"]
    assert (report["gaps"], failure["message"]) == ([], "ValueError: no [redacted] at all")
    assert replayed(project, failure)["failures"] == [failure]


def test_a_module_with_a_library_s_name_is_not_imported_early(project: Project) -> None:
    routes = """
        import os
        os.environ["CHOSEN"] = "by the executor"
        import jwt
        @app.get("/a")
        def chosen():
            return jwt.CHOSEN.upper()
    """
    project.write({"jwt.py": "import os\nCHOSEN = os.environ.get('CHOSEN')\n"})
    assert run(project, FLASK, routes)["ok"]


def test_a_form_that_names_no_id_and_converts_on_one_branch(project: Project) -> None:
    routes = """
        posts = {}
        @app.post("/create")
        def create():
            title, rank = request.form["title"], request.form["rank"]
            posts[str(len(posts) + 1)] = int(rank) if len(title) == 40 else 0
            return "made"
        @app.get("/<id>/show")
        def show(id):
            return "found" if id in posts else abort(404)
        @app.get("/")
        def index():
            return "<h1>Posts</h1>"
    """
    report = run(project, FLASK, routes)
    assert ([f["route"] for f in report["failures"]], report["gaps"]) == (["POST /create"], [])


def test_a_handler_that_checks_credentials_itself_is_still_read(project: Project) -> None:
    routes = """
        @app.post("/orders")
        def order():
            if request.headers.get("Authorization") != "Bearer open-sesame":
                abort(401)
            return str(1 / (request.form.get("crates", 1, type=int) - 4711))
    """
    report = run(project, FLASK, routes, 'headers = { Authorization = "Bearer open-sesame" }')
    assert [str(f["request"]["body"]["crates"]) for f in report["failures"]] == ["4711"]


def test_a_hang_or_an_exit_is_a_failure_and_the_run_goes_on(project: Project) -> None:
    routes = """
        import os, time
        @app.get("/a")
        def hangs():
            if request.args.get("mode") == "deep":
                time.sleep(600)
            return "ok"
        @app.get("/b")
        def exits():
            if request.args.get("code", type=int) == 77:
                os._exit(3)
            return "ok"
        @app.get("/c")
        def raises():
            return 1 / 0
    """
    hang, ending, crash = run(project, FLASK, routes, "timeout-ms = 2000")["failures"]
    assert (hang["request"]["path"], hang["status"]) == ("/a?mode=deep", None)
    assert hang["frames"][-1]["code"] == "time.sleep(600)"
    assert ending["request"]["path"] == "/b?code=77"
    assert "exited with status 3" in ending["message"]
    assert crash["message"].startswith("ZeroDivisionError")


def test_a_failure_is_minimal_and_its_replay_survives_a_shell(project: Project) -> None:
    routes = """
        class Order(BaseModel):
            count: int
            note: str = ""
            gift: bool = False
        @app.post("/orders")
        def order(order: Order) -> None:
            if order.count * order.count > 10**6:
                raise OverflowError
        @app.get("/search")
        def search(text: str) -> None:
            assert not any(letter == "'" for letter in text)
    """
    overflow, quote = sorted(run(project, FASTAPI, routes)["failures"], key=lambda f: f["route"])[
        ::-1
    ]
    assert overflow["request"]["body"] == {"count": 1001}
    assert quote["request"]["path"] == "/search?text=%27"

    path = f"{NIFRA.parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        quote["replay"], shell=True, cwd=project.root, env=os.environ | {"PATH": path},
        capture_output=True, text=True, timeout=120,
    )  # fmt: skip
    assert (done.returncode, "AssertionError" in done.stdout) == (1, True)

    (project.root / "app.py").write_text(FASTAPI + dedent(routes).replace("assert not", ""))
    assert replayed(project, quote)["ok"]


def test_a_fault_that_an_earlier_write_causes_is_replayed_with_it(project: Project) -> None:
    routes = """
        sizes, made = [], []
        @app.post("/boxes")
        def add():
            sizes.append(request.form.get("size", 1, type=int))
            return "ok"
        @app.post("/other")
        def other():
            made.append(request.form.get("name"))
            return "ok"
        @app.get("/density")
        def density():
            return str([1 / size for size in sizes[:50]])
    """
    [failure] = run(project, FLASK, routes)["failures"]
    assert failure["before"] == [{"method": "POST", "path": "/boxes", "body": {"size": 0}}]
    assert replayed(project, failure)["failures"] == [failure]


def test_a_fault_that_takes_many_writes_is_replayed_by_its_seed(project: Project) -> None:
    routes = """
        seen = []
        @app.post("/visits")
        def visit():
            seen.append((request.form.get("name"), request.form.get("city")))
            assert len(seen) - 35
            return "ok"
    """
    [failure] = run(project, FLASK, routes)["failures"]
    assert failure["replay"] == "nifra invariants --seed 0"
    assert replayed(project, failure)["failures"] == [failure]


def test_no_secret_is_shown_and_all_is_bounded(project: Project) -> None:
    project.write({".env": "API_SECRET=from-the-env-file\n"})
    routes = """
        import os
        MASTER_KEY = "in-the-source"
        @app.post("/echo")
        def echo():
            if request.form.get("word") in (MASTER_KEY, "from-the-env-file"):
                raise KeyError
            said = [os.environ["API_SECRET"], request.headers["X-Team"], request.form["password"]]
            raise ValueError(" ".join(said) + "x" * 100_000)
    """
    config = 'headers = { X-Team = "from-the-config" }\n'
    config += 'examples = { "POST /echo" = { password = "an-example-secret" } }'
    report = run(project, FLASK, routes, config)
    shown = json.dumps(report)

    assert report["failures"][0]["message"].startswith("ValueError: [redacted] [redacted] [red")
    assert not any(word in shown for word in ("from-the-", "in-the-source", "example-secret"))
    assert len(shown) < 2000
    assert replayed(project, report["failures"][0])["failures"] == report["failures"]


def test_routes_never_got_past_are_gaps_until_the_config_lets_them_in(project: Project) -> None:
    routes = """
        import hashlib
        def signed_in(token=Depends(HTTPBearer())):
            if token.credentials != "open-sesame":
                raise HTTPException(401)
        @app.get("/private", dependencies=[Depends(signed_in)])
        def private() -> int:
            return 1
        @app.get("/vouchers")
        def voucher(code: str) -> int:
            if not hashlib.sha1(code.encode()).hexdigest().startswith("a9993e364706"):
                raise HTTPException(422, "No such voucher.")
            return 1
    """
    report = run(project, FASTAPI, routes)
    assert (report["ok"], report["failures"]) == (False, [])
    assert [(gap["route"], gap["reason"].partition(".")[0]) for gap in report["gaps"]] == [
        ("GET /private", "No request got past its auth"),
        ("GET /vouchers", "No request got past validation"),
    ]

    config = 'headers = { Authorization = "Bearer open-sesame" }\n'
    config += 'examples = { "GET /vouchers" = { code = "abc" } }'
    assert run(project, FASTAPI, routes, config)["ok"]


def test_a_route_that_the_executor_lacks_is_a_gap(project: Project) -> None:
    routes = "app.get('/a', endpoint='a')(lambda: 'a')\n"
    write(project, FLASK, routes + "@app.get('/b')\ndef b(): return 'b'\n")
    config = 'app = "app:app"\n[invariants]\nexecutor = "half:app"\n'
    project.write({"half.py": FLASK + routes, "nifra.toml": config})
    assert [gap["route"] for gap in project.json("invariants")["gaps"]] == ["GET /b"]


def test_coercion_and_undocumented_refusals_are_no_failures(project: Project) -> None:
    routes = """
        import datetime, decimal, enum, logging, uuid
        from pydantic import HttpUrl, constr
        class Size(enum.IntEnum):
            S = 1
            M = 2
        class Node(BaseModel):
            name: constr(strip_whitespace=True, to_lower=True, max_length=3)
            children: list["Node"] = []
        class Everything(BaseModel):
            on: bool
            count: int
            step: float = Field(multiple_of=0.01, gt=0, lt=10)
            price: decimal.Decimal = Field(ge=0, le=1000)
            at: datetime.datetime
            key: uuid.UUID
            site: HttpUrl
            size: Size
            tags: set[int]
            pair: tuple[int, str]
            either: int | str | None
            counts: dict[str, int]
            tree: Node
            letters: str = Field("a", pattern=r"^\\p{L}+$")
        @app.post("/things")
        def make(thing: Everything) -> Everything:
            if thing.count == 7:
                raise HTTPException(422, "Not seven.")
            if thing.on:
                raise HTTPException(418)
            return thing
        @app.get("/things/{name}")
        def find(name: str, ids: Annotated[list[int], Query(min_length=1)] = [1], on: bool = False,
                 size: Size = Size.S, x_count: Annotated[int, Header()] = 0) -> str:
            try:
                return str(1 / ids[0])
            except ZeroDivisionError:
                logging.exception("handled")
                return "all" if name != "all" else name
        @app.get("/things/all/")
        def every() -> list[int]:
            return []
    """
    report = run(project, FASTAPI, routes)
    assert (report["failures"], report["gaps"]) == ([], [])


def test_an_exception_after_the_answer_is_a_failure(project: Project) -> None:
    routes = """
        @app.post("/mail")
        async def mail(tasks: BackgroundTasks) -> None:
            async def send():
                raise ConnectionError("no server")
            tasks.add_task(send)
    """
    [failure] = run(project, FASTAPI, routes)["failures"]
    assert (failure["status"], failure["message"]) == (200, "ConnectionError: no server")


def test_signing_out_does_not_end_the_run(project: Project) -> None:
    routes = """
        sessions = {"Bearer tester"}
        def check():
            request.headers.get("Authorization") in sessions or abort(401)
        @app.post("/logout")
        def logout():
            check()
            sessions.clear()
            return "bye"
        @app.put("/name")
        def rename():
            check()
            return {"short": 1}[request.form.get("name", "short")] and "ok"
    """
    config = 'headers = { Authorization = "Bearer tester" }\n'
    config += '[[assurance.rules]]\nname = "all"\nrequire = ["authenticated"]'
    report = run(project, FLASK, routes, config)
    assert ([f["route"] for f in report["failures"]], report["gaps"]) == (["PUT /name"], [])


def test_a_tester_that_deletes_itself_is_made_again(project: Project) -> None:
    routes = """
        users = {"tester"}
        def me(token=Depends(HTTPBearer())):
            if token.credentials not in users:
                raise HTTPException(404)
        @app.get("/rows", dependencies=[Depends(me)])
        def rows(skip: int = 0) -> int:
            return skip.to_bytes(8, "big", signed=True)[0]
        @app.delete("/me", dependencies=[Depends(me)])
        def leave() -> None:
            users.clear()
    """
    report = run(project, FASTAPI, routes, 'headers = { Authorization = "Bearer tester" }')
    assert [f["request"]["path"] for f in report["failures"]] == [f"/rows?skip={2**63}"]


def test_two_funded_accounts_are_made_for_a_transfer(project: Project) -> None:
    routes = """
        balances = {}
        @app.post("/accounts", status_code=201)
        def create(account: dict[str, int]) -> dict[str, int]:
            balances[len(balances) + 500] = account.get("key", 0)
            return {"id": len(balances) + 499}
        class Transfer(BaseModel):
            from_id: int
            to_id: int
            amount: int = Field(gt=0)
        @app.post("/transfers")
        def transfer(wanted: Transfer) -> None:
            if not {wanted.from_id, wanted.to_id} <= balances.keys():
                raise HTTPException(404)
            if wanted.from_id == wanted.to_id or balances[wanted.from_id] < wanted.amount:
                raise HTTPException(400)
            assert wanted.amount != 250
    """
    [failure] = run(project, FASTAPI, routes)["failures"]
    assert failure["request"]["body"] == {"from_id": 501, "to_id": 500, "amount": 250}


def test_a_name_that_is_like_no_route_gets_no_guess(project: Project) -> None:
    write(project, FLASK, "app.get('/items')(lambda: 'x')")
    said = project.run("invariants", "--route", "checkout").stderr
    assert ("does not serve" in said, "Did you mean" in said) == (True, False)


def test_one_crashing_dependency_is_shown_once(project: Project) -> None:
    routes = """
        def broken():
            raise ValueError("no session")
        @app.get("/a", dependencies=[Depends(broken)])
        def a(): ...
        @app.get("/b", dependencies=[Depends(broken)])
        def b(): ...
    """
    write(project, FASTAPI, routes)
    shown = project.run("invariants").stdout
    assert (shown.count("ValueError: no session"), "also    GET /b" in shown) == (1, True)
