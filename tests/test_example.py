"""The example is a working app, and nifra sees it as it runs."""

import json
import os
import sys
from pathlib import Path

import pytest

from .checkout import SCRIPTS, copy_shop, run

RUNNING_ROUTES = """
import json
from fastapi.routing import iter_route_contexts
from shop.main import app

print(json.dumps([
    [method, route.path, route.endpoint.__module__, route.endpoint.__name__]
    for route in iter_route_contexts(app.routes)
    for method in route.methods
]))
"""


@pytest.fixture
def shop(tmp_path: Path) -> Path:
    return copy_shop(tmp_path)


def test_its_own_tests_pass(shop: Path) -> None:
    summary = run(sys.executable, "-m", "pytest", "-q", cwd=shop).stdout.splitlines()[-1]
    assert "passed" in summary
    assert "skipped" not in summary


def test_check_finds_it_clean(shop: Path) -> None:
    report = json.loads(run(SCRIPTS / "nifra", "check", "--strict", "--json", cwd=shop).stdout)
    assert (report["ok"], report["typecheck"], report["diagnostics"]) == (True, "pass", [])


def test_routes_equal_its_running_router(shop: Path) -> None:
    running = json.loads(run(sys.executable, "-c", RUNNING_ROUTES, cwd=shop).stdout)
    report = json.loads(run(SCRIPTS / "nifra", "routes", "--json", cwd=shop).stdout)

    assert report["unresolved"] == []
    assert sorted(
        (r["method"], r["path"], r["handler"]) for r in report["routes"] if r["file"]
    ) == (
        sorted(
            (method, path, f"{module}.{name}")
            for method, path, module, name in running
            if module.startswith("shop.")
        )
    )


def test_its_frontend_builds_on_a_schema_that_is_current(shop: Path) -> None:
    web = shop / "web"
    schema = web / "src" / "schema.d.ts"
    committed = schema.read_text()
    schema.unlink()

    run("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", cwd=web)
    run("npm", "run", "generate", cwd=web, PATH=f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}")
    assert schema.read_text() == committed, "run `npm run generate` in examples/shop/web"

    run("npm", "run", "build", cwd=web)
    [bundle] = (web / "dist" / "assets").glob("*.js")
    assert "/api/orders/{order_id}" in bundle.read_text()
