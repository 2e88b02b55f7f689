"""Routes that nifra cannot see pass only by a reasoned entry, which every rung then shows."""

import pytest

PLUGIN = """
    from fastapi import APIRouter
    router = APIRouter()
    for name in ("a", "b"):
        router.add_api_route(f"/plugin/{name}", lambda: None)
"""
GAP = '[[unchecked]]\nfile = "app.py"\nreason = "A plugin, reviewed upstream"\n'
PAGES = '[[unchecked]]\npaths = ["/plugin/**"]\nreason = "Its pages"\n'


def append(project, name, text):
    with (project.root / name).open("a") as file:
        file.write(text)


@pytest.fixture
def plugged(notes, tmp_path_factory, monkeypatch):
    library = type(notes)(tmp_path_factory.mktemp("library"))
    library.write({"plugin.py": PLUGIN})
    monkeypatch.setenv("PYTHONPATH", str(library.root))
    append(notes, "app.py", "import plugin\napp.include_router(plugin.router)\n")
    notes.run("capabilities", "snapshot")
    return notes


def test_each_refusal_names_the_entry_that_lifts_it(plugged):
    for command in (["assure"], ["capabilities", "check"], ["manifest", "emit"], ["doctor"]):
        assert '[[unchecked]] entry with file = "app.py"' in plugged.run(*command).stdout
    append(plugged, "nifra.toml", GAP)
    (reason,) = plugged.json("manifest", "emit")["reasons"]  # one for the whole library
    assert 'entry with paths = ["/plugin/**"]' in reason

    append(plugged, "nifra.toml", PAGES)
    assert plugged.run("manifest", "emit").exit_code == 0
    report = plugged.json("levels", "--min", "3")
    gap = "Not checked: the unresolved routes in app.py (A plugin, reviewed upstream)."
    pages = "Not checked: /plugin/a, /plugin/b (Its pages)."
    assert report["achieved"] == 3
    assert [rung.get("unchecked") for rung in report["levels"][1:4]] == [[gap], [gap], [gap, pages]]
    for command in (["assure"], ["capabilities", "check"], ["manifest", "verify"], ["doctor"]):
        assert gap in plugged.run(*command).stdout


def test_one_more_gap_in_the_file_needs_its_own_review(plugged):
    append(plugged, "nifra.toml", GAP)
    assert plugged.json("assure")["ok"]
    append(plugged, "app.py", "app.include_router(plugin.other)\n")
    assert 'file = "app.py", count = 2' in plugged.json("assure")["reasons"][0]
    assert not plugged.json("capabilities", "check")["ok"]


def test_an_entry_that_accepts_more_than_there_is_fails(notes):
    append(notes, "nifra.toml", GAP)
    notes.run("capabilities", "snapshot")
    for command in (["assure"], ["capabilities", "check"], ["manifest", "emit"], ["doctor"]):
        done = notes.run(*command)
        assert (done.exit_code, "in app.py, which has 0" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    "keys",
    [
        'file = "app.py"',
        'file = "app.py"\nreason = " "',
        'reason = "x"',
        'reason = "x"\npaths = ["a"]',
    ],
)
def test_an_entry_without_a_reason_or_a_subject_is_refused(notes, keys):
    append(notes, "nifra.toml", f"[[unchecked]]\n{keys}\n")
    assert notes.run("assure").exit_code == 2
