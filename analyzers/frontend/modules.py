"""Which file an import means: relative paths, tsconfig paths, and packages of the workspace."""

import json
import re
from collections.abc import Iterator
from posixpath import dirname, join, normpath
from typing import Any, cast

from ...core.config import table_at
from ...core.files import SourceFile
from ...core.lenient import plain_json
from .package_json import dependencies_in, star_in

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".vue", ".d.ts")
_COMPILED = re.compile(r"\.[cm]?jsx?$")
# Set by bundlers and by generated configs, which are not read.
_USUAL_ALIASES = {"@/*": ["src/*", "*"], "~/*": ["src/*", "*"], "$lib*": ["src/lib*"]}

Json = dict[str, Any]
Options = dict[str, tuple[str, Any]]  # each with the folder of the config that sets it


def folders_above(path: str) -> Iterator[str]:
    while path:
        path = dirname(path)
        yield path


class Modules:
    def __init__(self, files: dict[str, SourceFile]) -> None:
        self._files = files
        self._documents = {
            path: parse_config(file.data) or {}
            for path, file in files.items()
            if path.endswith(".json")
        }
        self._packages = {
            str(document.get("name")): dirname(path)
            for path, document in self._documents.items()
            if path.endswith("package.json")
        }
        self._resolved: dict[tuple[str, str], str | None] = {}
        self._configs: dict[str, list[Options]] = {}
        self._inherited: dict[str, Options] = {}

    def dependencies_of(self, path: str) -> set[str]:
        """What the file's package declares, and the workspaces around it."""
        manifests = (self._documents.get(join(f, "package.json"), {}) for f in folders_above(path))
        return {name for manifest in manifests for name in dependencies_in(manifest)}

    def resolve(self, source: str, importer: str) -> str | None:
        """None for a library. Data and styles are not listed, so their paths are taken on trust."""
        key = (source, dirname(importer))
        if key not in self._resolved:
            paths = [normpath(path) for path in self._candidates(source.split("?")[0], importer)]
            assets = (path for path in paths if re.search(r"\.(json|ya?ml|s?css|sql|txt)$", path))
            found = next(filter(None, map(self._file_at, paths)), None)
            self._resolved[key] = found or next(assets, None)
        return self._resolved[key]

    def _file_at(self, path: str) -> str | None:
        stems = (_COMPILED.sub("", path), normpath(join(path, "index")))
        names = (path, *(stem + suffix for stem in stems for suffix in _SUFFIXES))
        return next((name for name in names if name in self._files), None)

    def _candidates(self, source: str, importer: str) -> Iterator[str]:
        if re.match(r"\.\.?(/|$)", source):
            yield join(dirname(importer), source)
            return
        for options in self._configs_for(importer):
            home, paths = options.get("paths", ("", None))
            if "baseUrl" in options:
                home = join(options["baseUrl"][0], str(options["baseUrl"][1]))
            yield from (join(home, target) for target in _mapped(source, paths))
            if "baseUrl" in options and not source.startswith("/"):
                yield join(home, source)
        for folder in folders_above(importer):
            if (manifest := self._documents.get(join(folder, "package.json"))) is not None:
                aliases = _USUAL_ALIASES | table_at(manifest, "imports")
                yield from (join(folder, target) for target in _mapped(source, aliases))
                break
        for name, folder in self._packages.items():
            if f"{source}/".startswith(f"{name}/"):
                manifest, rest = self._documents[join(folder, "package.json")], source[len(name) :]
                targets = [*_mapped(f".{rest}", manifest.get("exports"))]
                if not rest:
                    entries = [manifest.get(key) for key in ("exports", "module", "main")]
                    targets += _strings(entries)
                yield from (join(folder, path) for path in (*targets, f".{rest}", f"src{rest}"))

    def _configs_for(self, importer: str) -> list[Options]:
        """The nearest config, and those that it refers to."""
        for folder in folders_above(importer):
            for path in (join(folder, "tsconfig.json"), join(folder, "jsconfig.json")):
                if path in self._documents:
                    if path not in self._configs:
                        references = _strings(self._documents[path].get("references"))
                        others = (self._config_named(name, folder) for name in references)
                        self._configs[path] = [self._options(p) for p in (path, *others)]
                    return self._configs[path]
        return []

    def _config_named(self, name: str, folder: str) -> str:
        places = [join(folder, name)]
        places += [
            join(home, f".{name[len(package) :]}")
            for package, home in self._packages.items()
            if f"{name}/".startswith(f"{package}/")
        ]
        paths = (normpath(p + end) for p in places for end in ("", ".json", "/tsconfig.json"))
        return next((path for path in paths if path in self._documents), "")

    def _options(self, path: str) -> Options:
        if path not in self._inherited:
            document, folder = self._documents.get(path, {}), dirname(path)
            own = {k: (folder, v) for k, v in table_at(document, "compilerOptions").items()}
            self._inherited[path] = own  # all that a cycle of `extends` sees
            options: Options = {}
            for name in _strings(document.get("extends")):
                options |= self._options(self._config_named(name, folder))
            self._inherited[path] = options | own
        return self._inherited[path]


def parse_config(data: bytes) -> Json | None:
    """JSON with comments and trailing commas; None where it is broken."""
    text = plain_json(data.decode(json.detect_encoding(data), errors="replace"))
    try:
        return table_at(json.loads(text.strip() or "{}"))
    except (ValueError, RecursionError):
        return None


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [item for key, item in cast("Json", value).items() if key != "types"]
    if isinstance(value, list):
        return [text for item in cast("list[object]", value) for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _mapped(source: str, mapping: object) -> Iterator[str]:
    """Where patterns such as `"@/*": ["src/*"]` send the source, the most specific first."""
    patterns = table_at(mapping)
    for pattern in sorted(patterns, key=lambda p: ("*" in p, -p.find("*"))):
        if (middle := star_in(pattern, source)) is not None:
            yield from (target.replace("*", middle) for target in _strings(patterns[pattern]))
