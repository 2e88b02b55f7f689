import asyncio
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.corpus_gen import relevance
from nifra.corpus_gen.pages import sources
from nifra.corpus_gen.search.terms import terms_of

from ..support.mcp import served
from .teaching import Taught

KETTLE = '''
def boil(litres):
    """Heat the water until it bubbles."""

class _Part:
    def polish(self):
        """Rub it with a soft cloth."""

class SteamWhistle(_Part):
    """Tells the kitchen that it is done."""
'''
README = "# Kettle\n\nIt is electric.\n\n## Descaling\n\nUse vinegar.\n"


@pytest.fixture
def project(project):
    taught = Taught(project.root)
    skill = {"kettle/.agents/skills/kettle/SKILL.md": "# Teatime\n\nWarm the teapot.\n"}
    taught.install("kettle", "1.0", {"kettle/__init__.py": KETTLE} | skill, README)
    return taught


def titles(project, query, *options):
    return [section["title"] for section in project.sections(query, *options)]


def test_every_source_is_searched_and_only_the_section_is_given(project):
    project.write(
        {
            "docs/café.md": "\ufeff# Ours\r\n\r\nIntro.\r\n## Crème\r\nBrûlée.\r\n".encode(),
            "shop.py": 'def refund():\n    """Gives the pennies back to the buyer."""',
            "package.json": '{"dependencies": {"left-pad": "1"}}',
            "node_modules/left-pad/package.json": '{"version": "1.3.0"}',
            "node_modules/left-pad/README.md": "# Padding\n\nAdds whitespace.",
        }
    )
    assert project.sections("vinegar") == [
        {
            "title": "Kettle > Descaling",
            "package": "kettle",
            "version": "1.0",
            "kind": "guide",
            "source": "README",
            "text": "Use vinegar.",
            "line": 7,
        }
    ]
    assert titles(project, "bubbling") == ["kettle.boil"]
    assert titles(project, "whistle")[0] == "kettle.SteamWhistle"
    assert titles(project, "cloth") == ["kettle.SteamWhistle.polish"]
    assert titles(project, "teapot") == ["Teatime"]
    assert titles(project, "brulee") == ["Ours > Crème"]
    assert titles(project, "pennies") == ["shop.refund"]
    assert titles(project, "whitespace", "--package", "left-pad") == ["Padding"]
    assert titles(project, "NF-R002")[0] == "NF-R002 shadowed-route"
    assert titles(project, "docs/café.md") == ["Ours", "Ours > Crème"]
    assert titles(project, "zebra crossing xylophone") == []
    assert "Use vinegar." in project.run("docs", "vinegar").stdout


def test_the_index_and_paging(project):
    index = project.json("docs")["index"]
    assert {"package": "kettle", "version": "1.0", "sections": 6} in index
    assert "docs/configuration.md" in [listing.get("source") for listing in index]
    own = project.json("docs", "--package", "Kettle")["index"]
    assert [listing.get("title") for listing in own] == [None, "Kettle", "Teatime"]
    first = project.json("docs", "route")
    assert (len(first["sections"]), first["omitted"]["hint"]) == (
        5,
        "Ask for the next with offset 5.",
    )
    assert project.sections("route", "--offset", "1")[0] == first["sections"][1]
    assert "Did you mean `kettle`?" in project.run("docs", "x", "--package", "ketle").stderr
    assert project.json("docs", "x", "--package", "\udcff")["ok"] is False


def test_it_follows_edits_upgrades_and_removals(project):
    project.write({"README.md": "# Shop\n\nSells apples.\n"})
    assert titles(project, "apples") == ["Shop"]
    project.write({"README.md": "# Shop\n\nSells grapes.\n"})
    project.install("kettle", "2.0", {"kettle/__init__.py": KETTLE}, "# Kettle\n\nUse lemon.\n")
    assert titles(project, "apples") == titles(project, "vinegar") == []
    assert [section["version"] for section in project.sections("lemon")] == ["2.0"]
    (project.site / "kettle-2.0.dist-info").rename(project.root.parent / "gone")
    assert titles(project, "lemon") == []


def test_a_running_server_sees_an_edit_and_an_install(project):
    async def talk():
        async with served(project.root) as server:

            async def texts():
                found = await server.call("nifra_docs", query="quince")
                return sorted(section["text"] for section in found["sections"])

            assert await texts() == []
            project.write({"README.md": "Quince."})
            assert await texts() == ["Quince."]
            project.install("jam", "1", {}, "Quince jam.")
            assert await texts() == ["Quince jam.", "Quince."]

    asyncio.run(talk())


def test_a_broken_package_costs_only_its_own_entries(project, monkeypatch):
    project.install("rusty", "1", {"rusty/__init__.py": b"def (\xff"}, "# Rusty\n\n```python\n(")
    project.install("cursed", "1", {"cursed.py": ""}, "CURSE")
    read_page = sources.read_page
    monkeypatch.setattr(
        sources,
        "read_page",
        lambda text, *rest: 1 / 0 if "CURSE" in text else read_page(text, *rest),
    )
    assert titles(project, "vinegar") == ["Kettle > Descaling"]
    assert titles(project, "rusty") == ["Rusty"]
    assert "ZeroDivisionError" in project.json("docs", "--package", "cursed")["index"][0]["problem"]


def test_an_index_that_is_damaged_or_cannot_be_written(project):
    expected = project.sections("vinegar")
    file = project.root / ".nifra" / "cache" / "corpus-search.sqlite"
    for damaged in (file.read_bytes()[:9000], b"not a database" * 100):
        file.write_bytes(damaged)
        assert project.sections("vinegar") == expected
    file.unlink()
    file.mkdir()
    assert project.sections("vinegar") == expected


def test_secrets_and_files_outside_stay_out(project):
    (project.root.parent / "diary.md").write_text("# Diary\n\nConfessions.\n")
    (project.root / "linked.md").symlink_to(project.root.parent / "diary.md")
    project.write(
        {".env": "API_TOKEN=hunter2hunter2\n", "a.md": "# Deploy\n\nKumquat hunter2hunter2"}
    )
    assert titles(project, "confessions") == []
    assert "hunter2" not in project.sections("kumquat")[0]["text"]


def test_operators_are_just_text(project):
    for query in [
        '"vinegar',
        "NOT vinegar",
        "title:vinegar",
        "vinegar*)",
        "-vinegar",
        "^vinegar';--",
    ]:
        assert "Kettle > Descaling" in titles(project, query), query
    assert titles(project, '"*()') == []
    assert project.run("docs", "a" * 501).exit_code == 2


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=4) | st.sampled_from(['"', "NEAR(", "AND", "-", "_", "\udc80"])))
def test_any_query_is_a_valid_expression(pieces):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE t USING fts5(body)")
    for term in terms_of("".join(pieces)[:500]):
        assert database.execute("SELECT * FROM t WHERE t MATCH ?", (term,)).fetchall() == []
    database.close()


def test_large_unused_packages_wait_until_they_are_named(project, monkeypatch):
    monkeypatch.setattr(relevance, "LARGE_PACKAGE", 10)
    monkeypatch.setattr(relevance, "LARGE_REST", 10)
    taught = Taught(project.root.parent / "large")
    for name in ("used", "declared", "idle"):
        code = f'def {name}_zest():\n    """Grates the zest of a lemon."""\n'
        taught.install(name, "1", {f"{name}_top.py": code}, "# Peel\n\nHow to peel a quince.")
    taught.write({"app.py": "import used_top", "requirements.txt": "declared==1"})

    def packages(query):
        return sorted(found["package"] for found in taught.sections(query))

    assert packages("zest") == ["declared", "used"]
    assert "idle" in taught.json("docs", "zest")["notes"][0]
    assert packages("quince") == ["declared", "idle", "used"]
    assert "idle" in packages("idle_top.idle_zest zest")
    assert packages("zest") == ["declared", "idle", "used"]
    assert "notes" not in taught.json("docs", "zest")


def test_a_name_made_of_the_querys_words_comes_first(project):
    code = '''
def lemon_press():
    """Squeezes the juice out of fruit, by hand or otherwise."""
def press_for_a_lemon():
    """Squeezes the juice out of fruit, by hand."""
'''
    taught = Taught(project.root.parent / "named")
    taught.install("tools", "1", {"tools.py": code})
    assert taught.sections("lemon press juice")[0]["title"] == "tools.lemon_press"
