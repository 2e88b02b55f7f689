"""Installed away from the checkout, with only its declared dependencies, nifra still works."""

import json
import shutil
import sys
import venv
from collections.abc import Callable
from importlib.metadata import distributions
from pathlib import Path

import pytest

from .checkout import ROOT, commit_all, copy_files, copy_shop, replace, run, site_packages


def wheel(source: Path) -> str:
    """Built from the sdist, so a file missing from either is missed here."""
    run(sys.executable, "-m", "build", "--outdir", source.parent / "dist", cwd=source)
    [built] = (source.parent / "dist").glob("*.whl")
    return str(built)


def git_url(source: Path) -> str:
    return f"git+{source.as_uri()}@{commit_all(source)}"


@pytest.mark.parametrize("publish", [wheel, git_url])
def test_it_checks_the_example(tmp_path: Path, publish: Callable[[Path], str]) -> None:
    source = copy_files(ROOT, tmp_path / "source")
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    run(
        *(sys.executable, "-m", "pip", "--python", environment / "bin" / "python", "install"),
        *("--no-compile", "--constraint", ROOT / "constraints.txt", publish(source)),
        cwd=tmp_path,
    )
    shutil.rmtree(source)

    [installed] = distributions(name="nifra-toolkit", path=[str(site_packages(environment))])
    top_level = {file.parts[0] for file in installed.files or ()}
    assert top_level == {"nifra", f"nifra_toolkit-{installed.version}.dist-info", ".."}
    in_wheel = {file.as_posix() for file in installed.files or ()}
    assert {
        f"nifra/{f.relative_to(ROOT).as_posix()}" for f in ROOT.glob("agent/**/*.py")
    } <= in_wheel

    shop = copy_shop(tmp_path / "shop")
    check = (environment / "bin" / "nifra", "check", "--json")
    clean = json.loads(run(*check, cwd=shop).stdout)
    assert (clean["typecheck"], clean["diagnostics"]) == ("pass", [])

    replace(shop / "shop" / "routers" / "orders.py", "@router.delete(", "@router.get(")
    broken = run(*check[:2], "--lints-only", cwd=shop, status=1)
    assert "NF-R001" in broken.stdout

    hosted = run(check[0], "agent", "--acp-command", "x", "-m", "hi", cwd=shop, status=2)
    assert "needs the extra `agent`" in hosted.stderr
