import pytest

from nifra.analyzers.typecheck.plan import Plan
from nifra.corpus_gen import verdicts
from nifra.corpus_gen.gate import Gate

from .teaching import Taught, page

KETTLE = '''
def boil(litres: int) -> None:
    """Make tea.

    >>> boil(1)
    """

def descale() -> None: ...
'''
README = page(
    tea_boiled="import kettle\nkettle.boil(2)",
    tea_descaled="from kettle import descale\ndescale()",
    tea_of_a_wrong_type="import kettle\nkettle.boil('2')",
    tea_ignored="import kettle\nkettle.pour()  # type: ignore",
    tea_silenced="# pyright: reportAttributeAccessIssue=false\nimport kettle\nkettle.pour()",
    tea_unresolved="import teapot\nteapot.fill()",
    tea_only_in_typeshed="import yaml\nyaml.safe_load('')",
    tea_optional="try:\n    import teapot\nexcept ImportError:\n    print()",
    tea_undefined="pour()",
    tea_broken="def (",
)


@pytest.fixture
def project(project):
    taught = Taught(project.root)
    taught.install("kettle", "1.0", {"kettle/__init__.py": KETTLE}, README)
    return taught


@pytest.fixture
def runs(monkeypatch):
    """One entry for each start of pyright."""
    started, launch = [], Plan.launch
    monkeypatch.setattr(Plan, "launch", lambda *a, **k: started.append(1) or launch(*a, **k))
    return started


def test_only_what_holds_for_the_installed_version_is_served(project, runs):
    assert project.example_titles("tea") == ["kettle.boil", "tea_boiled", "tea_descaled"]
    (found,) = project.examples("descale")
    assert (found["version"], found["checkedWith"]) == ("1.0", {"kettle": "1.0"})
    assert "from kettle import boil\n\nboil(1)" in project.run("example", "make tea").stdout
    # No framework is installed. A rule pack needs only nifra, wherever that is.
    assert project.run("example", "upload").exit_code == 1
    assert project.examples("custom rule")[0]["source"].endswith("nifra/rule-pack.md")
    project.write({"shop.py": "", "README.md": "# Shop\n\nNo example."})
    assert len(project.examples("tea")) == 3
    assert len(runs) == 1

    project.install("kettle", "2.0", {"kettle/__init__.py": KETTLE.replace("descale", "x")}, README)
    project.install("teapot", "1", {"teapot.py": "def fill(): ..."})
    titles = ["kettle.boil", "tea_boiled", "tea_optional", "tea_unresolved"]
    assert project.example_titles("tea") == titles
    assert len(runs) == 2


def test_the_project_and_editable_installs_are_followed_by_content(project, runs, tmp_path):
    source = tmp_path / "cups"
    source.mkdir()
    (source / "cups.py").write_text("def rinse(): ...")
    origin = f'{{"url": "{source.as_uri()}", "dir_info": {{"editable": true}}}}'
    project.install(
        "cups", "1", {"cups.pth": str(source), "cups-1.dist-info/direct_url.json": origin}
    )
    project.install("tray", "1", {}, page(zest_rinse="import cups\ncups.rinse()"))
    named = '# zest_files\n\n```python title="kettle.py"\ndef whistle(): ...\n```\n'
    project.write(
        {
            "src/shop/__init__.py": "def sell(): ...",
            "docs/a.md": page(zest_sell="from shop import sell\nsell()"),
            "docs/b.md": named + page(zest_import="import kettle\nkettle.whistle()"),
        }
    )
    assert project.example_titles("zest") == [
        "zest_files",
        "zest_import",
        "zest_rinse",
        "zest_sell",
    ]
    assert project.examples("zest_import")[0]["files"] == {"kettle.py": "def whistle(): ...\n"}
    (source / "cups.py").write_text("def other(): ...")
    assert project.example_titles("rinse") == []
    project.write({"src/shop/__init__.py": ""})
    assert project.example_titles("sell") == []
    assert len(project.examples("tea")) == 3
    assert len(runs) == 3


def test_among_many_only_a_querys_candidates_are_checked_and_each_once(project, monkeypatch):
    batches, judge = [], Gate.judge
    monkeypatch.setattr(Gate, "judge", lambda g, all: batches.append(all) or judge(g, all))
    monkeypatch.setattr(verdicts, "ONE_RUN", 1)
    project.install("cups", "1", {}, page(zest_good="print(1)", zest_bad="len(1)"))
    assert project.example_titles("zest") == project.example_titles("zest") == ["zest_good"]
    assert project.example_titles("descale") == ["tea_descaled"]
    checked = [sorted(example.title for example in batch) for batch in batches]
    assert checked == [["zest_bad", "zest_good"], ["tea_descaled"]]


def test_without_pyright_nothing_is_served(project):
    refused = project.run("example", "tea", PATH="")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "Node.js" in refused.stderr
    assert project.run("example", " ").exit_code == 2
