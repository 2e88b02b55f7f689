import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from nifra.analyzers.typecheck import Typecheck, TypecheckResult
from nifra.analyzers.typecheck.settings import default_settings
from nifra.core import processes
from nifra.core.cache import Cache
from nifra.core.files import take_snapshot
from nifra.core.workspace import open_workspace

WRONG = "x: int = ''\n"
NUMBER, TEXT = "value: int = 1\n", "value: str = 'a'\n"


@pytest.fixture
def root(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    for name in ("PYTHONPATH", "UV_PROJECT_ENVIRONMENT", "NODE_OPTIONS"):
        monkeypatch.delenv(name, raising=False)
    root = tmp_path.resolve() / ".my [app]"
    venv.create(root / ".venv", symlinks=True)
    return root


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def packages(environment: Path) -> Path:
    return next(environment.glob("lib/*/site-packages"))


def typecheck(root: Path, **options: float) -> Typecheck:
    workspace = open_workspace(root)
    return Typecheck(workspace, take_snapshot(workspace), Cache(root), **options)


def check(root: Path, **options: float) -> TypecheckResult:
    with typecheck(root, **options) as running:
        return running.result()


def places(root: Path) -> list[str]:
    result = check(root)
    assert result.failure == ""
    return [f"{problem.file}:{problem.line}" for problem in result.problems]


def uses(*modules: str) -> str:
    """One line per module, which is an error while the module's `value` is text."""
    return "".join(f"import {m}; _{i}: int = {m}.value\n" for i, m in enumerate(modules))


def test_problems_are_errors_in_english_at_character_columns(
    root: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    source = "\ufeffa: int = ''\n'😀😀'; b: int = ''\n1 == 2\nimport fastapi\nimport pkg.gone\n"
    write(root, {"main.py": source, "pkg/__init__.py": "def f(:\n"})
    problems = check(root).problems
    assert [(p.line, p.column, p.rule) for p in problems if p.file == "main.py"] == [
        (1, 10, "reportAssignmentType"),
        (2, 16, "reportAssignmentType"),
        (4, 8, "reportMissingImports"),
        (5, 8, "reportMissingImports"),
    ]
    assert "is not assignable" in problems[0].message
    assert f"fastapi is not installed for {root}/.venv/bin/python" in problems[2].message
    assert "not installed" not in problems[3].message
    assert (problems[4].file, problems[4].rule) == ("pkg/__init__.py", "")


def test_without_settings_exactly_the_source_is_checked(root: Path) -> None:
    venv.create(root / "env", symlinks=True)
    write(root, {".gitignore": "ignored.py", "nifra.toml": 'exclude = ["vendor"]'})
    names = ["a b.py", "ignored.py", "vendor/v.py", "env/e.py", "pages/[id].py"]
    write(root, dict.fromkeys(names, WRONG))
    write(root, {"bin/activate": "", "vendor.pyi": WRONG})
    (root / "pages/loop").symlink_to(root)
    assert places(root) == ["a b.py:1", "pages/[id].py:1"]


def test_thousands_of_files_take_few_patterns(root: Path) -> None:
    sources = [f"p{n % 20}/m{n}.py" for n in range(2000)]
    write(root, dict.fromkeys(sources, ""))
    settings = json.loads(default_settings(root, sources, sources, root.parent, []))
    assert len(settings["include"] + settings["exclude"]) < 10


def test_layouts_resolve(root: Path) -> None:
    files = {
        "src/shop/__init__.py": TEXT,
        "backend/api/__init__.py": TEXT + WRONG,
        "libs/one/pyproject.toml": "",
        "libs/one/src/one/__init__.py": TEXT + WRONG,
        "libs/one/json.py": "",
        "scripts/sibling.py": TEXT,
        "scripts/run.py": uses("sibling", "shop", "api", "one") + "from json import dumps",
    }
    for service, text in {"a": NUMBER, "b": TEXT}.items():
        files[f"services/{service}/pyproject.toml"] = ""
        files[f"services/{service}/app/__init__.py"] = text
        files[f"services/{service}/tests/test_app.py"] = uses("app")
    write(root, files)
    assert {problem.rule for problem in check(root).problems} == {"reportAssignmentType"}
    assert places(root) == [
        "backend/api/__init__.py:2",
        "libs/one/src/one/__init__.py:2",
        *(f"scripts/run.py:{line}" for line in (1, 2, 3, 4)),
        "services/b/tests/test_app.py:1",
    ]


def test_own_settings_with_their_venv_and_what_they_extend(root: Path) -> None:
    venv.create(root.parent / "envs/app", symlinks=True)
    write(packages(root.parent / "envs/app"), {"lib.py": TEXT})
    base = '{"venvPath": "../../envs", "venv": "app", // shared\n %s}'
    files = {
        "pyproject.toml": '[tool.pyright]\nextends = "conf/base.json"\ninclude = ["app"]',
        "conf/base.json": base % "",
        "app/main.py": uses("lib") + "import gone",
        "other.py": WRONG,
    }
    write(root, files)
    assert places(root) == ["app/main.py:1", "app/main.py:2"]
    assert "envs/app/bin/python" in check(root).problems[1].message
    write(root, {"conf/base.json": base % '"reportAssignmentType": "warning"'})
    assert places(root) == ["app/main.py:2"]


def test_settings_above_apply_only_where_they_cover_the_project(root: Path) -> None:
    write(root, {"nifra.toml": "", "main.py": "def f(x): ...\n"})
    write(root.parent, {"pyrightconfig.json": '{"typeCheckingMode": "strict", "include": ["b"]}'})
    assert places(root) == []
    project = root.rename(root.with_name("b"))
    assert set(places(project)) == {"main.py:1"}


@pytest.mark.parametrize(
    ("settings", "failure"),
    [
        ("{", "could not be parsed"),
        ('{"typeCheckingMode": "strickt"}', "typeCheckingMode"),
        ('{"extends": "gone.json"}', "gone.json"),
        ('{"exclude": ["main.py"]}', "checked none"),
    ],
)
def test_bad_settings_fail(root: Path, settings: str, failure: str) -> None:
    write(root, {"main.py": "", "pyrightconfig.json": settings})
    result = check(root)
    assert failure in result.failure
    assert "pyrightconfig.json" in result.remedy


def test_what_stops_pyright_is_a_failure_and_is_not_cached(
    root: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    write(root, {"main.py": WRONG})
    assert "did not finish" in check(root, seconds=0.01).failure
    with monkeypatch.context() as patch:
        patch.setenv("NODE_OPTIONS", "--max-old-space-size=16")
        assert "out of memory" in check(root).failure
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(root.parent))
        assert "Install Node.js" in check(root).remedy
        (root.parent / "node").symlink_to(shutil.which("true", path=os.defpath))
        assert "no report" in check(root).failure
    assert places(root) == ["main.py:1"]
    (root / ".venv/bin/python").unlink()
    (root / ".venv/bin/python").symlink_to(shutil.which("false"))
    assert "does not run as Python" in check(root).failure


@pytest.mark.parametrize("settings", ["", "[tool.pyright]"])
def test_an_unchanged_project_starts_nothing(
    root: Path, monkeypatch: pytest.MonkeyPatch, settings: str
) -> None:
    write(root, {"main.py": WRONG, "pyproject.toml": settings})
    first = check(root)
    check(root)  # the environment was too new for its search path to be kept
    write(root, {"main.py": WRONG, "server.log": "", "__pycache__/main.pyc": ""})
    monkeypatch.delattr(processes, "Child")
    assert first.problems
    assert check(root) == first


def test_a_cached_answer_imports_nothing_heavy() -> None:
    code = "import sys, nifra.analyzers.typecheck; print({'subprocess', 'shutil'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"


def test_the_cache_follows_everything_that_pyright_reads(root: Path) -> None:
    site, outside = packages(root / ".venv"), root.parent
    write(root, {"main.py": uses("generated", "stubbed", "lib", "editable", "hooked")})
    write(root, {".gitignore": "generated.py", "generated.py": NUMBER, "stubbed.py": NUMBER})
    write(
        outside, {"e/editable.py": NUMBER, "e2/editable.py": TEXT, "h/hooked/__init__.py": NUMBER}
    )
    finder = f"MAPPING: dict[str, str] = {{'hooked': '{outside}/h/hooked'}}"
    write(site, {"lib/__init__.py": NUMBER, "e.pth": f"{outside}/e"})
    write(site, {"__editable___hooked_1_finder.py": finder})
    assert places(root) == []
    edits = [
        (root, "generated.py", TEXT),
        (root, "stubbed.pyi", TEXT),
        (site, "lib/__init__.py", TEXT),
        (site, "e.pth", f"{outside}/e2"),
        (outside, "h/hooked/__init__.py", TEXT),
    ]
    for count, (folder, name, text) in enumerate(edits, 1):
        write(folder, {name: text})
        assert len(places(root)) == count, name
    shutil.rmtree(site / "lib")
    assert check(root).problems[2].rule == "reportMissingImports"
    write(site, {"lib/__init__.py": NUMBER})
    assert "main.py:3" not in places(root)


def test_an_edit_after_the_snapshot_does_not_poison_the_cache(root: Path) -> None:
    write(root, {"main.py": WRONG})
    pending = typecheck(root)
    write(root, {"main.py": ""})
    with pending:
        assert pending.result() == TypecheckResult()
    write(root, {"main.py": WRONG})
    assert places(root) == ["main.py:1"]


def test_no_project_code_runs(root: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    trap = f"open({str(root / 'ran')!r}, 'w')\n"
    names = ["json", "ast", "sitecustomize", "usercustomize", "hook"]
    write(root, {f"{name}.py": trap for name in names} | {"pyrightconfig.json": "{}"})
    write(packages(root / ".venv"), {"app.pth": f"{root}\nimport hook\n"})
    monkeypatch.setenv("PYTHONPATH", str(root))
    assert places(root) == []
    assert not (root / "ran").exists()
