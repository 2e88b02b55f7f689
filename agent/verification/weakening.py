"""Changes that make a gate ask for less, found by comparing the files before and after a turn."""

import configparser
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from ...analyzers.openapi_files import MANIFEST
from ...core.config import CONFIG_FILE, PYPROJECT, parse_toml, table_at
from ...core.lenient import plain_json
from ...ladder.capabilities import LOCKFILE
from ...rules.baseline import BASELINE_FILE
from ..protocol import Finding
from .hidden_code import changed_executor, hidden_code
from .lost_tests import lost_tests
from .silencers import new_silencers
from .sources import Edited, Weakening, text_of

_PYTEST_SECTIONS = ("pytest", "tool:pytest")
_INI_FILES = ("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")
_TOML_FILES = (CONFIG_FILE, "pytest.toml", ".pytest.toml")
_ACCEPTED = (LOCKFILE.name, MANIFEST)
GATE_FILES = (PYPROJECT, *_TOML_FILES, *_INI_FILES, "pyrightconfig.json", BASELINE_FILE, *_ACCEPTED)
"""The gates read these even where git ignores them."""
_OPENAPI = re.compile(r"(^|/)openapi\.(json|ya?ml)$")
_OF_PYRIGHT = re.compile(r"pyright.*\.json")  # also one that pyrightconfig.json extends


class Project(NamedTuple):
    read: Callable[[str], bytes | None] = lambda _: None
    """A file as it was before the change."""
    is_skipped: Callable[[str], bool] = lambda _: False
    """Whether there is such a file now, and the rules do not read it."""


def weakenings(files: Mapping[str, Edited], project: Project) -> list[Finding]:
    if not files:
        return []
    invariants = table_at(_nifra_settings(project.read), "invariants")
    found = (
        *(one for path, file in files.items() for one in _of_settings(path, file)),
        *_deleted_descriptions(files),
        *changed_executor(files, str(invariants.get("executor", ""))),
        *hidden_code(files, project.is_skipped),
        *new_silencers(files),
        *lost_tests(files, _test_paths(project.read)),
    )
    return [Finding("integrity", *one, fix="Put it back, and mend the code.") for one in found]


def _nifra_settings(read: Callable[[str], bytes | None]) -> dict[str, Any]:
    if (own := read(CONFIG_FILE)) is not None:
        return table_at(_settings(CONFIG_FILE, own))
    return table_at(_settings(PYPROJECT, read(PYPROJECT)), "nifra")


def _test_paths(read: Callable[[str], bytes | None]) -> list[str]:
    for name in (*_TOML_FILES[1:], *_INI_FILES[:2], PYPROJECT, *_INI_FILES[2:]):
        settings = _settings(name, read(name))
        for keys in (("pytest", "ini_options"), ("pytest",), ("tool:pytest",)):
            if paths := table_at(settings, *keys).get("testpaths"):
                return re.findall(r"[^\s,'\"\[\]]+", str(paths))
    return []


def _of_settings(path: str, file: Edited) -> Iterator[Weakening]:
    name = path.rpartition("/")[2]
    if name not in GATE_FILES and not _OF_PYRIGHT.fullmatch(name):
        return
    old, new = _settings(name, file.old), _settings(name, file.new)
    if name == BASELINE_FILE:
        if added := (_baseline_entries(new) - _baseline_entries(old)).total():
            yield Weakening("baseline-grown", f"the baseline accepts {added} more", path)
    elif name in _ACCEPTED:
        if old != new and not _only_gains_routes(old, new, with_effects=name == MANIFEST):
            yield Weakening("lockfile-changed", "what the project has accepted was changed", path)
    elif old != new:
        yield Weakening("config-changed", "the settings of a gate were changed", path)


class _Listing(msgspec.Struct):
    routes: list[dict[str, Any]]
    schemas: dict[str, Any] = {}


def _only_gains_routes(old: Any, new: Any, *, with_effects: bool) -> bool:
    """A new route breaks no promise. What it may do is for a person to accept, in the lockfile."""
    try:
        before, after = (msgspec.convert(document, _Listing) for document in (old, new))
    except msgspec.ValidationError:
        return False
    was, now = (
        {repr([r.get("method"), r.get("path")]): r for r in d.routes} for d in (before, after)
    )
    is_kept = was.items() <= now.items() and before.schemas.items() <= after.schemas.items()
    return is_kept and (with_effects or not any(now[r].get("effects") for r in now.keys() - was))


def _deleted_descriptions(files: Mapping[str, Edited]) -> Iterator[Weakening]:
    """Without its OpenAPI file, the code has nothing to drift from."""
    kept = {file.new for file in files.values()}
    for path, file in files.items():
        if _OPENAPI.search(path) and file.new is None and file.old not in kept:
            yield Weakening("lockfile-changed", "the description of the API was deleted", path)


def _settings(name: str, data: bytes | None) -> Any:
    """What a gate reads of the file, whatever its layout."""
    is_shared = name in (PYPROJECT, "tox.ini", "setup.cfg")
    if data is None:
        return {} if is_shared else None  # an empty nifra.toml or pytest.ini hides the others
    try:
        if name == PYPROJECT:
            tools = table_at(parse_toml(data), "tool")
            return {tool: tools[tool] for tool in ("nifra", "pyright", "pytest") if tool in tools}
        if name in _TOML_FILES:
            return parse_toml(data)
        if name in _INI_FILES:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text_of(data))
            return {s: dict(parser[s]) for s in _PYTEST_SECTIONS if parser.has_section(s)}
        return msgspec.json.decode(plain_json(text_of(data)))
    except (ValueError, RecursionError, configparser.Error):
        return text_of(data).split()


class _Accepted(msgspec.Struct):
    code: str
    fingerprint: str
    count: int


class _Baseline(msgspec.Struct):
    findings: list[_Accepted]


def _baseline_entries(document: Any) -> Counter[tuple[str, str]]:
    """Whatever their file, which may be renamed. A damaged baseline fails `check` by itself."""
    entries: Counter[tuple[str, str]] = Counter()
    try:
        for entry in msgspec.convert(document, _Baseline).findings:
            entries[entry.code, entry.fingerprint] += entry.count
    except msgspec.ValidationError:
        pass
    return entries
