"""Whether a file still parses after an edit."""

import json
import warnings
from collections.abc import Callable

from ..core.config import parse_toml
from ..core.files import SCRIPT_SUFFIXES, SourceFile


def still_parses(before: SourceFile, after: SourceFile) -> bool:
    """Every parser that takes the old text must take the new: none takes all valid files."""
    return all(accepts(after) or not accepts(before) for accepts in _parsers(before.path))


def _parsers(path: str) -> list[Callable[[SourceFile], bool]]:
    if path.endswith(".py"):
        return [_is_python, _succeeds(_compile)]
    if path.endswith(SCRIPT_SUFFIXES):
        return [_is_script, _is_flawless_script]
    loaders = {"toml": parse_toml, "json": json.loads, "yaml": _load_yaml, "yml": _load_yaml}
    load = loaders.get(path.rpartition(".")[2])
    return [_succeeds(load)] if load else []


def _succeeds(load: Callable[[bytes], object]) -> Callable[[SourceFile], bool]:
    def accepts(file: SourceFile) -> bool:
        try:
            load(file.data)
        except (SyntaxError, ValueError, RecursionError):
            return False
        return True

    return accepts


def _is_python(file: SourceFile) -> bool:
    from ..analyzers.python.extract import extract

    return extract(file).problem is None


def _compile(data: bytes) -> object:
    """Runs nothing, and finds what the grammar allows: a repeated argument, a stray `await`."""
    with warnings.catch_warnings(action="ignore"):
        return compile(data, "<fixed>", "exec", dont_inherit=True)


def _is_script(file: SourceFile) -> bool:
    from ..analyzers.frontend.extract import extract

    return extract(file).problem is None


def _is_flawless_script(file: SourceFile) -> bool:
    from ..analyzers.frontend.script import Script

    return not Script(file).root.has_error


def _load_yaml(data: bytes) -> object:
    import yaml

    try:
        return [*yaml.safe_load_all(data)]
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
