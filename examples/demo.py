"""Runs nifra on the example shop, then on copies with a few small mistakes."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from mistakes import MISTAKES, Mistake

SHOP = Path(__file__).resolve().parent / "shop"
SHOWN = ("NF-C001", "NF-C005", "NF-R002", "NF-S008", "NF-S009")


def nifra(project: Path, *arguments: str) -> int:
    print(f"\n$ nifra {' '.join(arguments)}", flush=True)
    program = Path(sysconfig.get_path("scripts"), "nifra")
    # The shop has no environment of its own until someone makes one; this one has FastAPI.
    environment = {**os.environ, "VIRTUAL_ENV": sys.prefix}
    return subprocess.run([program, *arguments], cwd=project, env=environment).returncode


def show(mistakes: list[Mistake], *arguments: str) -> None:
    print("\nA temporary copy, with:")
    local_state = shutil.ignore_patterns(".venv", ".nifra", "node_modules", "dist", "__pycache__")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(SHOP, Path(folder, "shop"), ignore=local_state))
        for mistake in mistakes:
            mistake.make(copy)
            print(f"  - {mistake.what}, in {mistake.file}")
        if nifra(copy, *arguments) != 1:
            sys.exit("The copy should have failed.")


def main() -> None:
    print("The example app, examples/shop:")
    if nifra(SHOP, "check") != 0:
        sys.exit("The example should be clean.")
    show([mistake for mistake in MISTAKES if mistake.says in SHOWN], "check")
    show([mistake for mistake in MISTAKES if mistake.level == 1], "levels", "--min", "2")
    print("\nThose findings are the point of the demo. On your own app: nifra check -C DIR")


if __name__ == "__main__":
    main()
