"""When a run of pyright does not count, and what to do about it."""

import re

from ...core.errors import NifraError

_OUT_OF_MEMORY = re.compile(r"out of memory|allocation failed", re.I)
# Without its venv pyright uses the interpreter, which is what a CI job wants.
_HARMLESS = re.compile(
    r'venvPath .* is not a valid|venv .* not found|Enumeration of workspace|.* setting "(\$|//)'
)
_CRASH_REMEDY = (
    "Check that `node --version` is 14 or newer, and reinstall or upgrade pyright in nifra's"
    " environment. `--lints-only` skips the type check."
)


def stopped(status: int | None, errors: str, seconds: float) -> NifraError:
    """pyright ended without a report."""
    if status is None:
        return NifraError(
            f"pyright did not finish within {seconds:g} seconds.",
            "List generated or vendored code under `exclude`, or pass `--lints-only`.",
        )
    if status == -9 or _OUT_OF_MEMORY.search(errors):
        return NifraError(
            "pyright was killed, perhaps for lack of memory."
            if status == -9
            else "pyright ran out of memory.",
            "Give it more (NODE_OPTIONS=--max-old-space-size=8192, and a machine that has it),"
            " or list generated code under `exclude`.",
        )
    detail = errors.strip()[:500] or "it printed no report"
    return NifraError(f"pyright stopped with status {status}: {detail}", _CRASH_REMEDY)


def complained(complaints: list[str], settings_file: str | None) -> NifraError | None:
    """pyright logged errors. It carries on after most, without the setting or file concerned."""
    serious = [text.strip() for text in dict.fromkeys(complaints) if not _HARMLESS.match(text)]
    if not serious:
        return None
    if any("internal error" in text or "\n    at " in text for text in serious):
        return NifraError(f"pyright crashed: {serious[0][:500]}", _CRASH_REMEDY)
    shown = " ".join(text[:300] for text in serious if not text.startswith("Pyproject file parse"))
    if settings_file is None:
        return NifraError(
            f"pyright could not check every file: {shown[:900]}",
            "Make the file readable, give it a UTF-8 name, or list it under `exclude`.",
        )
    return NifraError(
        f"pyright rejects its settings: {shown[:900]}", f"Correct them in {settings_file}."
    )


def checked_nothing(settings_file: str | None) -> NifraError:
    return NifraError(
        "pyright checked none of the project's Python files.",
        f"Correct `include` and `exclude` in {settings_file}." if settings_file else _CRASH_REMEDY,
    )


def skipped(files: list[str]) -> NifraError:
    return NifraError(
        f"pyright left out {len(files)} of the project's files, such as {files[0]}.",
        "If files were being moved, run again; otherwise rename them or list them under `exclude`.",
    )
