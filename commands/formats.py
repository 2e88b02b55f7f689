"""Diagnostics for CI systems: SARIF 2.1.0, and GitHub's workflow commands."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..core.diagnostics import Diagnostic
from ..core.files import Snapshot, read_source
from ..core.workspace import repository_of
from ..rules.baseline import is_acceptable, keys_of
from ..rules.definition import Rule
from ..rules.registry import all_rules
from .terminal import plain

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def github(diagnostics: list[Diagnostic], root: Path) -> Iterator[str]:
    prefix = _prefix(root)
    for found in diagnostics:
        place = {"file": prefix + found.file, "line": found.line, "col": found.column}
        properties = {**(place if found.file != "." else {}), "title": f"{found.code} {found.rule}"}
        head = ",".join(f"{k}={str(v).translate(_IN_PROPERTY)}" for k, v in properties.items())
        lines = [
            # The job's log shows only this text, so it repeats the place.
            f"{prefix}{found.file}:{found.line}: " * (found.file != ".") + found.message,
            *(f"{prefix}{e.file}:{e.line}: {e.message}" for e in found.evidence),
            f"fix: {found.fix.description}",
        ]
        text = "\n".join(lines).translate(_IN_MESSAGE)
        yield plain(f"::{found.severity} {head}::{text}")


def sarif(diagnostics: list[Diagnostic], root: Path) -> str:
    prefix, rules = _prefix(root), all_rules()
    # That a check could not run is no result: it has no place, which code scanning would refuse.
    placed = [found for found in diagnostics if is_acceptable(found)]
    failures = [
        {"level": "error", "message": _message(f"{found.message}\n{found.fix.description}")}
        for found in diagnostics
        if not is_acceptable(found)
    ]
    paths = {found.file for found in placed}
    sources = Snapshot({path: read_source(str(root / path), path) for path in paths})
    seen = Counter[object]()
    results: list[dict[str, Any]] = []
    for found, key in zip(placed, keys_of(placed, sources), strict=True):
        seen[key] += 1
        related = [
            {"id": number, "message": _message(e.message), **_location(prefix + e.file, e.line)}
            for number, e in enumerate(found.evidence)
        ]
        results.append(
            {
                "ruleId": found.code,
                "ruleIndex": [*rules].index(found.code),
                "level": found.severity,
                "message": _message(f"{found.message}\nFix: {found.fix.description}"),
                "locations": [_location(prefix + found.file, found.line, found.column)],
                "relatedLocations": related,
                "partialFingerprints": {"nifra/v1": f"{key.fingerprint}:{seen[key]}"},
            }
        )
    driver = {"name": "nifra", "version": version("nifra-toolkit")}
    run = {
        "tool": {"driver": {**driver, "rules": [*map(_descriptor, rules.values())]}},
        "invocations": [
            {"executionSuccessful": not failures, "toolExecutionNotifications": failures}
        ],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _prefix(root: Path) -> str:
    """CI systems want paths from the top of the repository."""
    return "".join(f"{part}/" for part in root.relative_to(repository_of(root)).parts)


def _message(text: str) -> dict[str, str]:
    """SARIF reads `{0}` as a placeholder, and `[text](1)` as a link."""
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text).replace("](", "] (")}


def _location(path: str, line: int, column: int = 1) -> dict[str, Any]:
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": max(line, 1), "startColumn": max(column, 1)},
        }
    }


def _descriptor(rule: Rule) -> dict[str, Any]:
    summary = rule.summary or rule.name
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": rule.page.partition("\n## ")[0].strip() or summary},
        "help": {"text": summary, "markdown": rule.page or summary},
        "defaultConfiguration": {"level": rule.level},
        "properties": {"tags": ["security"] if rule.code.startswith("NF-S") else []},
    }
