"""Which changes weaken a gate, and which only look as if they did."""

import json

import pytest

from nifra.agent.verification.weakening import Edited, weakenings


def baseline(*fingerprints):
    entries = [{"file": "a", "code": "C", "fingerprint": f, "count": 1} for f in fingerprints]
    return json.dumps({"version": 1, "findings": entries})


TEST = "def test_a():\n    assert f()\n"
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
]


@pytest.mark.parametrize(("code", "files"), CASES)
def test_a_change(code, files):
    edited = {
        path: Edited(*(None if text is None else text.encode() for text in texts))
        for path, texts in files.items()
    }
    assert [finding.code for finding in weakenings(edited)] == ([code] if code else [])


def test_hiding_source_from_git_hides_it_from_the_gates():
    hidden = Edited(b"", b"", is_newly_ignored=True)
    found = weakenings({"app/admin.py": hidden, "debug.log": hidden})
    assert [(finding.code, finding.file) for finding in found] == [("file-hidden", "app/admin.py")]
