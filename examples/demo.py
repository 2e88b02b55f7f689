"""Runs `nifra check` on the example shop, then on a copy with a few one-line mistakes."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

SHOP = Path(__file__).resolve().parent / "shop"


class Mistake(NamedTuple):
    what: str
    code: str
    file: str
    old: str
    new: str
    reported_in: str | None = None  # where that is another file than the edited one


MISTAKES = [
    Mistake(
        "a field that the model does not have",
        "NF-C001",
        "shop/services/orders.py",
        "product.price_cents * order.quantity",
        "product.price * order.quantity",
    ),
    Mistake(
        "a copied decorator whose method was not changed",
        "NF-R001",
        "shop/routers/orders.py",
        '@router.delete("/{order_id}"',
        '@router.get("/{order_id}"',
    ),
    Mistake(
        "a fixed path below a parameter that matches it",
        "NF-R002",
        "shop/routers/products.py",
        '@router.get("")',
        '@router.get("/search")',
    ),
    Mistake(
        "a path parameter renamed in the path alone",
        "NF-R003",
        "shop/routers/users.py",
        '"/{user_id}"',
        '"/{userid}"',
    ),
    Mistake(
        "a forgotten include_router",
        "NF-R004",
        "shop/main.py",
        "api.include_router(health.router)\n",
        "",
        reported_in="shop/routers/health.py",
    ),
]


def copy_shop(parent: Path) -> Path:
    local_state = shutil.ignore_patterns(".venv", ".nifra", "node_modules", "dist", "__pycache__")
    return Path(shutil.copytree(SHOP, parent / "shop", ignore=local_state))


def make_mistake(project: Path, mistake: Mistake) -> None:
    path = project / mistake.file
    text = path.read_text(encoding="utf-8")
    if text.count(mistake.old) != 1:
        raise ValueError(f"{mistake.file} must hold {mistake.old!r} exactly once")
    path.write_text(text.replace(mistake.old, mistake.new), encoding="utf-8")


def check(project: Path) -> int:
    print("\n$ nifra check", flush=True)
    nifra = Path(sysconfig.get_path("scripts"), "nifra")
    # The shop has no environment of its own until someone makes one; this one has FastAPI.
    environment = {**os.environ, "VIRTUAL_ENV": sys.prefix}
    return subprocess.run([nifra, "check"], cwd=project, env=environment).returncode


def main() -> None:
    print("The example app, examples/shop:")
    if check(SHOP) != 0:
        sys.exit("The example should be clean.")

    print(f"\nA temporary copy, with {len(MISTAKES)} one-line mistakes:")
    with tempfile.TemporaryDirectory() as folder:
        copy = copy_shop(Path(folder))
        for mistake in MISTAKES:
            make_mistake(copy, mistake)
            print(f"\n  {mistake.file}: {mistake.what}\n    - {mistake.old.strip()}")
            if mistake.new:
                print(f"    + {mistake.new.strip()}")
        if check(copy) != 1:
            sys.exit("The copy should have failed the check.")
    print("\nThose findings are the point of the demo. On your own app: nifra check -C DIR")


if __name__ == "__main__":
    main()
