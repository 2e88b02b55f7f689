"""Which `.d.ts` file stands for each path that a package lets others import."""

import re
from collections.abc import Collection, Iterator
from posixpath import normpath
from typing import Any, cast

from ....core.config import table_at

_CONDITIONS = ("types", "import", "default", "browser", "require", "node", "module")
_SCRIPT = re.compile(r"(?:\.d)?\.([cm]?)[jt]sx?$")


def declaration_file(path: str, files: Collection[str]) -> str | None:
    """As TypeScript finds it for a script, a path with no suffix, or a folder."""
    path = normpath(path)
    stem = _SCRIPT.sub("", path)
    beside = _SCRIPT.sub(r".d.\1ts", path)
    names = (beside, f"{stem}.d.ts", normpath(f"{path}/index.d.ts"))
    return next((name for name in names if name in files and ".d." in name), None)


def targets_of(value: Any) -> Iterator[str]:
    """In the order that an `import` in a bundled app tries them. `null` closes the path."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (target for item in cast("list[Any]", value) for target in targets_of(item))
    elif isinstance(value, dict):
        conditions = cast("dict[str, Any]", value)
        for name in sorted(conditions, key=lambda name: name not in _CONDITIONS[:3]):
            if name in _CONDITIONS:
                yield from targets_of(conditions[name])


def entries_of(manifest: dict[str, Any], files: Collection[str]) -> dict[str, str]:
    exports = manifest.get("exports")
    named = [*targets_of([manifest.get(key) for key in ("types", "typings", "main")]), "index"]
    if exports is None:
        # Any file can be imported then; those at the top are the ones that are meant to be.
        tops = {
            f"./{_SCRIPT.sub('', file)}": file
            for file in files
            if re.fullmatch(r"[^/]*\.d\.ts", file)
        }
        main = _first(named, files)
        return ({".": main} if main else {}) | {
            path: file for path, file in tops.items() if file != main
        }
    paths = table_at(manifest, "exports")
    paths = paths if any(key.startswith(".") for key in paths) else {".": exports}
    entries: dict[str, str | None] = {}
    for path in sorted(paths, key=lambda path: ("*" not in path, path.find("*"), len(path))):
        if "*" in path:
            pattern = re.compile(re.escape(path).replace(r"\*", ".+"))
            entries = {
                other: file for other, file in entries.items() if not pattern.fullmatch(other)
            }
            entries |= _expanded(path, paths[path], files)
        else:
            entries[path] = _first([*targets_of(paths[path])], files)
    return {path: file for path, file in sorted(entries.items()) if file}


def _first(targets: list[str], files: Collection[str]) -> str | None:
    return next(filter(None, (declaration_file(target, files) for target in targets)), None)


def _expanded(path: str, value: Any, files: Collection[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for target in targets_of(value):
        is_open = target.endswith("*")
        declared = normpath(_SCRIPT.sub(r".d.\1ts", target))
        pattern = re.compile(re.escape(declared).replace(r"\*", "(.+)"))
        for file in files if "*" in target else ():
            if ".d." in file and (matched := pattern.fullmatch(file)):
                middle = _SCRIPT.sub(r".\1js", matched[1]) if is_open else matched[1]
                found.setdefault(path.replace("*", middle), file)
    return found
