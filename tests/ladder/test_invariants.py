"""L4 on apps with planted faults, in each framework, and on the example."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from ..checkout import copy_shop
from ..support.project import Project

APPS = Path(__file__).with_name("invariants_apps")


def planted(project: Project, name: str) -> list[tuple[str, str]]:
    """Copies the app into the project, and gives the faults that its comments name."""
    shutil.copy(APPS / "nifra.toml", project.root)
    if (APPS / name).is_dir():
        shutil.copytree(APPS / name, project.root / name)
        project.write({"isolated.py": f"from {name}.isolated import app\n"})
    else:
        shutil.copy(APPS / f"{name}.py", project.root)
        project.write({"isolated.py": f"from {name} import app\n"})
    source = "".join(file.read_text() for file in project.root.rglob("*.py"))
    return sorted(re.findall(r"# fault: (\w+ \S+) ([\w-]+)", source))


@pytest.mark.parametrize("name", ["tracker", "kennel", "library", "notes", "hotel"])
def test_every_fault_is_found_once_and_nothing_else(project: Project, name: str) -> None:
    faults = planted(project, name)
    report = project.json("invariants")

    assert faults
    assert sorted((f["route"], f["invariant"]) for f in report["failures"]) == faults
    assert (report["ok"], report["gaps"]) == (False, [])
    assert all("--replay" in failure["replay"] for failure in report["failures"])

    longest = max(report["failures"], key=lambda failure: len(failure["replay"]))
    assert project.json(*shlex.split(longest["replay"])[1:])["failures"] == [longest]


def test_the_same_seed_gives_the_same_result_though_the_ids_are_random(project: Project) -> None:
    planted(project, "library")
    first, second = (project.run("invariants", "--seed", "7", "--json") for _ in range(2))
    assert first.stdout == second.stdout
    assert (first.exit_code, json.loads(first.stdout)["seed"]) == (1, 7)
    assert not (project.root / ".hypothesis").exists()


def test_one_route_is_tested_with_ids_from_others(project: Project) -> None:
    planted(project, "tracker")
    route = "GET /projects/{project_id}/forecast"
    output = project.run("invariants", "--route", route).stdout

    assert f"{route} no-server-error\n  ZeroDivisionError" in output
    assert "request GET /projects/1/forecast?days_off=14\n" in output
    assert output.endswith("to 1 route: 1 failure, 0 gaps.\n")


def test_the_example_holds(tmp_path: Path) -> None:
    shop = copy_shop(tmp_path)
    result = Project(shop).run("invariants", "--json")
    report = json.loads(result.stdout)

    assert (report["failures"], report["gaps"], result.exit_code) == ([], [], 0)
    assert report["requests"] > 500
    assert not (shop / "shop.db").exists()
