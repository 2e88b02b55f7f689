"""L2: the lockfile, drift from it, and writes on GET."""

import json

import pytest

from ..checkout import replace

LOCK = "capabilities.lock.json"
READ = 'return connect().execute("SELECT * FROM notes'


@pytest.fixture
def locked(notes):
    assert notes.run("capabilities", "snapshot").exit_code == 0
    return notes


def violations(project):
    done = project.run("capabilities", "check", "--json")
    found = json.loads(done.stdout)["violations"]
    assert done.exit_code == bool(found)
    return [(violation["kind"], violation.get("route")) for violation in found]


def test_the_lockfile_changes_only_with_its_meaning(locked):
    path = locked.root / LOCK
    first = path.read_text()
    assert json.loads(first) == {
        "version": 1,
        "routes": [
            {"method": "GET", "path": "/health", "effects": []},
            {"method": "GET", "path": "/notes", "effects": ["db.read"]},
            {"method": "POST", "path": "/notes", "effects": ["db.read", "db.write"]},
        ],
    }
    replace(locked.root / "store.py", "PAGE = 50", "\n\nPAGE = 20")
    replace(locked.root / "app.py", "def notes(", "def list_notes(")
    assert violations(locked) == []
    locked.run("capabilities", "snapshot")
    assert path.read_text() == first


def test_a_new_effect_is_drift_and_has_its_chain(locked):
    new = 'import requests; requests.post("http://localhost/seen")'
    replace(locked.root / "store.py", READ, f"{new}\n    {READ}")
    (found,) = locked.json("capabilities", "check")["violations"]
    assert (found["kind"], found["message"]) == ("drift", "GET /notes has a new effect: net")
    (explained,) = locked.json("capabilities", "explain", "GET", "/notes", "net")["effects"]
    assert explained["chain"] == found["chain"]
    assert (found["chain"][0]["file"], found["chain"][-1]["file"]) == ("app.py", "store.py")


def test_a_call_that_is_not_followed_is_drift_too(locked):
    replace(locked.root / "store.py", READ, f"import plugins; plugins.dispatch()\n    {READ}")
    assert violations(locked) == [("drift", "GET /notes")]
    locked.run("capabilities", "snapshot")
    assert "dispatch" in (locked.root / LOCK).read_text()
    assert violations(locked) == []


@pytest.mark.parametrize("name", ["GET /notes", "store.add"])
def test_a_write_on_get_is_accepted_only_by_name(locked, name):
    replace(locked.root / "store.py", READ, f'add("seen")\n    {READ}')
    locked.run("capabilities", "snapshot")
    assert violations(locked) == [("write-on-get", "GET /notes")]
    with (locked.root / "nifra.toml").open("a") as config:
        config.write(f'[capabilities]\naccept-writes = ["{name}"]\n')
    assert violations(locked) == []


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda text: None, "There is no capabilities.lock.json"),
        (lambda text: text[:40], "cannot be read"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade nifra"),
        (lambda text: text.replace('"effects": []', '"effects": ["net"]'), "does not have"),
        (lambda text: text.replace('"db.read", ', ""), "new effect: db.read"),
        (lambda text: text.replace("/health", "/notes"), "lists a route twice"),
        (lambda text: text.replace('"effects": []', '"effect": []'), "cannot be read"),
    ],
)
def test_a_damaged_lockfile_fails_its_rung_and_stays(locked, damage, says):
    path = locked.root / LOCK
    text = damage(path.read_text())
    path.unlink() if text is None else path.write_text(text)
    rung = locked.json("levels", "--lints-only")["levels"][2]
    assert (rung["status"], says in "\n".join(rung["reasons"])) == ("fail", True)
    assert violations(locked)
    assert (path.read_text() if path.exists() else None) == text


def test_a_later_format_is_never_overwritten(notes):
    notes.write({LOCK: '{"version": 2}'})
    assert notes.run("capabilities", "snapshot").exit_code == 2
    assert (notes.root / LOCK).read_text() == '{"version": 2}'


def test_a_lockfile_as_windows_saves_it(locked):
    path = locked.root / LOCK
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert violations(locked) == []


def test_unresolved_routes_never_pass(notes):
    with (notes.root / "app.py").open("a") as app:
        app.write("import plugins\napp.include_router(plugins.router)\n")
    notes.run("capabilities", "snapshot")
    assert violations(notes) == [("unresolved", None)]


def test_explaining_an_unknown_route_names_the_nearest(notes):
    done = notes.run("capabilities", "explain", "/note")
    assert (done.exit_code, "Did you mean `/notes`?" in done.stderr) == (2, True)


def test_one_cause_is_shown_once_and_the_json_has_each_route(locked):
    replace(locked.root / "store.py", "def knows(key):", 'def knows(key):\n    add("seen")')
    replace(locked.root / "app.py", '"/health"', '"/health", dependencies=[Depends(signed_in)]')
    found = locked.json("capabilities", "check")["violations"]
    assert [(v["kind"], v["route"]) for v in found if "db.write" in v["effects"]] == [
        (kind, route)
        for kind in ("drift", "write-on-get")
        for route in ("GET /health", "GET /notes")
    ]
    shown = locked.run("capabilities", "check").stdout
    assert "Each of 2 routes (GET /health, GET /notes) writes" in shown
    assert 'add "store.add" to' in shown
