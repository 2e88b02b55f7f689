"""Each recipe passes `nifra check`, and does what it says when it is run."""

import os
import re
import subprocess
import sys
from pathlib import Path

from nifra import corpus_gen

CHECKS = sorted((Path(__file__).parent / "recipes").glob("check_*.py"))
RECIPES = {
    f"{page.parent.name}_{page.stem}".replace("-", "_"): re.fullmatch(
        r"# [^`]+\n\n.+?\n```python\n(.+)```\n", page.read_text(encoding="utf-8"), re.S
    )[1]
    for page in sorted(Path(corpus_gen.__path__[0]).glob("recipes/*/*.md"))
}
DEPENDENCIES = """
anyio django djangorestframework fastapi flask httpx litestar nifra-toolkit pydantic
pydantic-settings pyjwt pytest python-multipart sqlalchemy starlette werkzeug
"""


def test_they_run(tmp_path):
    for name, code in RECIPES.items():
        (tmp_path / f"{name}.py").write_text(code)
    own_tests = [tmp_path / f"{name}.py" for name, code in RECIPES.items() if "def test_" in code]
    checked = re.findall(r"def test_(\w+)", "".join(file.read_text() for file in CHECKS))
    assert sorted([*checked, *(file.stem for file in own_tests)]) == sorted(RECIPES)
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "--import-mode=importlib",
        "-W",
        "error::DeprecationWarning",
    ]
    options += ["--confcutdir", CHECKS[0].parent]
    finished = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *CHECKS, *own_tests],
        env=os.environ | {"PYTHONPATH": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert int(re.search(r"(\d+) passed", finished.stdout)[1]) >= len(RECIPES)


def test_they_pass_nifra_check(project):
    """In one project, so that pyright starts once. Each Django recipe is a site of its own."""
    files = {f"{name}.py": code for name, code in RECIPES.items()}
    files |= {
        f"{name}_site.py": f"ROOT_URLCONF = {name!r}\n"
        for name, code in RECIPES.items()
        if "urlpatterns" in code
    }
    files["requirements.txt"] = "\n".join(DEPENDENCIES.split())
    project.write(files | {"nifra.toml": f"python = {sys.executable!r}"})
    for folder in Path(corpus_gen.__path__[0]).parent.glob("*/py.typed"):  # an editable install
        (project.root / "typings" / "nifra").mkdir(parents=True, exist_ok=True)
        (project.root / "typings" / "nifra" / folder.parent.name).symlink_to(folder.parent)
    result = project.json("check", "--strict")
    assert (result["typecheck"], result["diagnostics"]) == ("pass", [])
    routes = project.json("routes")
    assert routes["unresolved"] == []
    serving = {route["app"].partition(":")[0].removesuffix("_site") for route in routes["routes"]}
    idle = {"django_middleware", "litestar_testing", "nifra_rule_pack", "nifra_rule_test"}
    assert serving == RECIPES.keys() - idle
