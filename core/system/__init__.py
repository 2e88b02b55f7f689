"""What differs between Linux, macOS and Windows. `tests/core/test_system.py` keeps it here."""

import os
import sys

from ..errors import NifraError

IS_WINDOWS = sys.platform == "win32"
PROGRAM_SUFFIX = ".exe" if IS_WINDOWS else ""
# Any of them, since a checkout may be shared with another system.
PYTHONS_OF_AN_ENVIRONMENT = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
SCRIPT_FOLDERS = ("bin", "Scripts")


def require_posix(work: str) -> None:
    if IS_WINDOWS:
        raise NifraError(
            f"{work} needs Linux or macOS.",
            "On Windows, use WSL for this. The commands that only read source work here.",
        )


def is_superuser() -> bool:
    return not IS_WINDOWS and os.geteuid() == 0


def restart_in_utf8() -> None:
    """Paths and variables are UTF-8 in any locale, as they always are on macOS and Windows."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
