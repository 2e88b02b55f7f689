"""Which app to run, and where its imports start. Nothing of the project is imported."""

from pathlib import Path
from typing import NamedTuple

from ..analyzers.analysis import Analysis, open_analysis
from ..analyzers.python.modules import TOP, ModuleIndex
from ..core.errors import NifraError
from ..core.files import is_test_file
from ..core.progress import Progress, silent
from ..core.suggest import did_you_mean
from ..core.workspace import Workspace

_USUAL_MODULES = ("asgi", "wsgi", "main", "app")
_REMEDY = 'Name it in the config: app = "package.module:name", or a Django settings module.'
_MOST_NAMED = 10


class Target(NamedTuple):
    reference: str  # module:name, or a module alone
    folder: Path  # where it runs
    import_roots: tuple[Path, ...]  # the first comes before the installed packages


def find_target(
    workspace: Workspace, named: str = "", progress: Progress = silent, *, use_cache: bool = True
) -> Target:
    """`named` is a reference, or part of the name of an app that `nifra routes` lists."""
    with open_analysis(workspace, use_cache=use_cache, progress=progress) as analysis:
        return target_in(analysis, named)


def target_in(analysis: Analysis, named: str = "") -> Target:
    root = analysis.workspace.root
    index = ModuleIndex(analysis.snapshot.files, root.name)
    reference = named or analysis.workspace.config.app or ""
    if ":" in reference or (reference and not named):
        return locate(reference, root, index)
    table = analysis.table_record
    apps = [app for app in table.apps if named in app.name]
    apps = [app for app in apps if app.name == named] or apps
    apps = [app for app in apps if not is_test_file(app.file)] or apps
    if len(apps) == 1:
        return locate(apps[0].name, root, index, index.key_of(apps[0].file))
    if apps:
        names = ", ".join(app.name for app in apps[:_MOST_NAMED])
        raise NifraError(
            f"The project has {len(apps)} apps: {names}.", f"Choose one with `app`. {_REMEDY}"
        )
    # An app of another framework, or one whose file is broken: the child will tell.
    usual = next((name for name in _USUAL_MODULES if index.resolve(name) in index.files), None)
    if named or (usual and not (table.unresolved and index.is_package(f"{TOP}/{usual}"))):
        return locate(named or usual or "", root, index)
    gaps = "".join(f"\n{e.file}:{e.line}: {e.reason}" for e in table.unresolved[:_MOST_NAMED])
    raise NifraError(f"No app was found in {root}.{gaps}", _REMEDY)


def locate(reference: str, root: Path, index: ModuleIndex, importer: str = TOP) -> Target:
    written, colon, attribute = reference.partition(":")
    module = written.removesuffix(".py").replace("/", ".")
    key = index.resolve(module, importer)
    if key is None or key not in index.files:
        hint = did_you_mean(module, map(index.name_of, index.files))
        raise NifraError(
            f"`{reference}`: the project has no module `{module}`.",
            f"{hint}Write it as `package.module:name`.",
        )
    first = (root / key).parents[module.count(".")]
    folder = first.parent if first.name == "src" and not (first / "manage.py").exists() else first
    # A module that is run as a script imports its neighbours by their bare names.
    roots = (first, root, root / "src", root / index.folder_of(key))
    return Target(
        module + colon + attribute,
        folder if folder.is_relative_to(root) else root,
        tuple(dict.fromkeys(path for path in roots if path.is_dir())),
    )
