"""The hooks, through the real pre-commit, from a git URL."""

import json
import sys
from pathlib import Path

from .checkout import ROOT, commit_all, copy_files, copy_shop, replace, run


# One test, because building the hook's environment is most of its time.
def test_the_hooks_check_the_whole_app_against_its_own_environment(tmp_path: Path) -> None:
    source = copy_files(ROOT, tmp_path / "source")
    hooks = [{"id": "nifra"}, {"id": "nifra-lints"}]
    config = {"repos": [{"repo": source.as_uri(), "rev": commit_all(source), "hooks": hooks}]}
    shop = copy_shop(tmp_path / "shop")
    (shop / ".pre-commit-config.yaml").write_text(json.dumps(config))
    commit_all(shop)
    home = tmp_path / "pre-commit"

    def hook(name: str, *, status: int) -> str:
        return run(
            *(sys.executable, "-m", "pre_commit", "run", name, "--files", "README.md"),
            cwd=shop,
            status=status,
            PRE_COMMIT_HOME=str(home),
            PIP_CONSTRAINT=(ROOT / "constraints.txt").as_uri(),
        ).stdout

    # Only a checker that sees FastAPI knows that this parameter does not exist.
    health = shop / "shop" / "routers" / "health.py"
    replace(health, "APIRouter(tags=", "APIRouter(labels=")
    output = hook("nifra", status=1)
    assert "NF-C001" in output
    assert 'No parameter named "labels"' in output
    assert "could not be resolved" not in output
    assert "Passed" in hook("nifra-lints", status=0)

    [packages] = home.glob("repo*/py_env-*/lib/*/site-packages")
    assert not (packages / "fastapi").exists()

    replace(health, "APIRouter(labels=", "APIRouter(tags=")
    assert "Passed" in hook("nifra", status=0)

    replace(shop / "shop" / "routers" / "orders.py", "@router.delete(", "@router.get(")
    assert "NF-R001" in hook("nifra-lints", status=1)
