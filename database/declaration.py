"""The declared database, and where it is. Nothing here connects to it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..core.config import DevDatabase, load_config
from ..core.dotenv_files import app_environment
from ..core.errors import NifraError
from .refusals import Code, Refused


def declared_in(root: Path) -> DevDatabase:
    try:
        declared = load_config(root).dev_database
    except NifraError as error:
        raise Refused(Code.CONFIG, error.cause, error.remedy) from None
    if declared is None:
        raise Refused(Code.NOT_DECLARED, "The config declares no development database.")
    given = {"file": declared.file, "url-env": declared.url_env}
    needed, foreign = given if declared.kind == "sqlite" else reversed(given)
    if not given[needed] or given[foreign]:
        message = f'kind = "{declared.kind}" needs `{needed}`, and takes no `{foreign}`.'
        raise Refused(Code.CONFIG, message)
    return declared


def location_of(declared: DevDatabase, root: Path, env_files: Sequence[Path]) -> str:
    """The real path of a SQLite file, or the URL of a Postgres database."""
    if declared.file:
        return _file_inside(root, declared.file, declared.allow_files)
    name = declared.url_env or ""
    if not re.fullmatch(r"[\w.-]+", name):
        raise Refused(
            Code.CONFIG,
            "`url-env` is not the name of a variable.",
            "Put the URL in .env, and the variable's name in `url-env`.",
        )
    if url := app_environment(root, env_files).get(name, "").strip():
        return url
    raise Refused(
        Code.CONFIG,
        f"`url-env` names {name}, which is not set.",
        "Set it in .env, .env.local or the environment.",
    )


def _file_inside(root: Path, file: str, allowed: Sequence[str]) -> str:
    if "\0" in "".join((file, *allowed)):
        raise Refused(Code.CONFIG, "A path in `file` or `allow-files` holds a NUL.")
    real, *exceptions = (os.path.realpath(root / os.path.expanduser(p)) for p in (file, *allowed))
    if not Path(real).is_relative_to(root.resolve()) and real not in exceptions:
        raise Refused(Code.OUTSIDE_ROOT, f"`{file}` is {real}, which is outside the project.")
    if not os.path.isfile(real):
        raise Refused(
            Code.DRIVER,
            f"`{file}` is not a file.",
            "Create the database, as by running the app's migrations, or correct `file`.",
        )
    return real
