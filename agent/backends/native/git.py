"""The tool that reads from git. It needs no approval, so nothing may make it run a program."""

import os
import re

from ...secrecy import SECRET_FILES
from ...toolkit import ToolFailed
from .shell import run_bounded
from .text_files import CLOSED_FOLDERS, confined
from .tools import Call, Tool, count_field, object_schema, text_field

_SECONDS = 25
_REVISION = re.compile(r"[\w@][\w./~^@{}-]{0,200}")
_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "color.ui": "never",
    "diff.autoRefreshIndex": "false",
    "log.showSignature": "false",
    "safe.bareRepository": "explicit",  # or files that the model wrote could pass for one
    "status.relativePaths": "true",
}
_PATCH = ("--no-ext-diff", "--no-textconv", "--no-renames", "--relative", "--ignore-submodules")
_OPTIONS = {
    "status": ("--short", "--branch", "--no-renames", "--ignore-submodules"),
    "diff": _PATCH,
    "log": ("--format=%h %as %an: %s",),
    "show": (*_PATCH, "--format=medium"),
}
_LEFT_OUT = [
    *(f":(exclude,glob,icase)**/{glob}" for glob in SECRET_FILES),
    *(f":(exclude,glob,icase)**/{folder}/**" for folder in CLOSED_FOLDERS),
]


async def _git(call: Call) -> str:
    root, action = call.surroundings.root, call.arguments["action"]
    path = confined(root, call.arguments.get("path", ".")).relative_to(root).as_posix()
    words = [action, *_OPTIONS[action]]
    if action == "log":
        words.append(f"--max-count={int(call.arguments.get('limit', 20))}")
    if action != "status":
        words.append(_commits(call.arguments.get("revision") or "HEAD"))
    words += "--", f":(literal){path}", *(_LEFT_OUT if action in ("diff", "show") else ())
    await _run(call, ["rev-parse"], _SETTINGS)  # outside a repository, diff compares any two files
    # A filter is a program that git runs on a file before it compares it.
    names = (await _run(call, ["config", "--list", "--name-only", "-z"], _SETTINGS)).split("\0")
    no_filters = {name: "" for name in names if name.startswith("filter.")}
    return await _run(call, words, _SETTINGS | no_filters) or "git printed nothing."


def _commits(revision: str) -> str:
    """Never a blob, which would be shown whatever its file is named."""
    pieces = re.split(r"(\.\.\.?)", revision, maxsplit=1)
    names = [name or "HEAD" for name in pieces[::2]]
    if not all(map(_REVISION.fullmatch, names)):
        raise ToolFailed("`revision` must be a commit, branch or tag, or a range such as A..B.")
    pieces[::2] = (f"{name}^{{commit}}" for name in names)
    return "".join(pieces)


async def _run(call: Call, words: list[str], settings: dict[str, str]) -> str:
    environment = {
        **call.surroundings.environment,
        "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would fetch what it lacks
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (name, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    command = ["git", "--no-pager", "--no-optional-locks", *words]
    ran = await run_bounded(command, call.surroundings.root, environment, _SECONDS)
    if ran.fault:
        raise ToolFailed(f"{ran.output}\n{ran.fault}")
    return ran.output


TOOL = Tool(
    "git",
    "Read from git. diff compares the files with `revision`, and leaves out untracked ones.",
    object_schema(
        {"action": {"type": "string", "enum": [*_OPTIONS]}},
        {
            "revision": text_field("A commit, or a range A..B. The default is HEAD."),
            "path": text_field("Only this file or folder"),
            "limit": count_field("Commits in the log. The default is 20.", maximum=500),
        },
    ),
    "read",
    _git,
)
