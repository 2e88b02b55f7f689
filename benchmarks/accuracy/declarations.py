"""Holds what `nifra types` offers against Python's own imports and TypeScript's own checker.

Unlike nifra, this imports the packages. Run it only on those that you trust.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from nifra.core.workspace import open_workspace
from nifra.corpus_gen.declarations.environment import Environment
from nifra.corpus_gen.declarations.rendering import signatures_text
from nifra.corpus_gen.packages import Package, Packages
from nifra.corpus_gen.store import Store

PYTHON = (
    *("anyio", "attrs", "click", "cryptography", "django", "fastapi", "flask", "httpx"),
    *("litestar", "msgspec", "networkx", "pydantic", "rich", "sqlalchemy", "starlette"),
)
NPM = ("axios@1.23.0", "hono@4.13.28", "zod@4.7.0")
TYPESCRIPT = "typescript@5.9.3"
LEAST_FOUND = 0.98
HERE = Path(__file__).parent


def measure(packages: Packages, package: Package) -> dict:
    environment = Environment(packages, Store(packages.workspace.root))
    offers = [
        {
            "name": found.name,
            "module": module,
            "import": found.statement.replace("{module}", module),
            "signatures": signatures_of(found) if module == found.modules[0] else {},
        }
        for found in environment.public(package)
        for module in found.modules
    ]
    is_python = package.ecosystem == "python"
    probe = [packages.interpreter.path, "-I", HERE / "probe.py"]
    done = subprocess.run(
        probe if is_python else ["node", HERE / "probe.cjs"],
        input=json.dumps(
            {"package": package.name, "modules": [*package.modules.values()], "offers": offers}
        ),
        cwd=packages.workspace.root,
        capture_output=True,
        text=True,
        timeout=900,
    )
    if done.returncode:
        sys.exit(f"The probe failed for {package.name}:\n{done.stderr[-2000:]}")
    result = json.loads(done.stdout.splitlines()[-1])
    wanted = result.pop("documented")
    result["missed"] = [f"{module}.{n}" for module, n in wanted if not environment.at(module, n)]
    return {"offers": len(offers), "apart": ""} | result | {"documented": len(wanted)}


def signatures_of(found) -> dict[str, str]:
    """By attribute; the name's own under the empty one."""
    if found.kind == "function":
        return {"": signatures_text(found.signatures, notes=False)}
    methods = (
        member
        for member in (found.members if found.kind == "class" else ())
        if member.kind == "method" and is_from_a_package(member.inherited_from)
    )
    return {method.name: signatures_text(method.signatures, notes=False) for method in methods}


def is_from_a_package(base: str) -> bool:
    """The standard library is described by typeshed, whose parameter names are its own."""
    return not base or ("." in base and base.partition(".")[0] not in sys.stdlib_module_names)


def report(root: Path, names: list[str], *, details: bool) -> bool:
    packages = Packages(open_workspace(root))
    print("| package | imports work | signatures agree | documented names found | counted apart |")
    print("| --- | --- | --- | --- | --- |")
    holds, faults = True, []
    for name in names:
        package = packages.named(name) or sys.exit(f"{name} is not installed.")
        result = measure(packages, package)
        pairs = (("offers", "broken"), ("compared", "different"), ("documented", "missed"))
        cells = (f"{result[whole] - len(result[bad])} of {result[whole]}" for whole, bad in pairs)
        print("|", package.name, package.version, "|", " | ".join([*cells, result["apart"]]), "|")
        faults += (f"{bad}: {fault}" for _, bad in pairs for fault in result[bad])
        holds &= not result["broken"] and not result["different"] and result["documented"] > 0
        holds &= len(result["missed"]) <= (1 - LEAST_FOUND) * result["documented"]
    print(*(faults if details else ()), sep="\n")
    return holds


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: 15 Python and 3 npm packages")
    parser.add_argument("-C", type=Path, help="a project that has them (npm: with typescript)")
    parser.add_argument("--details", action="store_true", help="list each fault")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = arguments.C or Path(folder)
        if not arguments.C:
            (root / "nifra.toml").write_text(f"python = {json.dumps(sys.executable)}\n")
            (root / "package.json").write_text("{}")
        if not arguments.C and not arguments.names:
            install = ["npm", "install", "--silent", "--ignore-scripts", TYPESCRIPT, *NPM]
            subprocess.run(install, cwd=root, check=True)
        names = arguments.names or [*PYTHON, *(name.rpartition("@")[0] for name in NPM)]
        return report(root, names, details=arguments.details)


if __name__ == "__main__":
    sys.exit(not main())
