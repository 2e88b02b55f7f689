"""`nifra prove`: what a change touched, and the verdict."""

import pytest

from ..checkout import commit_all, replace, run

GUARDED = 'get("/notes", dependencies=[Depends(signed_in)]'


@pytest.fixture
def committed(notes):
    notes.run("capabilities", "snapshot")
    commit_all(notes.root)
    return notes


def touched(proof):
    return {route["route"]: route["through"] for route in proof["routes"]}


def gates(proof):
    return {gate["level"]: gate["status"] for gate in proof["gates"]}


@pytest.mark.parametrize(
    ("old", "new", "routes", "scope"),
    [
        ("def add(text):", "# Adds.\ndef add(text):", {}, "touched"),
        ("[text]", "[text.strip()]", {"POST /notes": ["store.py:add"]}, "touched"),
        ("PAGE = 50", "PAGE = 20", {"GET /notes": ["store.py:PAGE"]}, "touched"),
        (
            "[key]",
            "[key[:9]]",
            {f"{m} /notes": ["store.py:knows"] for m in ("GET", "POST")},
            "touched",
        ),
        ('"VACUUM"', '"ANALYZE"', {}, "all"),
    ],
)
def test_the_routes_that_reach_a_change(committed, old, new, routes, scope):
    replace(committed.root / "store.py", old, new)
    proof = committed.json("prove")
    assert (touched(proof), proof["scope"], proof["ok"]) == (routes, scope, True)
    assert proof["unlinked"] == ["store.py:vacuum"] * (scope == "all")
    assert gates(proof) == {0: "pass", 1: "pass", 2: "pass"}


def test_a_change_reaches_what_is_made_from_it(committed):
    app, store = committed.root / "app.py", committed.root / "store.py"
    replace(store, "PAGE = 50", "PAGE = 50\nLONGEST = PAGE * 2")
    replace(store, "[text]", "[text[:LONGEST]]")
    commit_all(committed.root)
    replace(store, "PAGE = 50", "PAGE = 20")
    proof = committed.json("prove")
    both = {f"{method} /notes": ["store.py:PAGE"] for method in ("GET", "POST")}
    assert (touched(proof), proof["scope"]) == (both, "touched")

    replace(app, "app = FastAPI()", "app = FastAPI()\napp.state.page = store.PAGE")
    commit_all(committed.root)
    replace(store, "PAGE = 20", "PAGE = 10")
    assert committed.json("prove")["scope"] == "all"


def test_a_view_s_attribute_reaches_the_handlers_that_it_inherits(project):
    views = """
        from django.urls import path
        from rest_framework import generics
        class Notes(generics.ListCreateAPIView):
            queryset = [1]
            def perform_create(self, serializer):
                serializer.save()
        urlpatterns = [path("notes/", Notes.as_view())]
    """
    settings = 'ROOT_URLCONF = "urls"\nINSTALLED_APPS = ["rest_framework"]\n'
    project.write({"urls.py": views, "settings.py": settings})
    commit_all(project.root)
    replace(project.root / "urls.py", "[1]", "[2]")
    both = {f"{method} /notes/": ["urls.py:Notes"] for method in ("GET", "POST")}
    assert touched(project.json("prove")) == both


def test_a_gained_effect_without_a_gate_is_not_proved_but_a_lost_one_is(notes):
    commit_all(notes.root)
    replace(notes.root / "app.py", 'return "ok"', 'return str(store.knows(""))')
    assert [(c["subject"], c["gained"]) for c in notes.json("prove")["ungated"]] == [
        ("effect", True)
    ]
    commit_all(notes.root)
    replace(notes.root / "app.py", 'return str(store.knows(""))', 'return "ok"')
    assert notes.json("prove")["ok"]


def test_a_dropped_guard_on_a_branch(committed):
    base = run("git", "rev-parse", "HEAD", cwd=committed.root).stdout.strip()
    replace(committed.root / "app.py", GUARDED, 'get("/notes"')
    commit_all(committed.root)
    assert committed.json("prove")["routes"] == []
    index = (committed.root / ".git" / "index").read_bytes()

    done = committed.run("prove", "--since", base)
    assert done.exit_code == 1
    assert done.stdout.startswith("## nifra: this change is not proved")
    assert "- [ ] L1 route assurance: **fail**" in done.stdout
    assert "**breaking:** it lost the evidence `authenticated`" in done.stdout
    assert (committed.root / ".git" / "index").read_bytes() == index


def test_an_old_fault_on_another_route_does_not_fail_the_change(committed):
    replace(committed.root / "app.py", GUARDED, 'get("/notes"')
    commit_all(committed.root)
    replace(committed.root / "store.py", "[text]", "[text.strip()]")
    assert committed.json("prove")["ok"]
    assert not committed.json("assure")["ok"]


def test_a_risky_change_without_a_gate_is_not_proved(committed):
    replace(committed.root / "app.py", "    id: int\n", "")
    proof = committed.json("prove")
    assert (proof["ok"], {*gates(proof).values()}) == (False, {"pass"})
    assert "`[].id` in the response was removed" in [c["message"] for c in proof["ungated"]]


def test_deleting_a_gate_does_not_pass_it(committed):
    (committed.root / "capabilities.lock.json").unlink()
    (committed.root / "nifra.toml").unlink()
    proof = committed.json("prove")
    assert (proof["ok"], gates(proof)) == (False, {0: "pass", 1: "fail", 2: "fail"})
    assert proof["editedGates"] == ["capabilities.lock.json", "the config"]


def test_a_project_below_the_top_of_its_repository(notes):
    commit_all(notes.root.parent)
    (notes.root / "store.py").rename(notes.root / "störe.py")
    replace(notes.root / "app.py", "import store", "import störe as store")
    proof = notes.json("prove")
    assert (proof["changedFiles"], [r["changes"] for r in proof["routes"]]) == (3, [[], []])


def test_outside_git(notes):
    done = notes.run("prove")
    assert (done.exit_code, "Run in a git checkout" in done.stderr) == (2, True)
