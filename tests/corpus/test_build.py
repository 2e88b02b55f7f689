import json
import shutil

import pytest

from nifra.corpus_gen.published import load

from .teaching import Taught, page

KETTLE = '''
def boil(litres: int) -> None:
    """Heat the water until it bubbles.

    >>> boil(1)
    """
'''
FILES = {
    "pyproject.toml": '[project]\nname = "kettle"\nversion = "1.0"\ndescription = "Hot water."\n',
    "src/kettle/__init__.py": KETTLE + "\ndef descale() -> None: ...\n",
    "README.md": "# Kettle [beta]\n\nIt is [electric](docs/a.md).\n",
    "docs/daily use.md": page(Descaling="import kettle\nkettle.descale()")
    + "<!-- doc-check: skip - the cup is yours -->\n```python\ncup.fill()\n```\n",
}
WRITTEN = ["corpus/types.json", "corpus/examples.json", "corpus/docs.json", "llms.txt"]


@pytest.fixture
def project(project):
    taught = Taught(project.root)
    taught.write(FILES)
    return taught


def contents(project):
    return [(project.root / name).read_bytes() for name in WRITTEN]


def codes(project):
    entries = json.loads((project.root / "corpus/examples.json").read_bytes())["entries"]
    return [entry["code"] for entry in entries]


def test_a_release_and_the_removal_of_a_function(project, tmp_path):
    built = project.json("corpus build")
    assert (built["ok"], built["written"]) == (True, WRITTEN)
    assert built["skipped"] == [
        {"file": "docs/daily use.md", "line": 9, "message": "the cup is yours"}
    ]
    assert codes(project) == [
        "import kettle\nkettle.descale()\n",
        "from kettle import boil\n\nboil(1)\n",
    ]
    llms = (project.root / "llms.txt").read_text()
    assert llms.startswith("# kettle\n\n> Hot water.\n")
    assert "(README.md): It is electric.\n- [Descaling](docs/daily%20use.md)\n" in llms
    published = load([project.root / "corpus"])
    assert published.declarations.at("kettle", "boil")[0].version == "1.0"
    assert published.library.sections("bubbles")[0].title == "kettle.boil"

    # Another place, other line ends and other line numbers give the same bytes.
    elsewhere = Taught(tmp_path / "elsewhere")
    elsewhere.write({n: f"\n{text}".replace("\n", "\r\n").encode() for n, text in FILES.items()})
    shutil.copytree(project.root / "corpus", elsewhere.root / "corpus")
    elsewhere.write({"llms.txt": llms.replace("\n", "\r\n").encode()})
    assert elsewhere.run("corpus", "build", "--check").exit_code == 0

    before = contents(project)
    project.write({"src/kettle/__init__.py": KETTLE})
    checked = project.run("corpus", "build", "--check")
    assert (checked.exit_code, contents(project)) == (1, before)
    assert 'docs/daily use.md:3: "descale" is not a known attribute' in checked.stdout
    assert "stale: corpus/examples.json" in checked.stdout
    assert project.run("corpus", "build").exit_code == 1
    assert codes(project) == ["from kettle import boil\n\nboil(1)\n"]


def test_each_faulty_example_is_named(project):
    faulty = page(a="def (", b="pour()", c="import teapot", d="# doc-check: skip\nprint()")
    project.write({"docs/faults.md": faulty + "```\n$ not python\n```\n"})
    result = project.json("corpus build", "--check")
    assert (result["ok"], result["stale"]) == (False, WRITTEN)
    assert [failure["line"] for failure in result["failures"]] == [3, 9, 15, 21]
    assert result["failures"][-1]["message"] == "Its skip marker gives no reason."
    assert not (project.root / "corpus").exists()


def test_it_overwrites_only_its_own_files_and_publishes_no_secret(project):
    (project.root / "docs/daily use.md").unlink()
    module = 'def go():\n    "Connects to postgresql://app:hunter2hunter2@db/shop."'
    project.write({"llms.txt": "Mine.", "src/kettle/__init__.py": module})
    refused = project.run("corpus", "build")
    assert (refused.exit_code, (project.root / "llms.txt").read_text()) == (2, "Mine.")
    assert not (project.root / "corpus").exists()
    (project.root / "llms.txt").unlink()
    assert project.run("corpus", "build").exit_code == 0
    assert b"hunter2" not in b"".join(contents(project))
    assert (
        project.json("corpus build", "--out", "site/data")["written"][0] == "site/data/types.json"
    )
    assert "(site/data/types.json)" in (project.root / "llms.txt").read_text()
