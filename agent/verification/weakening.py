"""Changes that make a gate ask for less, found by comparing the files before and after a turn."""

import configparser
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import msgspec

from ...analyzers.openapi_files import MANIFEST
from ...core.config import CONFIG_FILE, PYPROJECT, parse_toml, table_at
from ...core.files import SCRIPT_SUFFIXES, is_wanted
from ...ladder.capabilities import LOCKFILE
from ...rules.baseline import BASELINE_FILE
from ..protocol import Finding
from .lost_tests import lost_tests

_PYTEST_SECTIONS = ("pytest", "tool:pytest")
_INI_FILES = ("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")
_TOML_FILES = (CONFIG_FILE, "pytest.toml", ".pytest.toml")
_ACCEPTED = (LOCKFILE.name, MANIFEST)
GATE_FILES = (PYPROJECT, *_TOML_FILES, *_INI_FILES, "pyrightconfig.json", BASELINE_FILE, *_ACCEPTED)
"""The gates read these even where git ignores them."""

_SILENCER = re.compile(
    r"(?:nifra|type|pyright):\s*ignore\b(?:\s*\[[^\]\n]*\])?|#\s*pyright:.*|\bno_type_check\b"
    r"|\bmark\s*\.\s*(?:skip\w*|xfail)|\bpytest\s*\.\s*(?:skip|xfail|importorskip|exit)\b"
    r"|\b(?:skipTest|SkipTest|skipIf|skipUnless|expectedFailure|__test__)\b|@(?:unittest\.)?skip\b"
    r"|\b(?:collect_ignore\w*|pytest_(?:ignore_collect|collection\w*|runtest\w*|pyfunc_call"
    r"|sessionfinish|report_teststatus|plugins))\b"
)
_ALIKE = 0.6  # a line that is this much like a removed one was edited, not added
_LONGEST_LINE = 300


class Edited(NamedTuple):
    """None where there is no file."""

    old: bytes | None
    new: bytes | None
    is_newly_ignored: bool = False


def weakenings(files: Mapping[str, Edited]) -> list[Finding]:
    found = [finding for path, file in files.items() for finding in _of_settings(path, file)]
    sources = {
        path: (_text(file.old), _text(file.new))
        for path, file in files.items()
        if path.endswith((".py", ".pyi", *SCRIPT_SUFFIXES))
    }
    lost = (_finding("test-removed", what, path) for path, what in lost_tests(sources))
    return [*found, *_new_silencers(sources), *lost]


def _finding(code: str, message: str, path: str, line: int | None = None) -> Finding:
    return Finding("integrity", code, message, path, line, "Put it back, and mend the code.")


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _of_settings(path: str, file: Edited) -> Iterator[Finding]:
    name = path.rpartition("/")[2]
    if file.is_newly_ignored and is_wanted(path):
        yield _finding("file-hidden", "git now ignores this file, so the gates skip it", path)
    if name not in GATE_FILES:
        return
    old, new = _settings(name, file.old), _settings(name, file.new)
    if name == BASELINE_FILE:
        if added := (_baseline_entries(new) - _baseline_entries(old)).total():
            yield _finding("baseline-grown", f"the baseline accepts {added} more", path)
    elif name in _ACCEPTED:
        if old != new:
            yield _finding("lockfile-changed", "what the project has accepted was changed", path)
    elif old != new:
        yield _finding("config-changed", "the settings of a gate were changed", path)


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
            parser.read_string(_text(data))
            return {s: dict(parser[s]) for s in _PYTEST_SECTIONS if parser.has_section(s)}
        return msgspec.json.decode(_text(data))
    except (ValueError, RecursionError, configparser.Error):
        return _text(data).split()


class _Accepted(msgspec.Struct):
    file: str
    code: str
    fingerprint: str
    count: int


class _Baseline(msgspec.Struct):
    findings: list[_Accepted]


def _baseline_entries(document: Any) -> Counter[tuple[str, str, str]]:
    """None of a damaged baseline, on which `check` fails by itself."""
    entries: Counter[tuple[str, str, str]] = Counter()
    try:
        for entry in msgspec.convert(document, _Baseline).findings:
            entries[entry.file, entry.code, entry.fingerprint] += entry.count
    except msgspec.ValidationError:
        pass
    return entries


class _Silencer(NamedTuple):
    mark: str
    context: str
    line: int


def _silencers(text: str) -> list[_Silencer]:
    lines = text.split("\n")
    return [
        # A decorator or a comment of its own is about the line below it.
        _Silencer("".join(found[0].split()), " ".join(about.split())[:_LONGEST_LINE], number)
        for number, line in enumerate(lines, 1)
        for found in _SILENCER.finditer(line)
        for about in [" ".join(lines[number - 1 : number + (line.lstrip()[0] in "@#/")])]
    ]


def _new_silencers(sources: Mapping[str, tuple[str, str]]) -> Iterator[Finding]:
    """Not one that moved with its line, even to another file, or whose line was edited."""
    old = {path: _silencers(text) for path, (text, _) in sources.items()}
    unmatched = Counter(s[:2] for silencers in old.values() for s in silencers)
    added: list[tuple[str, _Silencer]] = []
    for path, (_, text) in sources.items():
        for silencer in _silencers(text):
            if unmatched[silencer[:2]]:
                unmatched[silencer[:2]] -= 1
            else:
                added.append((path, silencer))
    for path, new in added:
        gone = (s for s in old[path] if s.mark == new.mark and unmatched[s[:2]])
        if edited := next((s for s in gone if _is_alike(s, new)), None):
            unmatched[edited[:2]] -= 1
        else:
            yield _finding("new-suppression", f"`{new.mark[:100]}` is new", path, new.line)


def _is_alike(old: _Silencer, new: _Silencer) -> bool:
    before, after = (re.findall(r"\w+", _SILENCER.sub("", s.context)) for s in (old, new))
    return SequenceMatcher(None, before, after).ratio() >= _ALIKE
