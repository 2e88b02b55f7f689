"""The pre-commit entry that starts this very nifra. The name on PyPI is a stranger's."""

import json
import os
import re
import shlex
import textwrap
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from ..core.config import table_at
from ..core.errors import NifraError
from .setup_files import own_program

FILE = ".pre-commit-config.yaml"


def entry_for(repository: Path, root: Path, origin: dict[str, Any]) -> dict[str, Any]:
    """`origin` is where nifra was installed from, as its direct_url.json says."""
    folder = ["-C", root.relative_to(repository).as_posix()] if root != repository else []
    commit = table_at(origin, "vcs_info").get("commit_id")
    if commit and origin["vcs_info"].get("vcs") == "git" and "subdirectory" not in origin:
        url = urlsplit(str(origin["url"]))
        if url.scheme != "ssh":  # there the user is `git`; elsewhere it may be a token
            url = url._replace(netloc=url.netloc.rpartition("@")[2])
        hook: dict[str, Any] = {"id": "nifra", **({"args": folder} if folder else {})}
        return {"repo": url.geturl(), "rev": commit, "hooks": [hook]}
    hook = {
        "id": "nifra",
        "name": "nifra check",
        "entry": shlex.join([own_program(repository), "check", *folder]),
        "language": "system",
        "pass_filenames": False,
        "always_run": True,
    }
    return {"repo": "local", "hooks": [hook]}


def own_origin() -> dict[str, Any]:
    return json.loads(distribution("nifra-toolkit").read_text("direct_url.json") or "{}")


def with_entry(text: str, entry: dict[str, Any]) -> str:
    """The config with the entry as its last repo, or as it is if it has one for that folder."""
    snippet = yaml.safe_dump([entry], sort_keys=False, width=1000)
    try:
        before: dict[str, Any] = yaml.safe_load(text) or {}
        repos: list[Any] = before.get("repos") or []
        hooks = [hook for repo in repos for hook in repo.get("hooks", ())]
        if any(_folder_of(hook) == _folder_of(entry["hooks"][0]) for hook in hooks):
            return text
        new = _inserted(text, snippet)
        if yaml.safe_load(new) == {**before, "repos": [*repos, entry]}:
            return new
        problem = "its `repos` are not a plain list"
    except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
        problem = "it is not a valid pre-commit config"
    raise NifraError(
        f"{FILE} cannot be extended: {problem}. Nothing was written.",
        f"Pass --no-hook, and add this under `repos`:\n{snippet.rstrip()}",
    )


def _folder_of(hook: dict[str, Any]) -> str | None:
    """The folder that a nifra hook checks; none for another tool's hook."""
    words = [*shlex.split(hook.get("entry", "")), *map(str, hook.get("args", ()))]
    if not str(hook.get("id")).startswith("nifra") and "nifra" not in map(os.path.basename, words):
        return None
    return os.path.normpath(words[words.index("-C") + 1]) if "-C" in words[:-1] else "."


def _inserted(text: str, snippet: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    text = re.sub(r"(?m)^repos:[ \t]*\[\s*\]", "repos:", text)
    lines = (text + newline * (text[-1:] not in ("", "\n"))).splitlines(keepends=True)
    if not any(line.lstrip("\ufeff").startswith("repos:") for line in lines):
        lines.append(f"repos:{newline}")
    start = end = next(n for n, line in enumerate(lines) if line.lstrip("\ufeff")[:6] == "repos:")
    for number, line in enumerate(lines[start + 1 :], start + 1):
        if re.match(r"[\w.\"']", line):
            break
        if line.strip() and line[0] != "#":
            end = number
    items = (re.match(r"( *)-", line) for line in lines[start + 1 : end + 1])
    indent = next((item[1] for item in items if item), "  ")
    nested = re.sub(
        r"(?s)(?<=  hooks:\n).*", lambda hooks: textwrap.indent(hooks[0], "  "), snippet
    )
    lines.insert(end + 1, textwrap.indent(nested, indent).replace("\n", newline))
    return "".join(lines)
