"""Rule packs, installed from a wheel and run by a real nifra process."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ..support.project import NIFRA, fastapi_app

PAGE = (Path(__file__).parents[2] / "docs/rule-packs.md").read_text()
RULE = re.findall(r"^````python\n(.*?)^````", PAGE, re.M | re.S)[0]
TEST = re.findall(r"^```python\n(import pytest.*?)^```", PAGE, re.M | re.S)[0]
METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: acme-rules\nVersion: 1.0\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[nifra.rules]\nacme = acme_rules\n",
    "RECORD": "",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    wheel = folder / "acme_rules-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("acme_rules/__init__.py", "")
        for name, text in METADATA.items():
            archive.writestr(f"acme_rules-1.0.dist-info/{name}", text)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-index", wheel]
    subprocess.run([*install, "--target", folder / "site"], check=True)
    return folder / "site"


@pytest.fixture
def run(site, project):
    project.write({"app.py": fastapi_app("/v1/a", "/b")})

    def with_rule(source, command=(NIFRA, "check", "--lints-only")):
        (site / "acme_rules/unversioned_path.py").write_text(source)
        variables = {**os.environ, "PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run(
            command, cwd=project.root, env=variables, capture_output=True, text=True
        )

    return with_rule


def test_the_documented_rule_reports_and_an_edit_to_it_is_not_hidden_by_the_cache(run):
    assert project_codes(run(RULE)) == ["ACME-001"]
    assert project_codes(run(RULE.replace('startswith("/v1/")', 'startswith("/")'))) == []


def project_codes(done):
    return re.findall(r"^error\[(.*?)\]", done.stdout, re.M)


def test_the_documented_test_passes(run, project):
    project.write({"test_rules.py": TEST})
    assert "2 passed" in run(RULE, [sys.executable, "-m", "pytest", "-q"]).stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (RULE.replace("ACME-001", "NF-X001"), "reserved"),
        (RULE.replace("unversioned-path", "duplicate-route"), "which nifra already has"),
        (RULE + RULE.replace("def check", "def again"), "which acme-rules already has"),
        ("import missing_module", "cannot be loaded: ModuleNotFoundError"),
        ("", "declares no rule"),
    ],
    ids=["reserved", "built in", "twice", "import", "empty"],
)
def test_a_broken_pack_is_a_clear_error(run, source, words):
    done = run(source)
    assert done.returncode == 2 and words in done.stderr
    assert "acme-rules" in done.stderr and "Traceback" not in done.stderr


def test_a_checkout_cannot_bring_its_own_pack(run, project):
    project.write(
        {
            "local-1.dist-info/entry_points.txt": "[nifra.rules]\nlocal = local\n",
            "local.py": "open('ran', 'w')",
        }
    )
    assert project_codes(run(RULE)) == ["ACME-001"]
    assert not (project.root / "ran").exists()


def test_a_rule_that_crashes_fails_the_check_and_keeps_its_baseline(run, project):
    update = [NIFRA, "check", "--lints-only", "--update-baseline"]
    assert run(RULE, update).returncode == 0
    done = run(RULE.replace("project.routes", "project.rutes"), update)
    assert done.returncode == 1 and "rutes" in done.stdout
    assert run(RULE).returncode == 0
