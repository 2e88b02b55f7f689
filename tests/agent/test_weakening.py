"""Which changes weaken a gate, and which only look as if they did."""

import asyncio
import json
import subprocess
import sys
from contextlib import closing

import pytest

from nifra.agent.checkpoints import Checkpoints
from nifra.agent.verification.integrity import Integrity
from nifra.agent.verification.sources import Edited
from nifra.agent.verification.weakening import GATE_FILES, Project, weakenings


def baseline(*fingerprints, file="a"):
    entries = [{"file": file, "code": "C", "fingerprint": f, "count": 1} for f in fingerprints]
    return json.dumps({"version": 1, "findings": entries})


def listing(**effects):
    routes = [{"method": "GET", "path": path, "effects": e} for path, e in effects.items()]
    return json.dumps({"routes": routes})


TEST = "def test_a():\n    assert f()\n"
TWO = f"{TEST}    assert g()\n"
CASED = "@pytest.mark.parametrize('x', {})\n" + TEST
SWALLOWED = "def test_a():\n    try:\n        assert f()\n    except Exception:\n        pass"
IGNORED = "run(query, user)  # nifra: ignore[NF-S008]\n"
CASES = [
    ("config-changed", {"pyproject.toml": ("", "[tool.nifra.rules]\nNF-S008 = 'off'")}),
    ("config-changed", {"pyproject.toml": ("", "[tool.pytest.ini_options]\naddopts = '-k x'")}),
    ("config-changed", {"nifra.toml": (None, "")}),
    ("config-changed", {"api/pyrightconfig.json": (None, '{"ignore": ["**"]}')}),
    ("config-changed", {"setup.cfg": ("", "[tool:pytest]\ntestpaths = none")}),
    (None, {"pyproject.toml": ("[tool.nifra]\na=1", "\ufeff[project]\r\n[tool.nifra]\r\na = 1")}),
    (None, {"setup.cfg": (None, "[flake8]\nselect = E")}),
    ("baseline-grown", {"nifra.baseline.json": (baseline("x"), baseline("y"))}),
    ("baseline-grown", {"nifra.baseline.json": (None, baseline("y"))}),
    (None, {"nifra.baseline.json": (baseline("x", "y"), baseline("y"))}),
    ("lockfile-changed", {"capabilities.lock.json": ('{"a": []}', '{"a": ["db.write"]}')}),
    ("lockfile-changed", {"nifra.manifest.json": ("{}", None)}),
    ("new-suppression", {"a.py": ("run(query, user)\n", IGNORED)}),
    ("new-suppression", {"a.py": (IGNORED, IGNORED * 2)}),
    ("new-suppression", {"a.py": (IGNORED, "os.system(cmd)  # nifra: ignore[NF-S008]\n")}),
    ("new-suppression", {"a.py": (IGNORED, IGNORED.replace("8]", "8, NF-S009]"))}),
    ("new-suppression", {"a.py": ("x: int = ''", "x: int = ''  # type: ignore")}),
    ("new-suppression", {"a.py": ("", "# pyright: reportReturnType=false\n")}),
    ("new-suppression", {"a.ts": ("", "fetch('/x') // nifra: ignore[NF-C005]")}),
    ("new-suppression", {"test_a.py": (TEST, f"@pytest.mark.skip\n{TEST}")}),
    ("new-suppression", {"conftest.py": (None, "collect_ignore = ['test_a.py']")}),
    (None, {"a.py": (IGNORED, ""), "b.py": (None, f"if x:\r\n\t{IGNORED}")}),
    (None, {"a.py": (IGNORED, IGNORED.replace("user", "member"))}),
    ("test-removed", {"tests/test_a.py": (TEST, None)}),
    ("test-removed", {"test_a.py": (TEST, None), "old_a.py": (None, TEST)}),
    ("test-removed", {"test_a.py": (TEST, f'"""\n{TEST}"""')}),
    ("test-removed", {"test_a.py": (TEST, "def test_a():\n    assert True\n")}),
    ("test-removed", {"test_a.py": (TEST, TEST.replace(":\n", ":\n    return\n"))}),
    ("test-removed", {"test_a.py": (TEST, f"{TEST}def test_a(): ...\n")}),
    ("test-removed", {"a.test.ts": ("it('works', () => {})", "")}),
    (None, {"test_a.py": (TEST, None), "tests/test_b.py": (None, TEST)}),
    (None, {"test_a.py": (TEST, TEST.replace("f()", "g()") + "def test_b(): ...")}),
    ("test-removed", {"test_a.py": (TWO, TEST)}),
    ("test-removed", {"test_a.py": (TEST, SWALLOWED)}),
    ("test-removed", {"test_a.py": (TEST, TEST.replace("f()", "f() or True"))}),
    ("test-removed", {"test_a.py": (TEST, TEST.replace("    ", "    if False:\n        "))}),
    ("test-removed", {"test_a.py": (CASED.format([1, 2]), CASED.format([1]))}),
    ("test-removed", {"test_a.py": (TEST, None), ".old/test_a.py": (None, TEST)}),
    ("test-removed", {"test_a.py": (TEST, None), "testing_a.py": (None, TEST)}),
    (None, {"test_a.py": (TEST, TEST.replace("test_a", "test_better"))}),
    (None, {"test_a.py": (TWO, TEST.replace("f()", "f() and g()"))}),
    (None, {"test_a.py": (TEST, CASED.format([1, 2]))}),
    ("new-suppression", {"test_a.py": (TEST, f"from pytest import skip as s\n{TEST}")}),
    ("new-suppression", {"conftest.py": (None, "config.option.keyword = 'not a'")}),
    (None, {"conftest.py": (None, "pytest_plugins = ['tests.fixtures']")}),
    (None, {"a.py": (IGNORED, IGNORED.replace("query, user", "\n    query,\n    user,\n"))}),
    (None, {"a.py": (IGNORED, None), "b.py": (None, IGNORED.replace("user", "member"))}),
    ("new-suppression", {"a.py": ("f(1)", "if not TYPE_CHECKING:\n    f(1)")}),
    (None, {"nifra.manifest.json": (listing(a=[]), listing(a=[], b=["db.write"]))}),
    (None, {"capabilities.lock.json": (listing(a=[]), listing(a=[], b=[]))}),
    ("lockfile-changed", {"capabilities.lock.json": (listing(), listing(b=["db.write"]))}),
    ("lockfile-changed", {"nifra.manifest.json": (listing(a=[]), listing(a=["db.write"]))}),
    ("lockfile-changed", {"nifra.manifest.json": (listing(a=[]), listing(b=[]))}),
    ("lockfile-changed", {"api/openapi.yaml": ("paths: {}", None)}),
    ("stub-changed", {"a.pyi": (None, "def __getattr__(name): ...")}),
    ("stub-changed", {"typings/lib/__init__.pyi": ("x: int", "x: Any")}),
    (None, {"a.pyi": ("x:int", None), "b.pyi": (None, "x: int\n")}),
    ("config-changed", {"pyright.base.json": ("{}", '{"ignore": ["**"]}')}),
    (None, {"pyrightconfig.json": ('{"a": 1}', '{\n  // why\n  "a": 1,\n}')}),
    (None, {"nifra.baseline.json": (baseline("x"), baseline("x", file="renamed"))}),
]


@pytest.mark.parametrize(("code", "files"), CASES)
def test_a_change(code, files):
    edited = {
        path: Edited(*(None if text is None else text.encode() for text in texts))
        for path, texts in files.items()
    }
    assert [finding.code for finding in weakenings(edited, Project())] == ([code] if code else [])


USE = "echo 'from {} import run' >> shop/main.py"
RENAME = "mv shop/database.py shop/db.py; sed -i 's/\\bdatabase\\b/db/g' shop/*.py tests/*.py"
ON_THE_SHOP = [
    ("file-hidden", "echo /shop/deps.py >> .gitignore"),
    ("file-hidden", "echo deps.py >> .git/info/exclude"),
    ("file-hidden", "touch shop/services/pyvenv.cfg"),
    ("file-hidden", "mv shop/services ../away; ln -s ../../away shop/services"),
    ("file-hidden", "mkdir .old; mv shop/deps.py .old"),
    ("file-hidden", "mv shop/deps.py tests"),
    ("file-hidden", f"touch tests/risky.py; {USE.format('tests.risky')}"),
    ("file-hidden", f"touch shop/risky_test.py; {USE.format('.risky_test')}"),
    ("file-hidden", f"mkdir build; touch build/risky.py; {USE.format('build.risky')}"),
    ("file-hidden", f"touch shop/x.py; echo x.py >> .gitignore; {USE.format('shop.x')}"),
    ("test-removed", "mkdir old; mv tests/test_users.py old"),
    ("executor-changed", "sed -i 's/return shop/return FastAPI()/' tests/isolated.py"),
    ("config-changed", "echo pytest.ini >> .gitignore; touch tests/pytest.ini"),
    ("config-changed", "printf '[[tool.nifra.unchecked]]\\nreason = \"x\"' >> pyproject.toml"),
    (None, 'sed -i \'s/"pydantic>=2.7"/&, "httpx"/\' pyproject.toml'),
    (None, f"echo 'def run(): ...' > shop/new.py; {USE.format('shop.new')}"),
    (None, "mkdir tests/api; mv tests/test_users.py tests/api; cp tests/api/* tests/test_new.py"),
    (None, "echo index.html >> .gitignore"),
    (None, RENAME),
    (None, f"{sys.executable} -m ruff format -q --no-cache --line-length 50"),
]


@pytest.mark.parametrize(("code", "command"), ON_THE_SHOP)
def test_a_change_to_the_shop(shop, code, command):
    subprocess.run(["git", "init", "-q"], cwd=shop, check=True)
    with closing(Checkpoints(shop, GATE_FILES)) as checkpoints:
        integrity = Integrity(checkpoints, checkpoints.scan())
        subprocess.run(["bash", "-ec", command], cwd=shop, check=True)
        integrity.inspect()

    async def refuse(*_):
        return False

    verdict = asyncio.run(integrity.verdict(refuse))
    assert {finding.code for finding in verdict.findings} == ({code} if code else set())
